package dev.muster.sim;

import static dev.muster.api.JobState.COMPLETED;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.api.NodeFlag.DRAIN;
import static dev.muster.api.NodeFlag.REBOOT_ISSUED;
import static dev.muster.api.NodeFlag.REBOOT_REQUESTED;
import static dev.muster.api.RebootSpec.asap;
import static dev.muster.api.RebootSpec.whenIdle;
import static dev.muster.api.SchedulerException.Code.WRONG_STATE;
import static dev.muster.sim.SimulatedHook.failing;
import static dev.muster.sim.SimulatedHook.hanging;
import static dev.muster.sim.SimulatedHook.taking;
import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Event;
import dev.muster.api.HostList;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeState;
import dev.muster.api.RebootSpec;
import dev.muster.api.Signal;
import dev.muster.api.spi.HookPoint;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RebootTest extends NodeStory {
  private void reboot(RebootSpec spec) {
    await(scheduler.reboot("node1", spec));
  }

  private List<Duration> rebootTimes() {
    return hookStarts(HookPoint.REBOOT).stream().map(Observation::time).toList();
  }

  @Test
  void aRequestedRebootLetsJobsStartUntilTheNodeHappensToBeIdle() {
    hook(HookPoint.EPILOG, taking(ofSeconds(5)));
    start("node1", 2);
    submit(sleep(60));
    reboot(whenIdle());
    assertThat(node("node1").flags()).containsExactly(REBOOT_REQUESTED);
    assertThat(end(submit(sleep(100))).state()).isEqualTo(COMPLETED);

    advance(ofSeconds(1));
    assertThat(rebootTimes()).singleElement().satisfies(time -> assertAt(time, ofSeconds(105)));
    assertThat(node("node1").flags()).containsExactly(REBOOT_ISSUED);
    advance(BOOT);
    assertIdle("node1");
  }

  @Test
  void theTimeThatANewAgentWaitsForItsNameIsNotTakenFromTheReboot() {
    beginRebootOverNetworkThatHidesEnds();
    cluster.node("node1").restartAgent(ofSeconds(2));
    restartControllerAfter(Duration.ZERO);

    advance(ofSeconds(35));
    assertThat(rebootTimes()).hasSize(2);
    assertThat(node("node1").phase()).isEqualTo(NodePhase.REBOOTING);

    advance(ofSeconds(15));
    assertIdle("node1");
  }

  @ParameterizedTest
  @CsvSource({"store", "pause"})
  void aNewAgentDoesNotCostARebootTheTimeThatTheControllerStoodStill(String cause) {
    beginRebootOverNetworkThatHidesEnds();
    cluster.node("node1").restartAgent(Duration.ZERO);
    advance(ofSeconds(1));
    if (cause.equals("store")) {
      cluster.store().fail(ofSeconds(15));
    } else {
      cluster.pauseController(ofSeconds(15));
    }

    advance(ofMinutes(1));
    assertThat(rebootTimes()).hasSize(2);
    assertThat(events(Event.Type.NODE_DOWN)).isEmpty();
    assertIdle("node1");
  }

  @Test
  void asapKeepsNewJobsOffUntilTheNodeIsBack() {
    start("node1", 2);
    submit(sleep(60));
    reboot(asap().reason("new kernel"));
    Job next = submit(endless());
    assertThat(node("node1").flags()).containsExactlyInAnyOrder(DRAIN, REBOOT_REQUESTED);
    assertThat(node("node1").reason()).contains("new kernel");
    await(scheduler.resume("node1"));
    assertThat(state(next)).isEqualTo(PENDING);

    await(next.started());
    assertNow(ofSeconds(60).plus(BOOT));
    assertThat(node("node1").flags()).isEmpty();
  }

  @Test
  void aLaterRequestReplacesOneThatStillWaits() {
    start("node1", 2);
    submit(sleep(60));
    reboot(asap().nextState(RebootSpec.NextState.DOWN));
    reboot(whenIdle());
    assertThat(node("node1").flags()).containsExactly(REBOOT_REQUESTED);

    advance(ofMinutes(30));
    assertThat(rebootTimes()).hasSize(1);
    assertIdle("node1");
  }

  @ParameterizedTest
  @CsvSource({
    "AS_BEFORE, false, IDLE, true",
    "AS_BEFORE, true, DOWN, true",
    "RESUME, false, IDLE, false",
    "RESUME, true, IDLE, false",
    "DOWN, false, DOWN, true",
    "DOWN, true, DOWN, true",
  })
  void theNextStateDecidesWhatBecomesOfADrainedOrDownNode(
      RebootSpec.NextState next, boolean wasDown, NodeState after, boolean stillDrained) {
    start("node1", 1);
    await(scheduler.drain("node1", "bad disk"));
    if (wasDown) {
      await(scheduler.down("node1", "very bad disk"));
    }
    Job job = submit(endless());
    reboot(asap().nextState(next));

    advance(ofMinutes(30));
    assertThat(rebootTimes()).hasSize(1);
    assertThat(holds("node1"))
        .isEqualTo(stillDrained ? List.of(NodeHold.Cause.ADMINISTRATOR) : List.of());
    assertThat(state(job)).isEqualTo(stillDrained ? PENDING : RUNNING);
    cancel(job);
    end(job);
    assertThat(node("node1").state()).isEqualTo(after);

    await(scheduler.resume("node1"));
    advance(MOMENT);
    assertIdle("node1");
  }

  @Test
  void aNodeThatIsToStayDownTakesNoJobOnItsWayThere() {
    start("node1", 1);
    reboot(whenIdle().nextState(RebootSpec.NextState.DOWN).reason("firmware"));
    Job job = submit(endless());

    advance(ofMinutes(30));
    assertThat(states(job)).containsExactly(PENDING);
    assertThat(node("node1").reason().orElseThrow()).contains("firmware", "reboot complete");
  }

  @Test
  void aCancelledRebootTakesOnlyItsOwnHoldAway() {
    start("node[1-2]", 1);
    submit(sleep(60).nodes(2));
    await(scheduler.drain("node2", "bad disk"));
    await(scheduler.reboot("node[1-2]", asap()));
    await(scheduler.cancelReboot("node[1-2]"));

    advance(ofMinutes(30));
    assertThat(rebootTimes()).isEmpty();
    assertIdle("node1");
    assertThat(holds("node2")).containsExactly(NodeHold.Cause.ADMINISTRATOR);
  }

  @Test
  void cancellingARebootThatNobodyAskedForIsRefused() {
    start("node[1-3]", 1);
    submit(endless().nodes(3));
    await(scheduler.reboot("node3", whenIdle()));

    assertRefused(scheduler.cancelReboot("node[1-2]"), WRONG_STATE)
        .withMessage("no reboot is requested of node[1-2]");
    await(scheduler.cancelReboot("node[1-3]"));
    assertThat(node("node3").flags()).isEmpty();
  }

  @Test
  void anIssuedRebootCanBeNeitherCancelledNorRequestedAgain() {
    start("node[1-2]", 1);
    submit(endless().requireNodes("node2"));
    await(scheduler.reboot("node[1-2]", whenIdle()));

    assertRefused(scheduler.cancelReboot("node[2,1]"), WRONG_STATE)
        .withMessage("node1 is already rebooting");
    assertRefused(scheduler.reboot("node[2,1]", asap()), WRONG_STATE);
    assertThat(node("node2").flags()).containsExactly(REBOOT_REQUESTED);
  }

  @Test
  void onlyANewBootIdEndsARebootAndNotARestartedAgent() {
    hook(HookPoint.REBOOT, SimulatedHook.doingNothing(Duration.ZERO));
    start("node1", 1);
    reboot(asap());
    Job job = submit(endless());
    advance(ofSeconds(10));

    cluster.node("node1").restartAgent();
    advance(ofMinutes(1));
    assertThat(node("node1").flags()).contains(REBOOT_ISSUED);
    assertThat(state(job)).isEqualTo(PENDING);

    cluster.node("node1").reboot();
    advance(MOMENT);
    assertThat(state(job)).isEqualTo(RUNNING);
  }

  @Test
  void aBootMayTakeLongerThanANodeMayBeSilent() {
    bootTime = node -> ofMinutes(9);
    start("node1", 1);
    reboot(asap());

    advance(ofMinutes(9).plus(MOMENT));
    assertThat(events(Event.Type.NODE_DOWN)).isEmpty();
    assertIdle("node1");
  }

  @Test
  void aRebootThatTimesOutSetsTheNodeDownUntilItsBootComes() {
    bootTime = node -> ofMinutes(15);
    start("node1", 1);
    reboot(asap());

    advance(ofMinutes(10).minusSeconds(1));
    assertThat(node("node1").phase()).isEqualTo(NodePhase.REBOOTING);
    advance(ofSeconds(2));
    assertThat(node("node1").state()).isEqualTo(NodeState.DOWN);
    assertThat(node("node1").reason().orElseThrow()).contains("new boot id within 10m");

    advance(ofMinutes(5));
    assertIdle("node1");
  }

  @Test
  void aHookThatSucceedsButRebootsNothingLeavesTheNodeOutOfServiceWithThatReason() {
    hook(HookPoint.REBOOT, SimulatedHook.doingNothing(Duration.ZERO));
    start("node1", 1);
    reboot(whenIdle());
    Job job = submit(endless());

    advance(ofMinutes(30));
    assertThat(rebootTimes()).hasSize(1);
    assertThat(states(job)).containsExactly(PENDING);
    assertThat(node("node1").reason().orElseThrow()).contains("reboot", "10m");

    await(scheduler.resume("node1"));
    advance(MOMENT);
    assertThat(state(job)).isEqualTo(RUNNING);
  }

  @Test
  void aHookThatFailsDrainsTheNodeAndIsNotTriedAgain() {
    hook(HookPoint.REBOOT, failing(ofSeconds(1), "permission denied"));
    start("node1", 1);
    reboot(asap().nextState(RebootSpec.NextState.RESUME));

    advance(ofMinutes(30));
    assertThat(rebootTimes()).hasSize(1);
    assertThat(holds("node1")).containsExactly(NodeHold.Cause.REBOOT_FAILED);
    assertThat(node("node1").reason().orElseThrow()).contains("permission denied");
  }

  @Test
  void aBootAfterTheRequestedOneIsUnexpected() {
    start("node1", 1);
    reboot(asap());
    Job job = submit(endless());
    await(job.started());

    cluster.node("node1").reboot();
    advance(MOMENT);
    assertThat(node("node1").state()).isEqualTo(NodeState.DOWN);
    assertThat(node("node1").reason()).contains("rebooted unexpectedly");
    assertThat(info(job).restarts()).isEqualTo(1);
  }

  @Test
  void aNodeThatWasDownForItsSilenceIsRebootedWhenItIsHeardAndComesBack() {
    start("node1", 1);
    cluster.network().partition("node1");
    advance(ofMinutes(6));
    reboot(whenIdle());
    advance(ofMinutes(1));
    assertThat(node("node1").flags()).contains(REBOOT_REQUESTED);

    cluster.network().heal();
    advance(ofMinutes(5));
    assertThat(rebootTimes()).hasSize(1);
    assertIdle("node1");
  }

  @Test
  void aDownNodeKillsItsOldJobAndRunsItsEpilogBeforeItReboots() {
    parts.program("deaf", task().ignoring(Signal.TERM).hang());
    hook(HookPoint.EPILOG, taking(ofSeconds(5)));
    start("node1", 1);
    submit(JobSpec.command("deaf").requeue(false));
    await(scheduler.down("node1", "sick"));
    reboot(whenIdle());

    advance(ofMinutes(30));
    assertThat(rebootTimes()).singleElement().satisfies(time -> assertAt(time, ofSeconds(35)));
    assertThat(node("node1").reason()).contains("sick");
  }

  @Test
  void unkillableWorkHoldsARebootUpOnlyUntilItIsDeclaredSo() {
    parts.program("stuck", task().unkillable().hang());
    hook(HookPoint.EPILOG, taking(Duration.ZERO));
    start("node1", 1);
    cancel(submit(JobSpec.command("stuck")));
    reboot(asap());

    advance(ofMinutes(30));
    assertThat(rebootTimes()).singleElement().satisfies(time -> assertAt(time, ofSeconds(90)));
    assertThat(hookStarts(HookPoint.EPILOG)).isEmpty();
    assertIdle("node1");
  }

  @Test
  void aHookThatIsKeptForInspectionGivesWayToAReboot() {
    config.keepHungHooks(true);
    hook(HookPoint.EPILOG, hanging());
    start("node1", 1);
    end(submit(sleep(1)));
    reboot(asap().nextState(RebootSpec.NextState.RESUME));

    advance(BOOT.plusSeconds(1));
    assertIdle("node1");
  }

  @Test
  void aNodeWithNoRebootHookIsNeverRebooted() {
    withoutRebootHook();
    start("node1", 1);

    assertRefused(scheduler.reboot("node1", asap()), WRONG_STATE)
        .withMessage("node1 has no reboot hook");
    assertIdle("node1");
  }

  @Test
  void aRebootHappensOnceWhateverTheNetworkDoes() {
    start("node[1-8]", 1);
    cluster.network().lose(0.3).repeat(0.5).straggle(0.2, ofMinutes(4));
    await(scheduler.reboot("node[1-8]", asap()));

    advance(ofMinutes(4));
    cluster.network().lose(0).straggle(0, Duration.ZERO);
    advance(ofMinutes(30));
    assertThat(nodesThatRan(HookPoint.REBOOT)).isEqualTo(HostList.parse("node[1-8]"));
    assertIdle("node[1-8]");
  }

  private void beginRebootOverNetworkThatHidesEnds() {
    config.resumeTimeout(ofSeconds(30)).retryInterval(ofSeconds(1)).nodeTimeout(ofSeconds(60));
    parts.agentStores().simulatedStore();
    withoutRebootHook();
    hook(HookPoint.REBOOT, taking(ofSeconds(5)).bootingIn(ofSeconds(15)));
    start("node1", 1);
    cluster.network().knowsEnds(false);
    reboot(whenIdle());
    advance(ofSeconds(1));
  }
}
