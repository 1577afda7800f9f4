package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobState;
import dev.muster.api.NodeInfo;
import dev.muster.api.RebootSpec;
import dev.muster.api.UnkillableStepAction;
import dev.muster.slurm.SlurmConf;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * {@code unkillable-step}: the kill sequence, against processes that resist it and one that wins.
 */
@OnPresets(Preset.EMBEDDED)
class UnkillableStepTest extends SiteStories {
  /** Slurm's number for the batch step. */
  private static final String BATCH = "4294967291";

  private void start(String settings) {
    script("unkillable", "log stuck $N $JOB $SLURM_STEP_ID $MUSTER_UNKILLABLE_PIDS");
    script("epilog", "log epilog $N $JOB");
    story.configure(
        WITHOUT_TIMERS
            + """
            NodeName=node[1-2] CPUs=2
            UnkillableStepProgram=unkillable Epilog=epilog ProctrackType=proctrack/pgid
            KillWait=200ms UnkillableStepTimeout=200ms
            """
            + settings);
  }

  /** Starts a job whose script, on node1, is then frozen and cancelled. Gives the pid. */
  private String cancelFrozenJob(Freezer freezer) throws Exception {
    Job job = story.submit("-N2", "--wrap=echo pid $$ >> log; " + gate().waitCommand());
    String pid = awaitLog("pid");
    freezer.freeze(pid);
    scheduler().cancel(job.id()).get();
    assertThat(outcome(job)).isEqualTo(JobState.CANCELLED);
    return pid;
  }

  @ParameterizedTest
  @EnumSource
  void theJobEndsAndTheStuckShareStaysReservedUntilTheProcessGoes(UnkillableStepAction action)
      throws Exception {
    try (Freezer freezer = new Freezer()) {
      start("PrologFlags=Alloc UnkillableStepAction=" + action);
      List<Event> events = events();
      String pid = cancelFrozenJob(freezer);

      assertThat(runs(pid)).isTrue();
      assertThat(awaitLog("stuck")).isEqualTo("node1 1 " + BATCH + " " + pid);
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
        TestCluster.await(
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
      assertThat(log()).containsOnlyOnce("epilog node1 1", "stuck node1 1 " + BATCH + " " + pid);
      assertThat(runs(pid)).isFalse();
    }
  }

  @Test
  void theHookAlsoRunsForWhatAnEndedScriptLeftBehind() throws Exception {
    try (Freezer freezer = new Freezer()) {
      start("");
      Gate end = gate();
      Job job = story.submit("--wrap=setsid sleep 600 & echo pid $! >> log; " + end.waitCommand());
      String pid = awaitLog("pid");
      freezer.freeze(pid);
      end.admit(1);

      outcome(job);
      assertThat(awaitLog("stuck")).isEqualTo("node1 1 " + BATCH + " " + pid);
      freezer.thaw();
      awaitIdle("node1");
    }
  }

  @Test
  void aRebootDoesNotWaitForItAndCancelsTheEpilog() throws Exception {
    try (Freezer freezer = new Freezer()) {
      start("");
      String pid = cancelFrozenJob(freezer);
      NodeInfo before = node("node1");
      scheduler().reboot("node1", RebootSpec.asap()).get();
      awaitReboot(before);
      awaitIdle("node1");

      freezer.thaw();
      TestCluster.await("it is reaped", () -> !Files.exists(Path.of("/proc", pid)));
      assertThat(log()).doesNotContain("epilog node1 1");
    }
  }

  @Test
  void aChangedTimeoutReachesEveryNodeWithoutARestart() throws Exception {
    try (Freezer freezer = new Freezer()) {
      start("UnkillableStepTimeout=1h");
      Optional<String> boot = node("node1").bootId();
      ClusterConfig before = SlurmConf.read(story.site().resolve("muster.conf")).config();
      ClusterConfig impatient =
          before.toBuilder().unkillableStepTimeout(Duration.ofMillis(200)).build();
      long version = scheduler().reconfigure(impatient).get();
      awaitNode("node2", node -> node.configVersion() == version);
      assertThat(awaitNode("node1", node -> node.configVersion() == version).bootId())
          .isEqualTo(boot);

      cancelFrozenJob(freezer);
      freezer.thaw();
      awaitIdle("node1");
    }
  }
}
