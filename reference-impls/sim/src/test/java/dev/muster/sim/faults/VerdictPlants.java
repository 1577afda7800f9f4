package dev.muster.sim.faults;

import static dev.muster.sim.Observation.Kind.START_FAILED;
import static dev.muster.sim.Observation.Kind.TASKS_CUT_SHORT;
import static dev.muster.sim.SimulatedHook.failing;
import static dev.muster.spi.proctrack.StartException.jobFault;
import static dev.muster.spi.proctrack.StartException.nodeFault;
import static java.time.Duration.ofSeconds;

import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.StepInfo;
import dev.muster.api.Usage;
import dev.muster.api.spi.HookPoint;
import dev.muster.sim.Observation;
import dev.muster.sim.SimulatedHook;
import java.time.Duration;
import java.util.Optional;

/** Plants for verdicts, statuses and reasons that are not the truth. */
final class VerdictPlants extends PlantedStory {
  @Plant("job 1 attempt 0 ended COMPLETED without cause")
  void aJobCompletesWhoseTaskFailed() {
    tasksReallyEndWith(ExitStatus.exited(1));
    runOne(work(1));
  }

  @Plant("job 1 attempt 0 ended FAILED without cause")
  void aJobFailsWhoseTaskSucceeded() {
    tasksReallyEndWith(ExitStatus.SUCCESS);
    runOne(JobSpec.command("fail"));
  }

  @Plant("job 1 attempt 0 ended CANCELLED without cause")
  void aJobIsCancelledUnasked() {
    start();
    Job job = submit(work(9));
    excuse(() -> world.cancelled.add(job.id()));
    await(scheduler().cancel(job.id()));
  }

  @Plant("job 1 attempt 0 ended CANCELLED without cause")
  void aLeaseRunsOutUnderALiveClient() {
    start();
    Job job = submit(JobSpec.allocation().lease(ofSeconds(6)));
    excuse(() -> world.lapsingLeases.put(job.id(), world.now().plusSeconds(6)));
  }

  @Plant("job 1 attempt 0 ended TIMEOUT without cause")
  void aJobTimesOutBeforeItsLimit() {
    start();
    submitMisread(work(20).timeLimit(ofSeconds(10)), work(20).timeLimit(ofSeconds(5)));
  }

  @Plant("job 1 attempt 0 ended OUT_OF_MEMORY without cause")
  void aFrugalJobRunsOutOfMemory() {
    parts.program("greedy", TASK.exceedMemory());
    JobId job = runOne(JobSpec.command("greedy").memoryPerNodeMb(100));
    excuse(() -> world.greedy.add(job));
  }

  @Plant("job 1 attempt 0 ended NODE_FAIL without cause")
  void aSoundNodeFailsItsJob() {
    parts.program("doomed", TASK.failingToStart(nodeFault("the disk is full")));
    runOne(JobSpec.command("doomed").requeue(false));
    excuse(() -> world.tally.count(Fault.START_FAILS_FOR_NODE));
  }

  @Plant("job 1 attempt 0 ended NODE_FAIL without cause")
  void aClosingHostInterruptsAFunctionBeforeItsGraceIsOver() {
    withAgentStores();
    parts.program("long", TASK.sleep(ofSeconds(60)));
    start();
    submit(JobSpec.function("long", new byte[0]).requeue(false));
    pass(2);
    world.disturb(ofSeconds(30));
    world.closingHosts.put("node1", world.now().plusSeconds(5));
    cluster.node("node1").closeHost(ofSeconds(planted ? 4 : 5), ofSeconds(1));
    pass(20);
  }

  @Plant("job 1 attempt 0 ended BOOT_FAIL without cause")
  void aSoundNodeFailsToChangeItsFeatures() {
    withFeatures(features -> features.applying(change -> failing(HOOK_TIME, "no such driver")));
    runOne(work(1).constraint("mig=on").requeue(false));
    excuse(() -> world.tally.count(Fault.FEATURE_HELPER_FAILS));
  }

  @Plant("job 1 attempt 0 ended BOOT_FAIL without cause")
  void aNodeLacksAFeatureThoughNoHelperWasCutOff() {
    withAgentStores();
    withFeatures(features -> features.applying(change -> SimulatedHook.taking(ofSeconds(3))));
    equipment.add(Part.HEALTH_CHECK);
    parts.simulatedHook(HookPoint.HEALTH_CHECK, request -> SimulatedHook.taking(ofSeconds(2)));
    hide(seen -> seen.call().equals(Optional.of(Observation.Call.APPLY_FEATURE)));
    start();
    pass(3);
    submit(work(1).constraint("mig=on").requeue(false));
    pass(1);
    world.disturb(ofSeconds(30));
    cluster.node("node1").restartAgent();
    pass(1);
    world.logbook.resume("node1");
    await(scheduler().resume("node1"));
    pass(10);
  }

  @Plant("job 1 attempt 0 ended FAILED and gives no reason")
  void aFailedJobGivesNoReason() {
    lie(JobInfo.class, JobInfo::reason, job -> Optional.empty());
    runOne(JobSpec.command("fail"));
  }

  @Plant("job 1 was requeued or displaced without cause")
  void aRunningJobIsRequeuedUnasked() {
    start();
    Job job = submit(work(5));
    pass(2);
    excuse(() -> world.requeued.add(job.id()));
    await(scheduler().requeue(job.id()));
  }

  @Plant("job 1 was requeued or displaced without cause")
  void aJobIsPreemptedByNobody() {
    lie(JobInfo.class, JobInfo::state, job -> JobState.PREEMPTED);
    runOne(JobSpec.command("fail"));
  }

  @Plant("step 1.batch counts 2 tasks, but 1 have exited")
  void aTaskIsCountedTwice() {
    lie(StepInfo.class, StepInfo::usage, step -> Usage.of(ofSeconds(2), Duration.ZERO, 1));
    runOne(JobSpec.command("fail"));
  }

  @Plant("step 1.batch is COMPLETED with 0 of 1 tasks counted, *")
  void aTaskIsNotCounted() {
    lie(StepInfo.class, StepInfo::usage, step -> Usage.NONE);
    runOne(work(1));
  }

  @Plant("step 1.batch is COMPLETED with 1 of 1 tasks counted, which ended with [*1*]")
  void aStepCompletesWhoseTaskFailed() {
    tasksReallyEndWith(ExitStatus.exited(1));
    runOne(work(1));
  }

  @Plant("step 1.batch shows *1*, but its tasks ended with [*2*]")
  void aStepShowsAStatusThatNoTaskHad() {
    tasksReallyEndWith(ExitStatus.exited(2));
    runOne(JobSpec.command("fail"));
  }

  @Plant("node1 was drained, since *its keeper died")
  void aNodeIsBlamedForItsKeeper() {
    parts.program(
        "doomed", TASK.failingToStart(nodeFault(planted ? "its keeper died" : "the disk is full")));
    start();
    world.tally.count(Fault.START_FAILS_FOR_NODE);
    run(JobSpec.command("doomed").requeue(false));
  }

  @Plant("a task of job 1 attempt 0 ran, but on node1, step 1.batch could not start: *")
  void aStartThatFailedPartwayIsDenied() {
    turn(is(START_FAILED), TASKS_CUT_SHORT);
    failToStart();
  }

  @Plant("a task of job 1 attempt 0 ran, but on node1, step 1.batch could not start: *")
  void tasksRunAfterTheyWereDenied() {
    turn(is(START_FAILED), TASKS_CUT_SHORT);
    delay(ofSeconds(1), is(START_FAILED));
    failToStart();
  }

  @Plant("a task of job 1 attempt 0 ran, but it was never started")
  void theReasonOfAStepThatRanDeniesIt() {
    lie(StepInfo.class, StepInfo::reason, step -> Optional.of("it was never started"));
    runOne(JobSpec.command("fail"));
  }

  private void failToStart() {
    parts.program("doomed", TASK.failingToStart(jobFault("no such directory")));
    runOne(JobSpec.command("doomed"));
    pass(2);
  }

  private void tasksReallyEndWith(ExitStatus status) {
    lie(Observation.class, Observation::exitStatus, seen -> seen.exitStatus().map(told -> status));
  }

  private JobId runOne(JobSpec.Builder spec) {
    start();
    return run(spec).id();
  }
}
