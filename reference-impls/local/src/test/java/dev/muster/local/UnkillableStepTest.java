package dev.muster.local;

import static dev.muster.local.Machine.await;
import static dev.muster.local.Machine.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Event;
import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobState;
import dev.muster.api.NodeInfo;
import dev.muster.api.PrologFlag;
import dev.muster.api.RebootSpec;
import dev.muster.api.Signal;
import dev.muster.api.UnkillableStepAction;
import dev.muster.api.spi.HookPoint;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * {@code unkillable-step}: the kill sequence, against processes that resist it and one that wins.
 */
class UnkillableStepTest extends SiteTestBase {
  private static final Duration SHORT = Duration.ofMillis(200);

  private static ClusterConfig.Builder impatient() {
    return withoutTimers().killWait(SHORT).unkillableStepTimeout(SHORT);
  }

  private void start(ClusterConfig.Builder config) throws IOException {
    start(
        nodes("node[1-2]", 2)
            .config(config.build())
            .hook(HookPoint.UNKILLABLE, hook(script("unkillable", "log stuck $N $JOB $STEP $PIDS")))
            .hook(HookPoint.EPILOG, hook(script("epilog", "log epilog $N $JOB"))));
  }

  /** Starts a job whose script, on node1, is then frozen and cancelled. Gives the pid. */
  private String cancelFrozenJob(Freezer freezer) throws Exception {
    Job job = submit(shell("echo pid $$ >> log; " + gate().waitCommand()).nodes(2));
    String pid = awaitLog("pid");
    freezer.freeze(pid);
    await(scheduler.cancel(job.id()));
    assertThat(outcome(job)).isEqualTo(JobState.CANCELLED);
    return pid;
  }

  @ParameterizedTest
  @EnumSource
  void theJobEndsAndTheStuckShareStaysReservedUntilTheProcessGoes(UnkillableStepAction action)
      throws Exception {
    try (Freezer freezer = new Freezer()) {
      start(impatient().unkillableStepAction(action).prologFlags(PrologFlag.ALLOC));
      String pid = cancelFrozenJob(freezer);

      assertThat(Machine.isRunning(pid)).isTrue();
      assertThat(awaitLog("stuck")).isEqualTo("node1 1 1.batch " + pid);
      awaitIdle("node2");
      NodeInfo stuck = node("node1");
      assertThat(stuck.allocatedCpus()).isOne();
      if (action == UnkillableStepAction.NONE) {
        assertThat(stuck.holds()).isEmpty();
      } else {
        String reason = stuck.reason().orElseThrow();
        assertThat(reason)
            .contains("1.batch")
            .containsPattern(pid + " sh \\(D .*, blocked in \\w+");
        eventually(
            "the drain is an event",
            () ->
                events.stream()
                    .anyMatch(
                        event ->
                            event.type() == Event.Type.NODE_DRAINED
                                && event.message().equals(reason)));
      }
      assertThat(log()).doesNotContain("epilog node1 1");

      freezer.thaw();
      NodeInfo after = awaitNode("node1", node -> node.jobs().isEmpty());
      assertThat(after.holds()).hasSize(action == UnkillableStepAction.DRAIN ? 1 : 0);
      assertThat(log()).containsOnlyOnce("epilog node1 1", "stuck node1 1 1.batch " + pid);
      assertThat(Machine.isRunning(pid)).isFalse();
    }
  }

  @Test
  void theHookAlsoRunsForWhatAnEndedScriptLeftBehind() throws Exception {
    try (Freezer freezer = new Freezer()) {
      start(impatient());
      Machine.Gate end = gate();
      Job job = submit(shell("setsid sleep 600 & echo pid $! >> log; " + end.waitCommand()));
      String pid = awaitLog("pid");
      freezer.freeze(pid);
      end.admit(1);

      outcome(job);
      assertThat(awaitLog("stuck")).isEqualTo("node1 1 1.batch " + pid);
      freezer.thaw();
      awaitIdle("node1");
    }
  }

  @Test
  void aRebootDoesNotWaitForItAndCancelsTheEpilog() throws Exception {
    try (Freezer freezer = new Freezer()) {
      start(impatient());
      String pid = cancelFrozenJob(freezer);
      NodeInfo before = node("node1");
      await(scheduler.reboot("node1", RebootSpec.asap()));
      awaitReboot(before);
      awaitIdle("node1");

      freezer.thaw();
      eventually("it is reaped", () -> !Files.exists(Path.of("/proc", pid)));
      assertThat(log()).doesNotContain("epilog node1 1");
    }
  }

  @Test
  void aChangedTimeoutReachesEveryNodeWithoutARestart() throws Exception {
    try (Freezer freezer = new Freezer()) {
      start(impatient().unkillableStepTimeout(NEVER));
      Optional<String> boot = node("node1").bootId();
      long version = await(scheduler.reconfigure(impatient().build()));
      awaitNode("node2", node -> node.configVersion() == version);
      assertThat(awaitNode("node1", node -> node.configVersion() == version).bootId())
          .isEqualTo(boot);

      cancelFrozenJob(freezer);
      freezer.thaw();
      awaitIdle("node1");
    }
  }

  @Test
  void aStoppedScriptIsContinuedAndTerminatedAndThenKilledWithItsOrphans() throws Exception {
    start(withoutTimers().killWait(Duration.ofSeconds(1)));
    String script =
        """
        trap '' TERM
        (setsid sleep 600 & echo orphan $! >> log)
        trap 'echo term >> log' TERM
        echo pid $$ >> log
        kill -STOP $$
        while :; do %s; done
        """;
    Job job = submit(shell(script.formatted(gate().waitCommand())));
    Path status = Path.of("/proc", awaitLog("pid"), "status");
    eventually("it has stopped", () -> Files.readString(status).contains("T (stopped)"));
    await(scheduler.cancel(job.id()));

    assertThat(await(job.completion()).exitStatus().flatMap(ExitStatus::signal))
        .hasValue(Signal.KILL);
    assertThat(log()).contains("term").noneMatch(line -> line.startsWith("stuck"));
    assertThat(Machine.isRunning(awaitLog("orphan"))).isFalse();
  }
}
