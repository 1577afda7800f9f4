package dev.muster.sim;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.PrologFlag;
import dev.muster.api.StepId;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class ExplanationTest extends ClusterStory {
  @Test
  void aRunningJobWaitsForItsTimeLimitAndAnEndedOneForNothing() {
    start("node1", 1);
    Instant start = clock.wall();
    Job job = submit(sleep(30).timeLimit(ofMinutes(1)));
    advance(ofSeconds(10));
    assertThat(why(job).state()).isEqualTo("RUNNING");
    assertThat(why(job).waits())
        .anyMatch(
            wait ->
                wait.kind() == Wait.Kind.RUNNING
                    && wait.since().equals(start)
                    && wait.deadline().equals(Optional.of(start.plusSeconds(60))));
    end(job);
    assertThat(why(job).waits()).isEmpty();
    assertThat(why(job).history())
        .filteredOn(event -> event.type() == Event.Type.JOB_STATE)
        .extracting(event -> event.state().orElseThrow())
        .containsExactly("PENDING", "RUNNING", "COMPLETING", "COMPLETED");
    assertThat(await(scheduler.why(StepId.batch(job.id()))).state()).isEqualTo("COMPLETED");
    assertThat(await(scheduler.why("node1")).waits()).isEmpty();
  }

  @Test
  void oneQueryListsWhatHasWaitedLongOldestFirstButNotRunningWork() {
    hook(HookPoint.EPILOG, SimulatedHook.hanging());
    start("node[1-3]", 1);
    submit(endless());
    submit(endless().held(true));
    advance(ofSeconds(10));
    submit(JobSpec.command("true"));
    advance(ofSeconds(10));
    await(scheduler.drain("node3", "new disk"));
    advance(ofSeconds(60));
    assertThat(await(scheduler.waits(Duration.ZERO)))
        .extracting(Wait::kind)
        .containsExactly(Wait.Kind.HELD, Wait.Kind.EPILOG, Wait.Kind.HELD);
    assertThat(await(scheduler.waits(ofSeconds(65))))
        .extracting(Wait::kind)
        .containsExactly(Wait.Kind.HELD, Wait.Kind.EPILOG);
    assertThat(await(scheduler.waits(ofSeconds(81)))).isEmpty();
  }

  @Test
  void aJobSaysWhichNodeHasNotAnsweredWithoutWaitingForIt() {
    start("node[1-2]", 1);
    Job job = submit(endless().nodes(2));
    launch(job, endlessStep());
    cluster.node("node2").crash();
    cancel(job);
    advance(ofSeconds(10));
    Wait wait = waitOf(job, Wait.Kind.NODE_ANSWER);
    assertThat(wait.node()).contains("node2");
    assertThat(wait.deadline()).isPresent();
    assertThat(now()).isLessThan(ofSeconds(15));
  }

  @Test
  void aHealthyNodeThatWasJustGivenAJobIsNotThreatened() {
    start("node1", 1);
    cluster.network().delay(ofSeconds(1), ofSeconds(1));
    Job job = submit(endless());

    assertThat(why(job).toString())
        .containsPattern(
            "An order for step 1.batch is on its way to node1, which has \\w+ to confirm it")
        .doesNotContain("DOWN");
    assertThat(waitOf(job, Wait.Kind.NODE_ANSWER).deadline()).isPresent();
  }

  @Test
  void aNodeThatStaysSilentIsToldOfItsFate() {
    start("node1", 1);
    cluster.node("node1").crash();
    Job job = submit(endless());
    advance(ofSeconds(30));

    assertThat(why(job).toString()).contains("node1 will be set DOWN, unless it is heard");
  }

  @Test
  void likeWaitsOfManyNodesOrStepsAreOneSentence() {
    config.prologFlags(PrologFlag.DEFER_BATCH);
    hook(HookPoint.PROLOG, SimulatedHook.taking(ofMinutes(4)));
    start("node[1-6]", 1);
    Job job = submit(endless().nodes(6));
    advance(ofMinutes(3));

    assertThat(why(job).waits()).hasSize(6);
    assertThat(why(job).toString())
        .containsOnlyOnce("in its prolog")
        .endsWith("5 more wait in the same way: node[2-6].");

    await(job.started());
    for (int i = 0; i < 8; i++) {
      launch(job, endlessStep().nodes(6));
    }
    advance(MOMENT);
    assertThat(why(job).toString())
        .containsOnlyOnce("waiting for resources")
        .endsWith("6 more wait in the same way: steps 1.2, 1.3, 1.4, 1.5, 1.6 and others.");
  }

  @Test
  void explanationsAreBounded() {
    config.prologFlags(PrologFlag.DEFER_BATCH);
    hook(HookPoint.PROLOG, SimulatedHook.hanging());
    start("node[1-150]", 1);
    Job job = submit(endless().nodes(150).requeue(false));
    for (int i = 0; i < 1100; i++) {
      submit(endless());
    }
    advance(ofSeconds(10));
    assertThat(why(job).waits()).hasSizeBetween(1, 100);
    assertThat(await(scheduler.waits(Duration.ZERO))).hasSize(1000);
    end(job);
    assertThat(why(job).evidence()).hasSize(8);
    assertThat(why(job).history()).hasSizeLessThanOrEqualTo(64);
  }
}
