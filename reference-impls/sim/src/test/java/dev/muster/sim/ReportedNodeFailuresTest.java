package dev.muster.sim;

import static dev.muster.api.JobState.COMPLETED;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.sim.SimulatedHook.doingNothing;
import static dev.muster.sim.SimulatedHook.failing;
import static dev.muster.sim.SimulatedHook.hanging;
import static dev.muster.sim.SimulatedHook.taking;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Allocation;
import dev.muster.api.ClusterConfig;
import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeSpec;
import dev.muster.api.NodeState;
import dev.muster.api.RebootSpec;
import dev.muster.api.Step;
import dev.muster.api.StepState;
import dev.muster.api.spi.HookPoint;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Ways in which other schedulers have been reported to misjudge a node. */
class ReportedNodeFailuresTest extends NodeStory {
  // Retries that burn the cluster.

  @Test
  void aMachineThatWasKeptAliveWhileItCountedAsOffIsNotPoweredUpInALoop() {
    withPower();
    suspend = doingNothing(Duration.ZERO);
    resume = failing(ofSeconds(5), "the machine exists already");
    start("node1", 1);
    await(scheduler.powerDown("node1"));
    advance(ofMinutes(10));

    assertThat(end(submit(sleep(3600))).restarts()).isZero();
    assertThat(resumed).hasSize(1);
    assertIdle("node1");
  }

  // One party lifts another's drain.

  @Test
  void aHealthCheckThatTimesOutAndThenPassesLeavesAnAdministratorsDrain() {
    config.healthCheckInterval(ofMinutes(5));
    parts.simulatedHook(
        HookPoint.HEALTH_CHECK,
        request -> now().toMinutes() == 5 ? hanging() : taking(Duration.ZERO));
    start("node1", 1);
    await(scheduler.drain("node1", "bad memory"));
    Job job = submit(endless());
    advance(ofMinutes(7));
    assertThat(node("node1").reason().orElseThrow()).contains("bad memory", "timed out");

    advance(ofMinutes(30));
    assertThat(node("node1").reason()).contains("bad memory");
    assertThat(states(job)).containsExactly(PENDING);
  }

  // A node returns to service too early.

  @Test
  void aRebootedNodeIsNeverIdleBeforeItsHealthCheckCanObject() {
    config.healthCheckInterval(ofMinutes(1));
    Duration mounted = BOOT.plusMinutes(3);
    parts.simulatedHook(
        HookPoint.HEALTH_CHECK,
        request ->
            now().isZero() || now().compareTo(mounted) > 0
                ? taking(Duration.ZERO)
                : failing(ofSeconds(10), "/home is not mounted"));
    start("node1", 1);
    cluster.network().delay(Duration.ZERO, ofMillis(50)).lose(0.2);
    await(scheduler.reboot("node1", RebootSpec.asap().nextState(RebootSpec.NextState.RESUME)));

    assertThat(running(endless()).restarts()).isZero();
    assertThat(now()).isGreaterThan(mounted);
  }

  @Test
  void aNodeThatIsUndrainedAfterItsMachineWasDeletedTakesNoJob() {
    start("node1", 1);
    await(scheduler.drain("node1", "to be replaced"));
    cluster.node("node1").crash();
    await(scheduler.undrain("node1", "administrator"));
    Job job = submit(endless());

    advance(ofMinutes(10));
    assertThat(states(job)).containsExactly(PENDING);
    assertThat(node("node1").state()).isEqualTo(NodeState.DOWN);
  }

  // A power transition masks other events.

  @Test
  void aRequestToPowerDownDuringPowerUpIsShownAndThenCarriedOut() {
    withPower();
    parts.nodes("node1", node -> node.startsPoweredDown(true));
    start();
    await(scheduler.powerUp("node1"));
    advance(ofSeconds(10));
    await(scheduler.powerDown("node1"));
    assertThat(node("node1").flags())
        .containsExactlyInAnyOrder(NodeFlag.POWERING_UP, NodeFlag.POWER_DOWN_REQUESTED);

    advanceTo(BOOT.plus(MOMENT));
    assertThat(suspended).containsExactly("node1");
  }

  @Test
  void aNodeThatDiesSoonAfterBootingIsJudgedByItsHeartbeatsAndNotItsBootDeadline() {
    withPower();
    config.resumeTimeout(ofMinutes(60));
    parts.nodes("node[1-2]", node -> node.startsPoweredDown(true));
    start();
    Job job = submit(endless());
    await(job.started());
    cluster.node("node1").crash();

    advance(ClusterConfig.defaults().nodeTimeout().plusSeconds(1));
    assertThat(node("node1").state()).isEqualTo(NodeState.DOWN);
    assertThat(info(job).nodes()).containsExactly("node2");
  }

  // A planned feature is taken for a real one.

  @Test
  void aPlacementThatFailsLeavesNoFeatureBehindForTheNextJob() {
    offerDriversAndMig();
    start("node[1-2]", 1);
    submit(endless().requireNodes("node2"));
    Job wide = submit(endless().nodes(2).constraint("driver=450"));
    advance(ofMinutes(10));
    cancel(wide);
    assertThat(node("node1").activeFeatures()).isEmpty();
    assertThat(applied).isEmpty();

    running(endless().constraint("driver=450"));
    assertThat(applied).containsExactly("node1 driver=450");
    assertThat(cluster.node("node1").activeFeatures()).containsExactly("driver=450");
  }

  // The tree gets healthy nodes declared dead.

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 5, 9})
  void aRelayThatWakesFromAPauseDoesNotFailItsChildren(int relay) {
    config.treeWidth(2).nodeTimeout(ofSeconds(30));
    start("node[1-16]", 1);
    Allocation job = allocate(16);
    Step step = launch(job, sleepStep(5));
    cluster.node("node" + relay).pauseAgent(ofSeconds(15));

    assertThat(end(step).state()).isEqualTo(StepState.COMPLETED);
    advance(ofMinutes(5));
    assertThat(events(Event.Type.NODE_DOWN)).isEmpty();
    assertThat(state(job)).isEqualTo(RUNNING);
  }

  @Test
  void deadRelaysInALargeClusterTakeNoLiveNodeOrItsJobWithThem() {
    config.treeWidth(4);
    start("node[1-64]", 2);
    Job wide = allocate(JobSpec.allocation().nodes(64).exclusive(false));
    Job bystander = submit(sleep(3600).nodes(8).requireNodes("node[2-9]"));
    List<String> dead = List.of("node1", "node17", "node33", "node49");
    dead.forEach(name -> cluster.node(name).crash());
    launch(wide, endlessStep());

    assertThat(end(bystander).restarts()).isZero();
    assertThat(events(Event.Type.NODE_DOWN))
        .extracting(event -> event.node().orElseThrow())
        .containsExactlyInAnyOrderElementsOf(dead);
  }

  @Test
  void aMachineThatTakesOverADeadOnesAddressIsNotTakenForIt() {
    start("node1", 1);
    cluster.network().repeat(1).straggle(0.5, ofMinutes(8));
    submit(endless().requeue(false));
    advance(ofMinutes(2));
    cluster.node("node1").crash();
    cluster.network().repeat(0).straggle(0, Duration.ZERO);
    await(scheduler.down("node1", "deleted"));
    await(scheduler.retire("node1", Duration.ZERO));
    await(scheduler.addNode(NodeSpec.named("node1").build()));

    JobInfo done = end(submit(sleep(1200)));
    assertThat(done.state()).isEqualTo(COMPLETED);
    assertThat(done.restarts()).isZero();
    assertIdle("node1");
  }

  // Clock jumps and pauses.

  @ParameterizedTest
  @ValueSource(ints = {-6, 6})
  void settingTheClockStopsNoHeartbeatAndEndsNoLease(int hours) {
    start("node[1-2]", 1);
    Job job = submit(JobSpec.allocation().nodes(2).lease(ofMinutes(45)));
    clock.jumpWall(Duration.ofHours(hours));

    advance(ofMinutes(30));
    assertThat(states(job)).containsExactly(PENDING, RUNNING);
    assertThat(node("node1").flags()).isEmpty();
    assertThat(events(Event.Type.NODE_DOWN)).isEmpty();
  }

  @Test
  void aLongCollectionInTheControllerAndItsAgentsMakesNobodyQuit() {
    config.nodeTimeout(ofSeconds(15));
    start("node[1-2]", 1);
    Job job = submit(sleep(600).nodes(2));
    advance(ofSeconds(7));
    cluster.pauseController(ofSeconds(20));
    cluster.nodes().forEach(name -> cluster.node(name).pauseAgent(ofSeconds(21)));

    assertThat(end(job).restarts()).isZero();
    assertIdle("node[1-2]");
  }
}
