package dev.muster.sim.faults;

import dev.muster.api.Event;
import dev.muster.api.JobId;
import dev.muster.api.JobState;
import dev.muster.api.NodePhase;
import dev.muster.api.StepInfo;
import dev.muster.api.StepState;
import java.util.Optional;

/**
 * Plants for events that are missing, or that tell of a life which no job, step or node may lead.
 */
final class LifecyclePlants extends PlantedStory {
  @Plant("event 3 came in place of 2")
  void anEventIsLost() {
    hide(Event.class, event -> event.cursor() == 2);
    oneJob();
  }

  @Plant("event 2 came in place of 3")
  void aCursorIsRepeated() {
    repeat(Event.class, event -> event.cursor() == 2);
    oneJob();
  }

  @Plant("1 made the undeclared transition job RUNNING -> COMPLETED")
  void aJobSkipsCompleting() {
    mute(enters(JobState.COMPLETING));
    oneJob();
  }

  @Plant("1.batch made the undeclared transition step RUNNING -> TIMEOUT")
  void aStepSkipsCompleting() {
    restate(StepState.COMPLETED, StepState.TIMEOUT);
    oneJob();
  }

  @Plant("node1 made the undeclared transition node REBOOTING -> UP")
  void aNodeSkipsStarting() {
    start();
    reboot();
    mute(enters(NodePhase.STARTING));
  }

  @Plant("job 1 became RUNNING out of nowhere")
  void aJobRunsThatWasNeverSubmitted() {
    mute(enters(JobState.PENDING));
    oneJob();
  }

  @Plant("job 1 became PENDING out of nowhere")
  void anEndedJobComesBack() {
    start();
    JobId job = run(work(1)).id();
    excuse(() -> world.requeued.add(job));
    await(scheduler().requeue(job));
  }

  @Plant("step 1.batch is still RUNNING when its job is COMPLETED")
  void aJobEndsBeforeItsStep() {
    mute(enters(StepState.COMPLETED));
    oneJob();
  }

  @Plant("step 1.batch became RUNNING while its job was PENDING")
  void aStepRunsBeforeItsJob() {
    mute(enters(JobState.RUNNING));
    oneJob();
  }

  @Plant("step 1.batch became RUNNING while its job was COMPLETING")
  void aStepStartsInAJobThatIsEnding() {
    restate(JobState.RUNNING, JobState.COMPLETING);
    oneJob();
  }

  @Plant("step 1.batch began as COMPLETED")
  void aStepEndsThatNeverBegan() {
    mute(enters(StepState.RUNNING).or(enters(StepState.PENDING)));
    oneJob();
  }

  @Plant("step 1.batch does not lie within its job")
  void aStepsStartIsBeforeItsJobs() {
    lie(
        StepInfo.class,
        StepInfo::startTime,
        step -> step.startTime().map(time -> time.minusSeconds(9)));
    oneJob();
  }

  @Plant("step 1.batch does not lie within its job")
  void aStepsEndIsAfterItsJobs() {
    lie(StepInfo.class, StepInfo::endTime, step -> step.endTime().map(time -> time.plusSeconds(9)));
    oneJob();
  }

  @Plant("step 1.batch does not lie within its job")
  void anEndedJobsStepHasNoEnd() {
    lie(StepInfo.class, StepInfo::endTime, step -> Optional.empty());
    oneJob();
  }

  private void restate(Enum<?> real, Enum<?> shown) {
    lie(
        Event.class,
        Event::state,
        event -> enters(real).test(event) ? Optional.of(shown.name()) : event.state());
  }

  private void oneJob() {
    start();
    submit(work(3));
  }
}
