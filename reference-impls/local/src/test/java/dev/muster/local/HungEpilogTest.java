package dev.muster.local;

import static dev.muster.local.Machine.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Job;
import dev.muster.api.JobState;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeInfo;
import dev.muster.api.PrologFlag;
import dev.muster.api.RebootSpec;
import dev.muster.api.spi.HookPoint;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** {@code hung-epilog}: on one node of eight, an epilog reads a pipe that nobody writes to. */
class HungEpilogTest extends SiteTestBase {
  private String gpu;

  private Job endJobOnEightNodes(ClusterConfig.Builder config) throws Exception {
    // It reads its input to the end and floods its output, and neither holds it up.
    script("epilog.d/90-noisy", "cat; head -c 200000 /dev/zero");
    gpu =
        script(
            "epilog.d/50-gpu",
            "[ $N.$JOB = node8.1 ] || exit 0\nsh -c \"echo pid \\$\\$ >> log; %s\"\nlog went on"
                .formatted(gate().waitCommand()));
    start(
        nodes("node[1-8]", 1)
            .config(config.prologFlags(PrologFlag.ALLOC).build())
            .hook(HookPoint.EPILOG, hook(dir + "/epilog.d/*")));
    return submit(shell("true").nodes(8));
  }

  @Test
  void whileItWaitsWhySaysWhereAndTheOtherNodesWork() throws Exception {
    Job job = endJobOnEightNodes(withoutTimers());
    String pid = awaitLog("pid");

    assertThat(outcome(submit(shell("true").nodes(7)))).isEqualTo(JobState.COMPLETED);
    assertThat(awaitWhy(job, "pid " + pid).toString().strip())
        .matches(
            "Job 1 is COMPLETING: 7 of 8 nodes are released\\. node8 has been in its epilog \\("
                + Pattern.quote(gpu + ", pid " + pid)
                + ", blocked in \\w*pipe\\w*\\) for \\d+m?s\\."
                + " In 4m\\d+s it will be killed and node8 drained\\.");
    ProcessHandle.of(Long.parseLong(pid)).orElseThrow().destroyForcibly();
    assertThat(outcome(job)).isEqualTo(JobState.COMPLETED);
  }

  @Test
  void atTheDeadlineTheEvidenceIsKeptAndThenItIsKilled() throws Exception {
    Job job = endJobOnEightNodes(withoutTimers().epilogTimeout(Duration.ofSeconds(3)));
    String pid = awaitLog("pid");

    assertThat(outcome(job)).isEqualTo(JobState.COMPLETED);
    assertThat(node("node8").reason().orElseThrow())
        .contains(gpu + ", pid " + pid, "timed out after 3s");
    assertThat(allNodes()).filteredOn(node -> node.holds().isEmpty()).hasSize(7);
    assertThat(why(job).evidence()).isEqualTo(await(scheduler.why("node8")).evidence()).hasSize(1);
    assertThat(why(job).evidence().get(0).text())
        .contains(gpu, "fd 0 -> " + dir.toRealPath() + "/gate0", "COMPLETING")
        .containsPattern("\n  " + pid + " sh -c .* \\(S \\(sleeping\\), blocked in \\w*pipe");
    Machine.eventually("it is gone", () -> !Machine.isRunning(pid));
    assertThat(log()).doesNotContain("went on");
  }

  @Test
  void aSiteCanKeepItForInspectionUntilTheNodeIsRebooted() throws Exception {
    Job job =
        endJobOnEightNodes(
            withoutTimers().epilogTimeout(Duration.ofSeconds(3)).keepHungHooks(true));
    String pid = awaitLog("pid");

    assertThat(outcome(job)).isEqualTo(JobState.COMPLETED);
    NodeInfo failed = node("node8");
    assertThat(failed.flags()).contains(NodeFlag.FAIL);
    assertThat(Machine.isRunning(pid)).isTrue();

    await(scheduler.reboot("node8", RebootSpec.asap().nextState(RebootSpec.NextState.RESUME)));
    awaitReboot(failed);
    awaitIdle("node8");
    Machine.eventually("the boot has killed it", () -> !Machine.isRunning(pid));
    assertThat(log()).doesNotContain("went on");
  }

  @Test
  void theEvidenceOfAStuckPluginIsItsStack() throws Exception {
    start(
        nodes("node1", 1)
            .config(withoutTimers().epilogTimeout(Duration.ofMillis(500)).build())
            .hook(HookPoint.EPILOG, request -> blockForGood()));
    Job job = submit(shell("true"));

    assertThat(outcome(job)).isEqualTo(JobState.COMPLETED);
    assertThat(why(job).evidence().get(0).text()).contains("blockForGood");
  }

  private static CompletionStage<?> blockForGood() throws InterruptedException {
    new CountDownLatch(1).await();
    throw new AssertionError("nobody counts it down");
  }
}
