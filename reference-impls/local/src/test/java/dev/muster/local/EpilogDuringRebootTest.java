package dev.muster.local;

import static dev.muster.local.Machine.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Allocation;
import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeInfo;
import dev.muster.api.spi.HookPoint;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

/** {@code epilog-during-reboot}: a feature change meets jobs, hooks and failures. */
class EpilogDuringRebootTest extends SiteTestBase {
  private LocalCluster.Builder site(ScriptFeatures.Builder helper) throws IOException {
    return nodes("node1", 2)
        .nodeFeatures(helper.build(tracker))
        .hook(HookPoint.PROLOG, hook(script("prolog", "log prolog $JOB")))
        .hook(HookPoint.EPILOG, hook(script("epilog", "log epilog $JOB")))
        .hook(HookPoint.REBOOT, rebootProgram());
  }

  private Job driverJob() {
    return submit(shell("echo task >> log").constraint(DRIVER));
  }

  @Test
  void aJobStartsAfterHelperRebootAndReadBackAndTheNextNeedsNoChange() throws Exception {
    start(site(driverHelper("")));
    NodeInfo before = node("node1");
    assertThat(before.activeFeatures()).isEmpty();

    assertThat(outcome(driverJob())).isEqualTo(JobState.COMPLETED);
    assertThat(outcome(driverJob())).isEqualTo(JobState.COMPLETED);

    assertThat(log())
        .containsExactly(
            "set node1 driver=450",
            "reboot node1 driver=450",
            "prolog 1",
            "task",
            "epilog 1",
            "prolog 2",
            "task",
            "epilog 2");
    assertThat(node("node1").bootId()).isNotEqualTo(before.bootId());
  }

  @Test
  void aJobCancelledDuringTheChangeEndsAtOnceWithNoEpilogAndTheChangeRunsOn() throws Exception {
    Machine.Gate swap = gate();
    start(site(driverHelper(swap.waitCommand())));
    NodeInfo before = node("node1");
    Job job = driverJob();
    awaitLog("set");
    awaitWhy(job, dir + "/helper");

    await(scheduler.cancel(job.id()));
    assertThat(outcome(job)).isEqualTo(JobState.CANCELLED);
    swap.admit(1);

    awaitReboot(before);
    assertThat(awaitIdle("node1").activeFeatures()).containsExactly(DRIVER);
    assertThat(log()).containsExactly("set node1 driver=450", "reboot node1 driver=450");
    assertThat(events).noneMatch(event -> event.type() == Event.Type.NODE_DRAINED);
  }

  @Test
  void aChangeWaitsForARunningEpilog() throws Exception {
    Machine.Gate epilog = gate();
    LocalCluster.Builder site = site(driverHelper(""));
    script("epilog", "log epilog $JOB; " + epilog.waitCommand() + "; log epilog over");
    start(site);
    submit(shell("true"));
    awaitLog("epilog 1");
    Job job = driverJob();
    awaitWhy(job, "waiting for resources");
    epilog.admit(2);

    assertThat(outcome(job)).isEqualTo(JobState.COMPLETED);
    assertThat(log()).startsWith("prolog 1", "epilog 1", "epilog over", "set node1 driver=450");
  }

  @Test
  void aChangeWaitsForARunningHealthCheckAndNoneRunsDuringIt() throws Exception {
    Machine.Gate check = gate();
    String body = "[ -e slow ] && { rm slow; log check; %s; log check over; }; [ ! -e next.$N ]";
    start(
        site(driverHelper(""))
            .config(withoutTimers().healthCheckInterval(Duration.ofMillis(20)).build())
            .hook(
                HookPoint.HEALTH_CHECK,
                hook(script("check", body.formatted(check.waitCommand())))));
    Files.createFile(dir.resolve("slow"));
    awaitLog("check");
    Job job = driverJob();
    awaitWhy(job, "other work must end before it can take on driver=450");
    check.admit(1);

    assertThat(outcome(job)).isEqualTo(JobState.COMPLETED);
    assertThat(log()).startsWith("check", "check over", "set node1 driver=450");
    assertThat(events).noneMatch(event -> event.type() == Event.Type.NODE_DRAINED);
  }

  @Test
  void aHelperThatFailsMeansNoReboot() throws Exception {
    start(site(driverHelper("echo 'module in use' >&2; exit 7")));
    NodeInfo before = node("node1");
    awaitRequeue(driverJob());

    assertThat(node("node1").reason())
        .hasValue(
            "the change to driver=450 failed: "
                + dir
                + "/helper ended with exit code 7: module in use");
    assertThat(node("node1").bootId()).isEqualTo(before.bootId());
    assertThat(log()).containsExactly("set node1 driver=450");
  }

  @Test
  void aHelperThatHangsIsInspectedAndKilledAndMeansNoReboot() throws Exception {
    String hang = "log pid $$; echo 'unloading the old driver'; " + gate().waitCommand();
    start(site(driverHelper(hang).timeout(Duration.ofSeconds(2))));
    awaitRequeue(driverJob());

    String pid = awaitLog("pid");
    assertThat(node("node1").reason().orElseThrow())
        .contains(dir + "/helper, pid " + pid, "timed out after 2s", "unloading the old driver");
    assertThat(await(scheduler.why("node1")).evidence().get(0).text()).contains(pid, "gate0");
    Machine.eventually("the helper is gone", () -> !Machine.isRunning(pid));
    assertThat(log()).noneMatch(line -> line.startsWith("reboot"));
  }

  @Test
  void aJobDoesNotStartIfTheRebootDidNotBringTheFeature() throws Exception {
    start(site(driverHelper("exit 0")));
    awaitRequeue(driverJob());

    assertThat(node("node1").reason().orElseThrow()).contains("lacks driver=450");
    assertThat(log()).containsExactly("set node1 driver=450", "reboot node1 driver=450");
  }

  @Test
  void anAllocationWhoseClientHasGoneIsCancelledPendingOrNot() throws Exception {
    start(site(driverHelper("")));
    Duration lease = Duration.ofMillis(200);
    try (Allocation busy = allocate(1)) {
      Job pending = submit(JobSpec.allocation().constraint(DRIVER).lease(lease));
      assertThat(await(pending.completion()).reason().orElseThrow()).contains("lease");
    }
    awaitIdle("node1");
    assertThat(outcome(submit(JobSpec.allocation().lease(lease)))).isEqualTo(JobState.CANCELLED);
    assertThat(log()).noneMatch(line -> line.startsWith("set"));
  }

  @Test
  void theFailureOfAGlobNamesItsScript() throws Exception {
    script("epilog.d/90-tmp", "true");
    String gpu = script("epilog.d/50-gpu", "echo 'no driver'; exit 1");
    start(nodes("node1", 1).hook(HookPoint.EPILOG, hook(dir + "/epilog.d/*")));

    assertThat(outcome(submit(shell("true")))).isEqualTo(JobState.COMPLETED);
    assertThat(node("node1").reason())
        .hasValue("the epilog of job 1 failed: " + gpu + " ended with exit code 1: no driver");
  }

  @Test
  void aHealthCheckLiftsItsOwnHoldAndNoOther() throws Exception {
    AtomicBoolean sick = new AtomicBoolean(true);
    start(
        nodes("node1", 1)
            .config(withoutTimers().healthCheckInterval(Duration.ofMillis(20)).build())
            .hook(
                HookPoint.HEALTH_CHECK,
                request -> {
                  if (sick.get()) {
                    request.drain("gpu", "ECC errors");
                  } else {
                    request.undrain("gpu");
                  }
                  return CompletableFuture.completedStage(null);
                }));
    assertThat(node("node1").reason()).hasValue("ECC errors");
    await(scheduler.drain("node1", "bad fan"));
    sick.set(false);

    assertThat(awaitNode("node1", node -> node.holds().size() == 1).reason()).hasValue("bad fan");
  }
}
