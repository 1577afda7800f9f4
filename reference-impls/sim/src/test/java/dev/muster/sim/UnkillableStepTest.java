package dev.muster.sim;

import static dev.muster.api.JobState.CANCELLED;
import static dev.muster.api.JobState.COMPLETED;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeHold;
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepSpec;
import dev.muster.api.UnkillableStepAction;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.HookRequest;
import dev.muster.api.spi.ProcessInfo;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class UnkillableStepTest extends ClusterStory {
  private static final Duration GIVEN_UP = ofSeconds(30 + 60);

  private Step step;

  /** Cancels a job on two nodes, whose step is stuck on the second. */
  private Job cancelStuckJob() {
    parts.program(
        "nfs-reader", (step, rank) -> rank == 1 ? task().unkillable().hang() : task().hang());
    hook(HookPoint.UNKILLABLE, SimulatedHook.taking(Duration.ZERO));
    hook(HookPoint.EPILOG, SimulatedHook.taking(Duration.ZERO));
    start("node[1-2]", 2);
    Job job = allocate(JobSpec.allocation().nodes(2).exclusive(false));
    step = launch(job, StepSpec.command("nfs-reader"));
    cancel(job);
    return job;
  }

  @Test
  void afterAnAgentRestartTheDrainNoLongerPromisesToLiftItself() {
    cancelStuckJob();
    advance(GIVEN_UP.plus(MOMENT));
    cluster.node("node2").restartAgent();
    advance(MOMENT);

    assertThat(holds("node2")).containsExactly(NodeHold.Cause.UNKILLABLE_STEP);
    assertThat(cluster.await(scheduler.why("node2")).toString())
        .endsWith("until it is resumed or rebooted.");
    cluster.node("node2").reboot();
    advance(MOMENT);
    assertIdle("node2");
  }

  @Test
  void killIsRepeatedEachSecondAndThenTheJobEndsWithoutTheNode() {
    Job job = cancelStuckJob();
    advance(ofSeconds(33));
    assertThat(times(Signal.KILL))
        .filteredOn(time -> !time.isZero())
        .containsExactly(ofSeconds(30), ofSeconds(31), ofSeconds(32), ofSeconds(33));
    assertThat(waitOf(job, Wait.Kind.KILLING).deadline()).contains(clock.wall().plusSeconds(57));
    assertIdle("node1");

    assertThat(end(job).state()).isEqualTo(CANCELLED);
    assertNow(GIVEN_UP);
    assertThat(state(step).isEnded()).isTrue();
    assertThat(node("node2").allocatedCpus()).isEqualTo(1);
    assertThat(node("node2").jobs()).containsExactly(job.id());
  }

  @Test
  void theDrainNamesTheStepAndItsProcessesAndRaisesAnEvent() {
    end(cancelStuckJob());
    advance(MOMENT);
    assertThat(holds("node2")).containsExactly(NodeHold.Cause.UNKILLABLE_STEP);
    assertThat(node("node2").reason().orElseThrow())
        .contains(step.id().toString(), "nfs-reader", "D (disk sleep)", "rpc_wait_bit_killable");
    assertThat(events(Event.Type.NODE_DRAINED))
        .extracting(event -> event.node().orElseThrow())
        .containsExactly("node2");
    assertThat(await(scheduler.why("node2")).evidence()).isNotEmpty();
  }

  @Test
  void theHookRunsOnceAndIsToldTheSurvivors() {
    cancelStuckJob();
    advance(ofMinutes(30));
    assertThat(nodesThatRan(HookPoint.UNKILLABLE)).containsExactly("node2");
    HookRequest request = hookStarts(HookPoint.UNKILLABLE).get(0).hook().orElseThrow();
    assertThat(request.step()).contains(step.id());
    assertThat(request.survivors()).extracting(ProcessInfo::command).containsExactly("nfs-reader");
  }

  @Test
  void byDefaultTheNodeCleansUpAndResumesWhenTheProcessesAreGone() {
    cancelStuckJob();
    advance(Duration.ofHours(2));
    assertThat(nodesThatRan(HookPoint.EPILOG)).containsExactly("node1");
    cluster.node("node2").unstick();
    advance(MOMENT);
    assertThat(nodesThatRan(HookPoint.EPILOG)).containsExactly("node1", "node2");
    assertThat(seen(Observation.Kind.CONTAINER_DESTROYED)).hasSize(2);
    assertIdle("node[1-2]");
  }

  @Test
  void anAdministratorsHoldOutlastsTheAutomaticOne() {
    end(cancelStuckJob());
    await(scheduler.drain("node2", "check the file server"));
    cluster.node("node2").unstick();
    advance(MOMENT);
    assertThat(holds("node2")).containsExactly(NodeHold.Cause.ADMINISTRATOR);
  }

  @Test
  void aSiteMayKeepTheNodeDrainedUntilItIsResumed() {
    config.unkillableStepAction(UnkillableStepAction.DRAIN);
    end(cancelStuckJob());
    cluster.node("node2").unstick();
    advance(ofMinutes(10));
    assertThat(holds("node2")).containsExactly(NodeHold.Cause.UNKILLABLE_STEP);
    assertThat(node("node2").allocatedCpus()).isZero();
    await(scheduler.resume("node2"));
    advance(ofMinutes(10));
    assertIdle("node2");
  }

  @Test
  void aSiteMayLeaveTheRestOfTheNodeInService() {
    config.unkillableStepAction(UnkillableStepAction.NONE);
    end(cancelStuckJob());
    assertThat(holds("node2")).isEmpty();
    assertThat(state(submit(endless().requireNodes("node2")))).isEqualTo(RUNNING);
    Job second = submit(endless().requireNodes("node2"));
    assertThat(state(second)).isEqualTo(PENDING);
    cluster.node("node2").unstick();
    advance(MOMENT);
    assertThat(state(second)).isEqualTo(RUNNING);
  }

  @Test
  void aRebootFreesTheShareAndCancelsTheEpilog() {
    end(cancelStuckJob());
    cluster.node("node2").reboot();
    advance(ofSeconds(1));
    assertThat(nodesThatRan(HookPoint.EPILOG)).containsExactly("node1");
    assertIdle("node2");
  }

  @Test
  void aLeftoverOfAStepThatEndedByItselfIsCaughtToo() {
    parts.program("careless", task().fork(task().unkillable().hang()));
    hook(HookPoint.UNKILLABLE, SimulatedHook.throwing("the diagnostic is broken"));
    start("node1", 1);
    assertThat(end(submit(JobSpec.command("careless"))).state()).isEqualTo(COMPLETED);
    assertNow(ofSeconds(60));
    advance(MOMENT);
    assertThat(hookStarts(HookPoint.UNKILLABLE)).hasSize(1);
    assertThat(holds("node1")).containsExactly(NodeHold.Cause.UNKILLABLE_STEP);
  }

  @Test
  void aNodeStaysDrainedUntilTheLastOfTwoStuckStepsIsGone() {
    parts.program(
        "stuck",
        (step, rank) -> task().unkillable().sleep(ofMinutes(10 * step.id().job().value())));
    start("node1", 2);
    Job first = submit(JobSpec.command("stuck"));
    Job second = submit(JobSpec.command("stuck"));
    cancel(first);
    cancel(second);
    advance(ofMinutes(15));
    assertThat(node("node1").jobs()).containsExactly(second.id());
    assertThat(node("node1").flags()).contains(NodeFlag.DRAIN);
    advance(ofMinutes(6));
    assertIdle("node1");
  }
}
