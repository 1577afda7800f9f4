package dev.muster.sim;

import static dev.muster.api.JobState.CANCELLED;
import static dev.muster.api.JobState.COMPLETED;
import static dev.muster.api.JobState.COMPLETING;
import static dev.muster.api.JobState.CONFIGURING;
import static dev.muster.api.JobState.FAILED;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.api.spi.HookPoint.EPILOG;
import static dev.muster.api.spi.HookPoint.PROLOG;
import static dev.muster.sim.SimulatedHook.failing;
import static dev.muster.sim.SimulatedHook.hanging;
import static dev.muster.sim.SimulatedHook.taking;
import static dev.muster.sim.SimulatedHook.throwing;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Allocation;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeHold;
import dev.muster.api.PrologFlag;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.Wait;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PrologTest extends ClusterStory {
  @Test
  void byDefaultOnlyNodesThatGetAStepRunAPrologAndOnlyTheyRunAnEpilog() {
    hook(PROLOG, taking(ofSeconds(2)));
    hook(EPILOG, taking(ofSeconds(1)));
    start("node[1-3]", 1);
    Job job = submit(sleep(60).nodes(3));
    run(job, sleepStep(1).nodes(1).tasks(1).requireNodes("node3"));
    run(job, sleepStep(1).nodes(1).tasks(1).requireNodes("node3"));
    end(job);
    assertThat(seen(Observation.Kind.TASK_STARTED).get(0).time()).isEqualTo(ofSeconds(2));
    assertThat(nodesThatRan(PROLOG)).containsExactly("node1", "node3");
    assertThat(nodesThatRan(EPILOG)).containsExactly("node1", "node3");
  }

  @Test
  void underAllocAllNodesRunTheirPrologAndTheProgramWaitsOnlyForItsOwn() {
    config.prologFlags(PrologFlag.ALLOC);
    hook(PROLOG, "node2", taking(ofSeconds(10)));
    start("node[1-3]", 1);
    Job job = submit(endless().nodes(3));
    advance(MOMENT);
    assertThat(nodesThatRan(PROLOG)).containsExactly("node1", "node2", "node3");
    assertThat(seen(Observation.Kind.TASK_STARTED)).hasSize(1);
    assertThat(run(job, StepSpec.command("true")).state()).isEqualTo(StepState.COMPLETED);
    assertNow(ofSeconds(10));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void deferBatchAndWaitAllNodesStartTheProgramOnTheLastPrologsReport(boolean byFlag) {
    if (byFlag) {
      config.prologFlags(PrologFlag.DEFER_BATCH);
    }
    hook(PROLOG, "node3", taking(ofMillis(10_123)));
    start("node[1-3]", 1);
    Job job = submit(sleep(5).nodes(3).waitAllNodes(!byFlag).timeLimit(ofSeconds(8)));
    advance(ofSeconds(1));
    assertThat(waitOf(job, Wait.Kind.PROLOG).node()).contains("node3");
    await(job.started());
    assertNow(ofMillis(10_123));
    end(job);
    assertThat(seen(Observation.Kind.TASK_STARTED).get(0).time())
        .isGreaterThanOrEqualTo(ofMillis(10_123));
    assertThat(states(job)).containsExactly(PENDING, CONFIGURING, RUNNING, COMPLETING, COMPLETED);
  }

  @ParameterizedTest
  @CsvSource({"ALLOC, 10", "NO_HOLD, 0"})
  void anAllocationWaitsForItsPrologsUnlessItsStepsDo(PrologFlag flag, int grantedAfter) {
    config.prologFlags(flag);
    hook(PROLOG, "node2", taking(ofSeconds(10)));
    start("node[1-2]", 1);
    Allocation job = allocate(2);
    assertNow(ofSeconds(grantedAfter));
    assertThat(nodesThatRan(PROLOG)).containsExactly("node1", "node2");
    run(job, StepSpec.command("true"));
    assertNow(ofSeconds(10));
  }

  @Test
  void containKeepsAnExternStepOnEveryNodeForTheLifeOfTheJob() {
    config.prologFlags(PrologFlag.CONTAIN);
    start("node[1-2]", 1);
    Job job = submit(sleep(10).nodes(2));
    await(job.started());
    run(job, sleepStep(1));
    assertThat(await(scheduler.step(StepId.extern(job.id()))).state()).isEqualTo(StepState.RUNNING);
    assertThat(seen(Observation.Kind.CONTAINER_CREATED))
        .filteredOn(seen -> seen.step().orElseThrow().id().isExtern())
        .extracting(Observation::machine)
        .containsExactlyInAnyOrder("node1", "node2");
    assertThat(seen(Observation.Kind.CONTAINER_DESTROYED))
        .noneMatch(seen -> seen.step().orElseThrow().id().isExtern());

    List<StepInfo> steps = end(job).steps();
    assertThat(steps).extracting(step -> step.id().name()).containsExactly("batch", "extern", "0");
    assertThat(steps).extracting(StepInfo::state).containsOnly(StepState.COMPLETED);
    assertThat(seen(Observation.Kind.CONTAINER_DESTROYED))
        .hasSameSizeAs(seen(Observation.Kind.CONTAINER_CREATED));
  }

  @Test
  void hooksOfDifferentJobsOverlap() {
    hook(PROLOG, taking(ofSeconds(10)));
    start("node1", 2);
    submit(endless());
    submit(endless());
    assertThat(hookStarts(PROLOG)).hasSize(2);
  }

  @Test
  void serialRunsOneHookAtATimeAndQueueingDoesNotUseUpItsDeadline() {
    config.prologFlags(PrologFlag.SERIAL).prologTimeout(ofSeconds(15)).epilogTimeout(ofSeconds(15));
    hook(PROLOG, taking(ofSeconds(10)));
    hook(EPILOG, taking(ofSeconds(10)));
    start("node1", 3);
    List<Job> jobs = List.of(submit(sleep(1)), submit(sleep(1)), submit(sleep(1)));
    advance(ofSeconds(1));
    assertThat(waitOf(jobs.get(2), Wait.Kind.GATE).node()).contains("node1");
    assertThat(jobs).extracting(job -> end(job).state()).containsOnly(COMPLETED);
    assertThat(seen(Observation.Kind.HOOK_STARTED))
        .extracting(seen -> seen.time().toSeconds())
        .containsExactly(0L, 10L, 20L, 30L, 40L, 50L);
  }

  @Test
  void aJobCancelledBeforeItsPrologsTurnRunsNeitherHook() {
    config.prologFlags(PrologFlag.SERIAL);
    hook(PROLOG, taking(ofSeconds(10)));
    hook(EPILOG, taking(ofSeconds(1)));
    start("node1", 2);
    submit(endless());
    Job queued = submit(endless());
    cancel(queued);
    end(queued);
    assertNow(Duration.ZERO);
    advance(ofMinutes(1));
    assertThat(seen(Observation.Kind.HOOK_STARTED)).hasSize(1);
  }

  @Test
  void aJobCancelledInItsPrologWaitsItOutStartsNothingAndRunsTheEpilog() {
    hook(PROLOG, taking(ofSeconds(10)));
    hook(EPILOG, taking(ofSeconds(1)));
    start("node1", 1);
    Job job = submit(endless());
    cancel(job);
    assertThat(end(job).state()).isEqualTo(CANCELLED);
    assertThat(seen(Observation.Kind.TASK_STARTED)).isEmpty();
    assertThat(hookStarts(EPILOG)).extracting(Observation::time).containsExactly(ofSeconds(10));
    assertIdle("node1");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aFailedPrologDrainsItsNodeRunsTheEpilogAndSendsTheJobElsewhere(boolean throwing) {
    hook(
        PROLOG,
        "node1",
        throwing ? throwing("no GPU driver") : failing(Duration.ZERO, "no GPU driver"));
    hook(EPILOG, taking(Duration.ZERO));
    start("node[1-2]", 1);
    JobInfo done = end(submit(sleep(1)));
    assertNow(ofSeconds(1));
    assertThat(done.state()).isEqualTo(COMPLETED);
    assertThat(done.restarts()).isEqualTo(1);
    assertThat(holds("node1")).containsExactly(NodeHold.Cause.PROLOG_FAILED);
    assertThat(node("node1").reason().orElseThrow()).contains("no GPU driver");
    assertThat(nodesThatRan(EPILOG)).containsExactly("node1", "node2");
    assertThat(seen(Observation.Kind.TASK_STARTED))
        .extracting(Observation::machine)
        .containsExactly("node2");
  }

  @Test
  void requeuesBackOffAndEndWithTheRootErrorWhenTheBudgetIsSpent() {
    config.maxRequeues(4);
    hook(PROLOG, failing(Duration.ZERO, "no licence"));
    start("node[1-8]", 1);
    Job job = submit(sleep(1));
    advance(ofMillis(500));
    assertThat(waitOf(job, Wait.Kind.BACK_OFF).deadline()).isPresent();
    assertThat(end(job).state()).isEqualTo(FAILED);
    assertThat(info(job).reason().orElseThrow()).contains("no licence");
    assertThat(hookStarts(PROLOG))
        .extracting(seen -> seen.time().toSeconds())
        .containsExactly(0L, 0L, 1L, 3L, 7L);
  }

  @Test
  void aJobThatMayNotBeRequeuedFailsWithItsProlog() {
    hook(PROLOG, "node1", failing(ofSeconds(1), "no licence"));
    start("node[1-2]", 1);
    JobInfo done = end(submit(sleep(1).requeue(false)));
    assertThat(done.state()).isEqualTo(FAILED);
    assertThat(done.reason().orElseThrow()).contains("node1", "no licence");
  }

  @Test
  void aPrologThatFailsAfterACancellationDrainsTheNodeButRequeuesNothing() {
    hook(PROLOG, failing(ofSeconds(10), "no licence"));
    start("node[1-2]", 1);
    Job job = submit(sleep(1));
    cancel(job);
    assertThat(end(job).state()).isEqualTo(CANCELLED);
    assertThat(holds("node1")).containsExactly(NodeHold.Cause.PROLOG_FAILED);
  }

  @Test
  void aHungPrologIsKilledAtItsDeadline() {
    config.prologTimeout(ofSeconds(40));
    hook(PROLOG, "node1", hanging().named("prolog.d/10-mount"));
    start("node[1-2]", 1);
    Job job = submit(JobSpec.command("true"));
    assertThat(end(job).nodes()).containsExactly("node2");
    assertNow(ofSeconds(40));
    assertThat(seen(Observation.Kind.HOOK_KILLED)).hasSize(1);
    assertThat(node("node1").reason().orElseThrow()).contains("prolog.d/10-mount");
    assertThat(why(job).evidence())
        .singleElement()
        .satisfies(evidence -> assertThat(evidence.text()).contains("pipe_read"));
  }
}
