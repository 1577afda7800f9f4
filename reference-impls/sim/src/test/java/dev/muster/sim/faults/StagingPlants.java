package dev.muster.sim.faults;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import java.time.Duration;
import java.util.Optional;

/** Plants for staged jobs that overtake, or of whose starts the truth is not told. */
final class StagingPlants extends PlantedStory {
  private static final JobSpec SHORT = JobSpec.command(Burst.PROGRAM).memoryPerNodeMb(100).build();

  StagingPlants() {
    super(/* hasHooks= */ false);
  }

  @Plant("job 1_* attempt 0 has overtaken job *, of higher priority")
  void aJobOfHigherPriorityIsOvertaken() {
    burst();
    Job rival = submitMisread(SHORT.toBuilder().priority(1), SHORT.toBuilder());
    world.staging.rivalQueued(rival.id());
  }

  @Plant("job 1_* ran, and has ended as one that never started")
  void aStartIsDenied() {
    lie(JobInfo.class, JobInfo::startTime, job -> Optional.empty());
    burst();
  }

  @Plant("job 1_* started at *, and not at *")
  void aStartIsDatedFromTheStaging() {
    lie(
        JobInfo.class,
        JobInfo::startTime,
        job -> job.startTime().map(real -> real.minusMillis(300)));
    burst();
  }

  @Plant("job 1_*, which got node1 at *, came after the drain of node1")
  void aDrainIsConfirmedTooEarly() {
    burst();
    drain(world.now());
  }

  @Plant("job 1_*, which got node1 at *, came after the drain of node1")
  void aLaterStartPassesForLateNewsOfASilentNode() {
    burst();
    drain(world.now().minusSeconds(3));
  }

  @Plant("job 1_* has started on node1 after its drain")
  void aDrainedNodeStartsJobsUnannounced() {
    lie(Event.class, Event::message, event -> event.message().replace("started on", "began on"));
    burst();
    drain(world.now());
  }

  /** The plant has the drain confirmed a second before it is made. */
  private void drain(Duration asked) {
    String reason = world.logbook.takeOut("ann");
    if (planted) {
      world.drains.confirmed("node1", reason, asked);
      pass(1);
    }
    await(scheduler().drain("node1", "ann", reason));
    world.drains.confirmed("node1", reason, asked);
    pass(1);
  }

  private void burst() {

    parts.program(Burst.PROGRAM, TASK.sleep(ofMillis(50)));
    start();
    submit(SHORT.toBuilder().array(JobArray.parse("1-100")));
    pass(1);
    assertThat(await(scheduler().jobs(JobQuery.all())).items()).anyMatch(Burst::isStaged);
  }
}
