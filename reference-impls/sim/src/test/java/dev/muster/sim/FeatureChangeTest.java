package dev.muster.sim;

import static dev.muster.api.JobState.BOOT_FAIL;
import static dev.muster.api.JobState.CONFIGURING;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.api.NodePhase.CHANGING;
import static dev.muster.api.NodePhase.REBOOTING;
import static dev.muster.api.NodePhase.STARTING;
import static dev.muster.api.NodePhase.UP;
import static dev.muster.sim.SimulatedHook.failing;
import static dev.muster.sim.SimulatedHook.taking;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeHold;
import dev.muster.api.NodeState;
import dev.muster.api.RebootSpec;
import dev.muster.api.spi.HookPoint;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FeatureChangeTest extends NodeStory {
  @BeforeEach
  void offerFeatures() {
    offerDriversAndMig();
  }

  @Test
  void aChangeAppliesRebootsAndReadsBackAndOnlyThenTheTimeLimitCounts() {
    startsWith("node1", "driver=470");
    start("node1", 1);
    Job job = submit(sleep(50).constraint("driver=450").timeLimit(ofMinutes(1)));
    advance(SWAP.plusSeconds(1));
    assertThat(node("node1").flags()).containsExactly(NodeFlag.REBOOT_ISSUED);
    assertThat(node("node1").activeFeatures()).containsExactly("driver=470");

    assertThat(end(job).state()).isEqualTo(JobState.COMPLETED);
    assertThat(states(job)).startsWith(PENDING, CONFIGURING, RUNNING);
    assertThat(phases("node1")).endsWith(UP, CHANGING, REBOOTING, STARTING, UP);
    assertThat(hookStarts(HookPoint.REBOOT).get(0).hook().orElseThrow().features())
        .containsExactly("driver=450");
    assertThat(node("node1").activeFeatures()).containsExactly("driver=450");
  }

  @Test
  void aJobWhoseChangeFailsEverywhereIsHeldAfterThreeNodes() {
    helper = change -> SimulatedHook.failing(ofSeconds(1), "no such driver");
    start("node[1-8]", 1);
    Job job = submit(sleep(1).constraint("driver=450"));
    advance(ofMinutes(30));
    assertThat(applied).hasSize(3);
    assertThat(await(scheduler.why(job.id())).toString())
        .contains("held for leaving node[1-3] drained: the change to its features failed");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aChangeThatStillWaitsAtTheGateDoesNotBeginForAVanishedClient(boolean anotherJobComes) {
    config.healthCheckInterval(ofMinutes(1));
    parts.simulatedHook(
        HookPoint.HEALTH_CHECK,
        request -> SimulatedHook.taking(ofSeconds(now().toMinutes() == 1 ? 50 : 0)));
    start("node1", 1);
    advanceTo(ofSeconds(61));
    Job vanished = submit(JobSpec.allocation().lease(ofSeconds(10)).constraint("driver=450"));
    assertThat(end(vanished).state()).isEqualTo(JobState.CANCELLED);

    if (anotherJobComes) {
      assertThat(end(submit(sleep(1).constraint("driver=450"))).restarts()).isZero();
    }
    advance(ofMinutes(10));
    assertThat(applied).hasSize(anotherJobComes ? 1 : 0);
    assertThat(hookStarts(HookPoint.REBOOT)).hasSameSizeAs(applied);
    assertIdle("node1");
  }

  @Test
  void aRebootlessChangeKeepsTheBoot() {
    startsWith("node1", "driver=450", "mig=off");
    start("node1", 1);

    running(endless().constraint("driver=450&mig=on"));

    assertNow(SWAP);
    assertThat(applied).containsExactly("node1 mig=on");
    assertThat(hookStarts(HookPoint.REBOOT)).isEmpty();
    assertThat(node("node1").activeFeatures()).containsExactlyInAnyOrder("driver=450", "mig=on");
  }

  @Test
  void severalFeaturesShareOneReboot() {
    rules.offer("nps=4");
    start("node1", 1);

    running(endless().constraint("driver=450&nps=4&mig=on"));

    assertThat(applied).hasSize(3);
    assertThat(hookStarts(HookPoint.REBOOT)).hasSize(1);
  }

  @Test
  void afterAFeatureFailsNoOtherIsApplied() {
    helper = change -> failing(ofSeconds(1), "no such module");
    start("node1", 1);
    Job job = submit(endless().constraint("driver=450&mig=on").requeue(false));

    JobInfo done = end(job);

    assertThat(done.state()).isEqualTo(BOOT_FAIL);
    assertThat(done.reason().orElseThrow()).contains("node1", "no such module");
    assertThat(applied).hasSize(1);
  }

  @Test
  void whenOneNodeFailsToChangeTheOthersKeepTheirChangeForTheNextAttempt() {
    helper =
        change ->
            change.node().name().equals("node2") ? failing(ofSeconds(1), "no GPU") : taking(SWAP);
    start("node[1-3]", 1);

    JobInfo job = running(endless().nodes(2).constraint("driver=450"));

    assertThat(job.nodes()).containsExactly("node1", "node3");
    assertThat(job.restarts()).isEqualTo(1);
    assertThat(applied)
        .containsExactlyInAnyOrder("node1 driver=450", "node2 driver=450", "node3 driver=450");
  }

  @Test
  void aFailedHealthCheckAfterTheChangeSendsTheJobElsewhere() {
    parts.simulatedHook(
        HookPoint.HEALTH_CHECK,
        request ->
            request.node().name().equals("node1") && !applied.isEmpty()
                ? failing(ofSeconds(1), "no GPU is visible")
                : taking(Duration.ZERO));
    start("node[1-2]", 1);

    assertThat(running(endless().constraint("driver=450")).nodes()).containsExactly("node2");
    assertThat(holds("node1")).containsExactly(NodeHold.Cause.HEALTH_CHECK_FAILED);
  }

  @Test
  void anAdministratorsDrainDuringTheChangeSparesTheJobAndOutlastsTheReboot() {
    start("node1", 1);
    Job job = submit(endless().constraint("driver=450"));
    advance(ofSeconds(30));
    await(scheduler.drain("node1", "new fans"));

    assertThat(await(job.started()).restarts()).isZero();
    assertThat(holds("node1")).containsExactly(NodeHold.Cause.ADMINISTRATOR);
  }

  @Test
  void anAgentThatRestartsInTheMidstOfAChangeGoesThroughItAgain() {
    start("node1", 1);
    Job job = submit(endless().constraint("driver=450"));
    advance(ofSeconds(30));
    cluster.node("node1").restartAgent();

    assertThat(await(job.started()).restarts()).isZero();
    assertThat(applied).hasSize(2);
    assertThat(hookStarts(HookPoint.REBOOT)).hasSize(1);
  }

  @Test
  void aNodeThatDoesNotComeBackFromItsChangeGoesDownAndTheJobMovesOn() {
    bootTime = node -> node.equals("node1") ? NEVER : BOOT;
    start("node[1-2]", 1);

    assertThat(running(endless().constraint("driver=450")).nodes()).containsExactly("node2");
    assertThat(node("node1").state()).isEqualTo(NodeState.DOWN);
    assertThat(node("node1").reason().orElseThrow()).contains("did not come back", "10m");
  }

  @Test
  void jobsThatNeedRivalFeaturesTakeTurnsOnOneNode() {
    start("node1", 2);
    Job first = submit(sleep(10).constraint("driver=450"));
    Job second = submit(sleep(10).constraint("driver=470"));

    JobInfo done = end(second);

    assertThat(done.restarts()).isZero();
    assertThat(done.startTime().orElseThrow())
        .isAfterOrEqualTo(info(first).endTime().orElseThrow());
    assertThat(applied).containsExactly("node1 driver=450", "node1 driver=470");
  }

  @Test
  void aRebootThatIsRequestedDuringAChangeFollowsTheJob() {
    start("node1", 1);
    Job job = submit(sleep(10).constraint("driver=450"));
    advance(SWAP.plusSeconds(10));
    await(scheduler.reboot("node1", RebootSpec.asap()));

    assertThat(end(job).restarts()).isZero();
    advance(BOOT.plus(MOMENT));
    assertThat(hookStarts(HookPoint.REBOOT)).hasSize(2);
    assertIdle("node1");
  }
}
