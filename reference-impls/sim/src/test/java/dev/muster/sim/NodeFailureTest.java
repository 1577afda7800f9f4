package dev.muster.sim;

import static dev.muster.api.JobState.COMPLETED;
import static dev.muster.api.JobState.COMPLETING;
import static dev.muster.api.JobState.NODE_FAIL;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Event;
import dev.muster.api.ExitStatus;
import dev.muster.api.HostList;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeHold;
import dev.muster.api.NodeState;
import dev.muster.api.ReturnToService;
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepState;
import dev.muster.api.spi.HookPoint;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NodeFailureTest extends ClusterStory {
  private static final Duration NODE_TIMEOUT = ofMinutes(5);

  @Test
  void aQuietClusterStaysUpForADay() {
    start("node[1-3]", 1);
    advance(Duration.ofDays(1));
    assertIdle("node[1-3]");
    assertThat(events)
        .extracting(Event::type)
        .containsOnly(Event.Type.NODE_ADDED, Event.Type.NODE_PHASE, Event.Type.NODE_UP);
  }

  @Test
  void aSilentNodeFirstTakesNoWorkAndThenGoesDown() {
    start("node[1-2]", 1);
    cluster.node("node1").crash();
    advance(ofSeconds(200));
    assertThat(node("node1").flags()).containsExactly(NodeFlag.NOT_RESPONDING);
    assertThat(info(submit(endless())).nodes()).containsExactly("node2");
    assertThat(await(scheduler.why("node1")).waits())
        .singleElement()
        .satisfies(wait -> assertThat(wait.deadline()).contains(clock.wall().plusSeconds(100)));
    advanceTo(NODE_TIMEOUT.minusSeconds(1));
    assertThat(node("node1").state()).isEqualTo(NodeState.IDLE);
    advance(ofSeconds(2));
    assertThat(node("node1").state()).isEqualTo(NodeState.DOWN);
    assertThat(node("node1").reason()).isPresent();
  }

  @Test
  void aPartitionShorterThanTheTimeoutCostsNothing() {
    start("node1", 1);
    Job job = submit(sleep(60));
    cluster.network().partition("node1");
    advance(ofSeconds(250));
    cluster.network().heal();
    assertThat(end(job).state()).isEqualTo(COMPLETED);
    assertThat(info(job).restarts()).isZero();
    advance(ofMinutes(10));
    assertIdle("node1");
  }

  @Test
  void aJobThatLosesANodeIsKilledOnTheOthersAndRunsAgain() {
    start("node[1-3]", 1);
    Job job = submit(sleep(1000).nodes(2));
    Step step = launch(job, endlessStep());
    cluster.node("node2").crash();
    assertThat(end(step).state()).isEqualTo(StepState.NODE_FAIL);
    advance(MOMENT);
    assertThat(times(Signal.TERM)).hasSize(2);
    assertThat(info(job).nodes()).containsExactly("node1", "node3");
    assertThat(end(job).state()).isEqualTo(COMPLETED);
    assertThat(now()).isBetween(NODE_TIMEOUT.plusSeconds(1000), NODE_TIMEOUT.plusSeconds(1001));
  }

  @Test
  void allocationsAndJobsThatSaySoAreNotRequeued() {
    start("node[1-2]", 2);
    List<Job> jobs = List.of(allocate(JobSpec.allocation()), submit(endless().requeue(false)));
    await(scheduler.down("node1", "smoke"));
    for (Job job : jobs) {
      assertThat(end(job).state()).isEqualTo(NODE_FAIL);
      assertThat(info(job).reason().orElseThrow()).contains("node1", "smoke");
    }
    assertNow(Duration.ZERO);
  }

  @Test
  void aJobsOwnChoiceOverridesTheClusters() {
    config.requeue(false);
    start("node[1-2]", 2);
    List<Job> jobs = List.of(submit(sleep(5)), submit(sleep(5).requeue(true)));
    await(scheduler.down("node1", "smoke"));
    assertThat(jobs).extracting(job -> end(job).state()).containsExactly(NODE_FAIL, COMPLETED);
  }

  @Test
  void onlyFaultsUseUpTheRequeueBudget() {
    config.maxRequeues(2);
    start("node[1-4]", 1);
    Job job = submit(endless());
    for (int i = 0; i < 3; i++) {
      await(scheduler.requeue(job.id()));
      advance(MOMENT);
    }
    for (String node : HostList.parse("node[1-3]")) {
      assertThat(info(job).nodes()).containsExactly(node);
      await(scheduler.down(node, "smoke"));
      advance(ofSeconds(2));
    }
    assertThat(state(job)).isEqualTo(NODE_FAIL);
    assertThat(info(job).restarts()).isEqualTo(5);
  }

  @Test
  void aNodeThatIsSetDownButAliveKillsItsTasksAndRunsItsEpilog() {
    hook(HookPoint.EPILOG, SimulatedHook.taking(Duration.ZERO));
    start("node1", 1);
    submit(endless().requeue(false));
    await(scheduler.down("node1", "smoke"));
    advance(ofSeconds(1));
    assertThat(seen(Observation.Kind.TASK_EXITED)).hasSize(1);
    assertThat(nodesThatRan(HookPoint.EPILOG)).containsExactly("node1");
  }

  @ParameterizedTest
  @CsvSource({
    "NEVER, silence, DOWN",
    "IF_SILENT, silence, IDLE",
    "ALWAYS, silence, IDLE",
    "NEVER, reboot, DOWN",
    "IF_SILENT, reboot, DOWN",
    "ALWAYS, reboot, IDLE",
    "IF_SILENT, silence and reboot, DOWN",
    "ALWAYS, silence and reboot, IDLE",
    "IF_SILENT, order and silence, DOWN",
    "ALWAYS, order and reboot, DOWN"
  })
  void returnToServiceDecidesWhichNodesComeBack(
      ReturnToService policy, String causes, NodeState expected) {
    config.returnToService(policy);
    start("node1", 1);
    if (causes.contains("order")) {
      await(scheduler.down("node1", "smoke"));
    }
    if (causes.contains("silence")) {
      cluster.network().partition("node1");
      advance(ofMinutes(6));
      cluster.network().heal();
    }
    if (causes.contains("reboot")) {
      cluster.node("node1").reboot();
    }
    advance(ofMinutes(3));
    assertThat(node("node1").state()).isEqualTo(expected);
  }

  @Test
  void aDrainedNodeMayBeRebooted() {
    start("node1", 1);
    await(scheduler.drain("node1", "new kernel"));
    Optional<String> before = node("node1").bootId();
    cluster.node("node1").reboot();
    advance(MOMENT);
    assertThat(node("node1").state()).isEqualTo(NodeState.IDLE);
    assertThat(node("node1").bootId()).isPresent().isNotEqualTo(before);
    assertThat(holds("node1")).containsExactly(NodeHold.Cause.ADMINISTRATOR);
  }

  @Test
  void resumingIsNoProofOfLife() {
    start("node[1-2]", 1);
    await(scheduler.down("node[1-2]", "power work"));
    cluster.node("node1").crash();
    await(scheduler.resume("node[1-2]"));
    List<Job> jobs = List.of(submit(endless()), submit(endless()));
    advance(ofSeconds(1));
    assertThat(info(jobs.get(0)).nodes()).containsExactly("node2");
    assertThat(state(jobs.get(1))).isEqualTo(PENDING);
  }

  @Test
  void aRestartedAgentLosesItsJobsAtOnceButItsNodeStaysInService() {
    start("node1", 1);
    Job job = submit(sleep(60));
    advance(ofSeconds(10));
    cluster.node("node1").restartAgent();
    assertThat(end(job).restarts()).isEqualTo(1);
    assertNow(ofSeconds(70));
    assertThat(events(Event.Type.NODE_DOWN)).isEmpty();
  }

  @Test
  void jobsThatAStoppingAgentKillsAreRequeuedWhicheverReportArrivesFirst() {
    hook(HookPoint.EPILOG, SimulatedHook.taking(ofSeconds(5)));
    start("node[1-40]", 1);
    List<Job> jobs = Stream.generate(() -> submit(sleep(60))).limit(20).toList();
    cluster.network().delay(Duration.ZERO, ofMillis(100));
    HostList.parse("node[1-20]").forEach(node -> cluster.node(node).shutDown());
    assertThat(jobs).extracting(job -> end(job).state()).containsOnly(COMPLETED);
  }

  @Test
  void aNodeThatDiesInItsEpilogDoesNotKeepTheJobOrChangeItsVerdict() {
    hook(HookPoint.EPILOG, SimulatedHook.taking(ofSeconds(30)));
    start("node1", 1);
    Job job = submit(sleep(1));
    advance(ofSeconds(10));
    cluster.node("node1").crash();
    assertThat(end(job).state()).isEqualTo(COMPLETED);
    assertThat(now()).isLessThan(NODE_TIMEOUT.plusSeconds(11));
  }

  @Test
  void whatAnOldAttemptReportsLateChangesNothing() {
    config.returnToService(ReturnToService.IF_SILENT);
    parts.program(
        "job",
        (step, rank) ->
            step.job().restarts() == 0
                ? task().sleep(ofSeconds(10)).exit(1)
                : task().sleep(ofMinutes(20)));
    start("node[1-2]", 1);
    Job job = submit(JobSpec.command("job"));
    cluster.network().hold("node1", ofMinutes(10));
    advance(ofMinutes(15));
    assertThat(states(job)).containsExactly(PENDING, RUNNING, COMPLETING, PENDING, RUNNING);
    assertIdle("node1");
    assertThat(end(job).exitStatus()).contains(ExitStatus.SUCCESS);
  }

  @Test
  void aLaunchForARevokedAttemptStartsNothing() {
    start("node1", 1);
    cluster.network().delay(ofSeconds(60), ofSeconds(60));
    Job job = submit(endless());
    cancel(job);
    cluster.network().delay(Duration.ZERO, Duration.ZERO);
    end(job);
    int started = seen(Observation.Kind.TASK_STARTED).size();
    assertThat(now()).isLessThan(ofSeconds(60));
    advance(ofMinutes(2));
    assertThat(seen(Observation.Kind.TASK_STARTED)).hasSize(started);
    assertIdle("node1");
  }

  @Test
  void aHeartbeatFromAnEarlierBootDoesNotFellTheNewOne() {
    config.returnToService(ReturnToService.ALWAYS);
    start("node1", 1);
    cluster.network().delay(ofMinutes(2), ofMinutes(2));
    advance(ofSeconds(110));
    cluster.network().delay(Duration.ZERO, Duration.ZERO);
    cluster.node("node1").reboot();
    advance(ofSeconds(1));
    assertThat(end(submit(sleep(600))).restarts()).isZero();
  }

  @Test
  void aNodeThatComesBackWithOldTasksTakesNoWorkOnTheirCpus() {
    config.returnToService(ReturnToService.IF_SILENT);
    parts.program("stubborn", task().ignoring(Signal.TERM).hang());
    start("node1", 1);
    submit(JobSpec.command("stubborn").requeue(false));
    Job next = submit(sleep(1));
    cluster.network().partition("node1");
    advance(ofMinutes(6));
    cluster.network().heal();
    end(next);
    assertThat(observations)
        .extracting(Observation::kind)
        .filteredOn(kind -> kind.name().startsWith("TASK"))
        .containsExactly(
            Observation.Kind.TASK_STARTED,
            Observation.Kind.TASK_EXITED,
            Observation.Kind.TASK_STARTED,
            Observation.Kind.TASK_EXITED);
  }

  @Test
  void aPausedControllerDoesNotBlameItsNodes() {
    start("node[1-4]", 1);
    Job job = submit(sleep(3600).nodes(4));
    cluster
        .network()
        .partition("node[1-4]"); // Their heartbeats overflow, and are not there to read.
    cluster.pauseController(ofMinutes(20));
    advance(ofMinutes(20).minusMillis(1));
    cluster.network().heal();
    assertThat(end(job).restarts()).isZero();
    assertThat(events(Event.Type.NODE_DOWN)).isEmpty();
  }

  @Test
  void aPausedControllerStillFindsTheNodeThatReallyDied() {
    start("node[1-2]", 1);
    cluster.pauseController(ofMinutes(20));
    cluster.node("node2").crash();
    advance(ofMinutes(20).plus(NODE_TIMEOUT).plusSeconds(1));
    assertThat(events(Event.Type.NODE_DOWN))
        .extracting(event -> event.node().orElseThrow())
        .containsExactly("node2");
  }
}
