package dev.muster.sim;

import static java.util.concurrent.CompletableFuture.completedStage;
import static java.util.concurrent.CompletableFuture.failedStage;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ExitStatus;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Program;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.Address;
import dev.muster.core.Client;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.StartRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionStage;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Which jobs reach a tracker that does not say that it runs tasks as their job's user. */
class JobUserTest extends ClusterStory {
  private final List<String> reached = new ArrayList<>();

  @BeforeEach
  void addAPluginTracker() {
    parts.tracker(
        new ProcessTracker() {
          @Override
          public String name() {
            return "plugin";
          }

          @Override
          public boolean runs(Program.Kind kind) {
            return kind != Program.Kind.NONE;
          }

          @Override
          public CompletionStage<Container> start(StartRequest request) {
            reached.add(request.step().job().spec().user().orElseThrow());
            return failedStage(StartException.notFound("it was reached"));
          }
        });
  }

  private JobInfo runWithKeyOf(String user, JobSpec.Builder job) {
    Daemon process = new Daemon(clock);
    Client client =
        Client.builder(process, cluster.network().connect(Address.user(user, 1), process))
            .executors(process.executors())
            .start();
    return end(await(client.scheduler().submit(job.build())));
  }

  private static JobSpec.Builder onThePlugin() {
    return JobSpec.command("true").tracker("plugin");
  }

  @Test
  void aUsersJobIsRefusedWhateverItsSpecSays() {
    start("node1", 1);

    JobInfo job = runWithKeyOf("nobody", onThePlugin().runAsUser(false));

    assertThat(job.exitStatus()).contains(ExitStatus.exited(126));
    assertThat(job.reason().orElseThrow())
        .contains("must run as the user nobody", "the tracker plugin");
    assertThat(runWithKeyOf("root", onThePlugin()).state()).isEqualTo(JobState.FAILED);
    assertThat(
            runWithKeyOf("ann", JobSpec.function("f", new byte[0]).tracker("plugin"))
                .reason()
                .orElseThrow())
        .contains("must run as the user ann");
    assertThat(reached).isEmpty();
    assertIdle("node1");
  }

  @Test
  void aUsersJobGoesToTheTrackerThatCanRunIt() {
    start("node1", 1);

    assertThat(runWithKeyOf("nobody", JobSpec.command("true")).state())
        .isEqualTo(JobState.COMPLETED);
    assertThat(reached).isEmpty();
  }

  @Test
  void theRuleCoversTheStepsOfAJob() {
    start("node1", 1);
    var job = allocate(JobSpec.allocation().user("nobody").runAsUser(true));

    assertThat(run(job, StepSpec.command("true").tracker("plugin")).reason().orElseThrow())
        .contains("must run as the user nobody");
    assertThat(reached).isEmpty();
  }

  @Test
  void theHostsUserIsALabel() {
    start("node1", 1);

    end(submit(onThePlugin().user("nobody")));

    assertThat(reached).containsExactly("nobody");
  }

  @Test
  void anAdmissionLiftsTheRuleOnlyBySayingSo() {
    parts.admission(
        request ->
            completedStage(
                request.spec().user().orElseThrow().equals("trusted")
                    ? request.spec().toBuilder().runAsUser(false).build()
                    : onThePlugin().build()));
    start("node1", 1);

    runWithKeyOf("nobody", onThePlugin());
    runWithKeyOf("trusted", onThePlugin());

    assertThat(reached).containsExactly("trusted");
  }
}
