package dev.muster.sim;

import static dev.muster.api.JobState.CONFIGURING;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.api.NodePhase.POWERED_DOWN;
import static dev.muster.api.NodePhase.POWERING_DOWN;
import static dev.muster.api.NodePhase.POWERING_UP;
import static dev.muster.api.NodePhase.STARTING;
import static dev.muster.api.NodePhase.UP;
import static dev.muster.sim.SimulatedHook.failing;
import static dev.muster.sim.SimulatedHook.hanging;
import static dev.muster.sim.SimulatedHook.taking;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobState;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeHold;
import dev.muster.api.RebootSpec;
import dev.muster.api.SchedulerException;
import dev.muster.api.spi.HookPoint;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PowerSavingTest extends NodeStory {
  private static final Duration IDLE = ofMinutes(20);
  private static final Duration SWITCH_OFF = ClusterConfig.defaults().suspendTimeout();

  @BeforeEach
  void savePower() {
    withPower();
    config.suspendTime(IDLE);
  }

  private void startPoweredDown(String hostList) {
    parts.nodes(hostList, node -> node.cpus(2).startsPoweredDown(true));
    start();
  }

  @Test
  void heartbeatsStoreNothingAndAJobDoesNotStoreItsNode() {
    MemoryStore store = new MemoryStore();
    parts.store(store).nodes("node1", node -> node.cpus(1).attribute("rack", "in-the-nodes-fact"));
    start();
    advance(ofMinutes(1));
    long last = store.entries.lastKey();

    advance(ofMinutes(10));
    assertThat(store.entries.lastKey()).isEqualTo(last);
    end(submit(sleep(600)));
    advance(ofMinutes(10));
    assertThat(storedAfter(store, last)).isNotEmpty().doesNotContain("in-the-nodes-fact");
    await(scheduler.drain("node1", "a new disk"));
    assertThat(storedAfter(store, last)).contains("in-the-nodes-fact");
  }

  @Test
  void aCallThatHangsStoresNoEvidenceForANodeThatHasLeft() {
    MemoryStore store = new MemoryStore();
    parts.store(store);
    resume = hanging();
    startPoweredDown("node1");
    await(scheduler.powerUp("node1"));
    advance(ofSeconds(1));
    await(scheduler.retire("node1", Duration.ZERO));
    long last = store.entries.lastKey();

    advance(Duration.ofHours(2));

    assertThat(resumed).containsExactly("node1");
    assertThat(storedAfter(store, last)).doesNotContain("the call to resume it");
  }

  private static String storedAfter(MemoryStore store, long sequence) {
    return store.entries.tailMap(sequence, false).values().stream()
        .map(entry -> new String(entry.bytes(), StandardCharsets.ISO_8859_1))
        .collect(Collectors.joining());
  }

  @Test
  void anIdleNodeIsSwitchedOffAndAJobSwitchesItOn() {
    start("node1", 1);
    end(submit(sleep(600)));
    advance(IDLE.minusSeconds(1));
    assertThat(suspended).isEmpty();
    advance(ofSeconds(2));
    assertThat(node("node1").flags()).containsExactly(NodeFlag.POWERING_DOWN);
    advance(Duration.ofHours(2));
    assertThat(node("node1").flags()).containsExactly(NodeFlag.POWERED_DOWN);
    assertThat(cluster.node("node1").isOn()).isFalse();

    Job job = submit(endless());
    assertThat(node("node1").flags()).containsExactly(NodeFlag.POWERING_UP);
    await(job.started());
    assertThat(states(job)).containsExactly(PENDING, CONFIGURING, RUNNING);
    assertThat(phases("node1"))
        .endsWith(UP, POWERING_DOWN, POWERED_DOWN, POWERING_UP, STARTING, UP);
    assertThat(events(Event.Type.NODE_DOWN)).isEmpty();
  }

  @Test
  void busyDrainedAndExcludedNodesStayOn() {
    config.suspendExcludedNodes("node3");
    start("node[1-4]", 2);
    submit(endless().requireNodes("node1"));
    advance(ofMinutes(10));
    await(scheduler.drain("node2", "under inspection"));

    advance(Duration.ofHours(2));
    assertThat(suspended).containsExactly("node4");

    await(scheduler.resume("node2"));
    advance(IDLE.plusSeconds(1));
    assertThat(suspended).containsExactly("node4", "node2");
  }

  @Test
  void aNodeThatIsOnIsPreferredAndOneCallResumesAllThatAJobLacks() {
    parts.nodes("cloud[1-4]", node -> node.startsPoweredDown(true));
    start("node1", 1);

    assertThat(end(submit(sleep(1))).nodes()).containsExactly("node1");
    assertThat(running(endless().nodes(4)).nodes())
        .containsExactlyInAnyOrder("node1", "cloud1", "cloud2", "cloud3");
    assertThat(resumed).containsExactly("cloud[1-3]");
  }

  @Test
  void aSecondJobJoinsANodeThatIsPoweringUp() {
    startPoweredDown("node[1-2]");
    submit(endless());
    advance(ofSeconds(30));

    assertThat(running(endless()).nodes()).containsExactly("node1");
    assertNow(BOOT);
    assertThat(resumed).containsExactly("node1");
  }

  @Test
  void aJobThatArrivesWhileItsNodeGoesOffGetsItAfterAWholeCycle() {
    start("node1", 1);
    advance(IDLE.plusSeconds(1));

    assertThat(running(endless()).restarts()).isZero();
    assertNow(IDLE.plus(SWITCH_OFF).plus(BOOT));
  }

  @Test
  void aJobThatIsCancelledDuringPowerUpEndsAtOnceAndItsNodeIdlesOutAgain() {
    hook(HookPoint.EPILOG, taking(Duration.ZERO));
    startPoweredDown("node1");
    Job job = submit(endless());
    advance(ofSeconds(30));
    cancel(job);
    assertThat(state(job)).isEqualTo(JobState.CANCELLED);

    advanceTo(BOOT.plusSeconds(1));
    assertIdle("node1");
    advance(IDLE);
    assertThat(suspended).containsExactly("node1");
    assertThat(hookStarts(HookPoint.EPILOG)).isEmpty();
  }

  @Test
  void aRequestToPowerDownWaitsForJobsAndKeepsNewOnesOff() {
    start("node1", 2);
    Job job = submit(sleep(60));
    await(scheduler.powerDown("node1"));
    Job next = submit(endless());
    assertThat(node("node1").flags()).containsExactly(NodeFlag.POWER_DOWN_REQUESTED);
    assertThat(state(next)).isEqualTo(PENDING);

    await(next.started());
    assertNow(ofSeconds(60).plus(SWITCH_OFF).plus(BOOT));
    assertThat(info(job).restarts()).isZero();
  }

  /** Each request comes ten seconds after the one before, in the midst of its transition. */
  @ParameterizedTest
  @CsvSource({
    "true, down up", "true, down down", "true, down up down", "true, up down", "true, up up",
    "false, up down", "false, up up", "false, up down up", "false, down up", "false, down down",
  })
  void theLastRequestWinsWhateverIsUnderWay(boolean on, String requests) {
    config.suspendTime(Duration.ZERO);
    parts.nodes("node1", node -> node.startsPoweredDown(!on));
    start();

    for (String request : List.of(requests.split(" ", -1))) {
      await(request.equals("up") ? scheduler.powerUp("node1") : scheduler.powerDown("node1"));
      advance(ofSeconds(10));
    }
    advance(BOOT.plus(SWITCH_OFF));

    boolean up = requests.endsWith("up");
    assertThat(node("node1").flags()).isEqualTo(up ? Set.of() : Set.of(NodeFlag.POWERED_DOWN));
    assertThat(cluster.node("node1").isOn()).isEqualTo(up);
    assertThat(events(Event.Type.NODE_DOWN)).isEmpty();
  }

  @Test
  void powerUpWithdrawsARequestThatStillWaits() {
    start("node1", 1);
    submit(sleep(60));
    await(scheduler.powerDown("node1"));
    await(scheduler.powerUp("node1"));

    advance(ofMinutes(10));
    assertThat(suspended).isEmpty();
    assertIdle("node1");
  }

  @Test
  void aDrainedNodeIsSwitchedOffOnRequestAndKeepsItsHold() {
    start("node1", 1);
    await(scheduler.drain("node1", "bad disk"));
    await(scheduler.powerDown("node1"));
    Job job = submit(endless());

    advance(ofMinutes(10));
    assertThat(node("node1").flags())
        .containsExactlyInAnyOrder(NodeFlag.DRAIN, NodeFlag.POWERED_DOWN);
    await(scheduler.resume("node1"));
    assertThat(await(job.started()).state()).isEqualTo(RUNNING);
  }

  @Test
  void powerIsNotCutDuringAHealthCheck() {
    config.healthCheckInterval(ofMinutes(1));
    parts.simulatedHook(
        HookPoint.HEALTH_CHECK, request -> taking(now().isZero() ? Duration.ZERO : ofSeconds(20)));
    start("node1", 1);
    advance(ofSeconds(61));
    await(scheduler.powerDown("node1"));

    advance(ofSeconds(18));
    assertThat(suspended).isEmpty();
    advance(ofSeconds(2));
    assertThat(suspended).containsExactly("node1");
  }

  @Test
  void aSuspendThatHangsDrainsTheNodeAndIsNotRepeated() {
    suspend = hanging().named("suspend.sh");
    start("node1", 1);

    advance(Duration.ofHours(2));
    assertThat(suspended).containsExactly("node1");
    assertThat(holds("node1")).containsExactly(NodeHold.Cause.SUSPEND_FAILED);
    assertThat(await(scheduler.why("node1")).evidence().get(0).text()).contains("suspend.sh");
  }

  @Test
  void aNodeThatFailedToComeUpIsSwitchedOffBeforeItIsTriedAgain() {
    resume = failing(ofSeconds(1), "out of quota");
    startPoweredDown("node1");
    Job job = submit(endless());
    advance(ofMinutes(30));
    assertThat(node("node1").reason().orElseThrow()).contains("out of quota");
    assertThat(info(job).reason().orElseThrow()).contains("out of quota");
    assertThat(resumed).hasSize(1);

    resume = taking(Duration.ZERO);
    await(scheduler.resume("node1"));
    await(job.started());
    assertThat(suspended).containsExactly("node1");
  }

  @Test
  void aNodeThatIsOffCannotBeRebootedButCanBeRetired() {
    startPoweredDown("node1");

    assertRefused(scheduler.reboot("node1", RebootSpec.asap()), SchedulerException.Code.WRONG_STATE)
        .withMessage("node1 is not powered up");
    await(scheduler.retire("node1", ofMinutes(1)));
    assertNow(Duration.ZERO);
    assertThat(resumed).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aNodeIsNotRemovedWhileACallMayStillSwitchOffItsSuccessor(boolean setDown) {
    parts.nodes("node1", node -> node.cpus(2));
    suspend = taking(ofSeconds(5));
    start();
    await(scheduler.powerDown("node1"));
    clock.advance(ofSeconds(1));
    if (setDown) {
      await(scheduler.down("node1", "in the middle"));
    }

    await(scheduler.retire("node1", Duration.ZERO));

    assertThat(suspended).containsExactly("node1");
    assertNow(SWITCH_OFF);
  }

  @Test
  void aNodeIsSwitchedOnAndThenChangedForOneJob() {
    offerDriversAndMig();
    startPoweredDown("node1");

    assertThat(running(endless().constraint("driver=450")).restarts()).isZero();
    assertNow(BOOT.plus(SWAP).plus(BOOT));
  }

  @Test
  void aNodeThatIsOffWithTheFeatureBeatsOneThatIsOnWithout() {
    offerDriversAndMig();
    startsWith("node2", "driver=450");
    start("node[1-2]", 1);
    await(scheduler.powerDown("node2"));
    advance(ofMinutes(1));

    assertThat(running(endless().constraint("driver=450")).nodes()).containsExactly("node2");
    assertThat(applied).isEmpty();
  }

  @Test
  void aNewSuspendTimeAppliesToNodesThatAreAlreadyIdle() {
    config.suspendTime(Duration.ZERO);
    start("node1", 1);
    advance(Duration.ofHours(1));

    await(scheduler.reconfigure(config.suspendTime(IDLE).build()));
    advance(IDLE.plusSeconds(1));
    assertThat(suspended).containsExactly("node1");
  }
}
