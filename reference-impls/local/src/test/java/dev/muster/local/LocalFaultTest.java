package dev.muster.local;

import static dev.muster.local.Machine.await;
import static dev.muster.local.Machine.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Redirect;
import dev.muster.api.StepId;
import dev.muster.api.spi.MachineFault;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

/** What becomes of real processes when a transition of an embedded cluster breaks. */
class LocalFaultTest extends ClusterTestBase {
  private final List<MachineFault> faults = new CopyOnWriteArrayList<>();
  private final AtomicReference<String> breaking = new AtomicReference<>("");
  private final RuntimeException bug = new IllegalStateException("a planted bug");
  private Job victim;

  /** Starts a job that runs for an hour in its first attempt, and breaks the next one's start. */
  private ProcessHandle breakBesideAProcess(String state) {
    start(
        nodes("node1", 2)
            .onFault(faults::add)
            .transitionCheck(
                transition -> {
                  if (transition.to().equals(breaking.get())) {
                    breaking.set("");
                    throw bug;
                  }
                }));
    victim =
        submit(JobSpec.command("sh", "-c", "echo $$; exec sleep 3600").output(Redirect.stream()));
    long pid = Long.parseLong(await(firstLine(StepId.batch(victim.id()))).strip());
    ProcessHandle process = ProcessHandle.of(pid).orElseThrow();
    breaking.set(state);
    var unused = scheduler.submit(JobSpec.command("true").output(Redirect.discard()).build());
    return process;
  }

  @Test
  void aBrokenAgentKillsItsTasksAndItsNodeGetsAnother() throws Exception {
    ProcessHandle process = breakBesideAProcess("RunStatus.Starting");

    eventually("the task is dead", () -> !process.isAlive());
    eventually("its job runs again", () -> await(scheduler.job(victim.id())).restarts() == 1);
    Job next = submit(JobSpec.command("true").output(Redirect.discard()));
    assertThat(await(next.completion()).state()).isEqualTo(JobState.COMPLETED);
    assertThat(faults).extracting(MachineFault::cause).containsExactly(bug);
  }

  @Test
  void aBrokenControllerFailsItsFuturesAndLeavesNoTask() throws Exception {
    ProcessHandle process = breakBesideAProcess("JobStatus.Running");

    assertThatThrownBy(() -> await(victim.completion())).hasRootCause(bug);
    eventually("the task is dead", () -> !process.isAlive());
    assertThat(faults)
        .extracting(MachineFault::consequence)
        .containsExactly(MachineFault.Consequence.STOP);
  }
}
