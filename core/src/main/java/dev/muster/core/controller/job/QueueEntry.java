package dev.muster.core.controller.job;

import static java.util.Objects.requireNonNull;

import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.core.controller.count.PartRef;
import dev.muster.core.controller.count.Weights;
import dev.muster.core.controller.node.Staging;
import dev.muster.core.controller.placement.Placement;
import dev.muster.core.controller.queue.Applicant;
import dev.muster.core.controller.queue.Association;
import dev.muster.core.controller.queue.Booking;
import dev.muster.core.controller.queue.Line;
import dev.muster.core.controller.queue.Place;
import dev.muster.core.controller.queue.Throttle;
import dev.muster.core.controller.queue.UsualLanes;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** A job as the queue and the accounts see it. */
final class QueueEntry extends Applicant {
  final JobMachine job;
  private final long turn;

  /** Null unless the job counts as unfinished. */
  private @Nullable Association association;

  QueueEntry(JobMachine job) {
    this.job = job;
    this.turn = job.tasks == null ? 2 * job.id.value() : 2 * job.tasks.lastId().value() + 1;
  }

  /** Counts the job among its account's unfinished ones. */
  void open() {
    association = job.jobs.queue.accounting().of(spec());
    association.addUnfinished(count());
  }

  /** Counts and queues a pending job without a look at its spec. */
  void openAt(Place place) {
    association = place.association;
    association.addUnfinished(1);
    job.jobs.events.census().jobs.add(JobState.PENDING, 1);
    job.jobs.queue.add(this, place);
  }

  void close() {
    association().addUnfinished(-count());
    association = null;
  }

  @Override
  public JobId id() {
    return job.id;
  }

  @Override
  public JobSpec spec() {
    return job.spec();
  }

  @Override
  protected long turn() {
    return turn;
  }

  @Override
  protected Association association() {
    return requireNonNull(association);
  }

  @Override
  protected long eligibleSince() {
    return job.state().since();
  }

  @Override
  protected boolean wasDeferred() {
    return wasDeferred(job.jobs, eligibleSince(), job.submitTime());
  }

  static boolean wasDeferred(Jobs jobs, long eligibleSince, Instant submitTime) {
    return jobs.machine.loop().wallAt(eligibleSince).isAfter(submitTime.plusSeconds(1));
  }

  @Override
  protected boolean wasRequeued() {
    return job.tasks == null && job.state().restarts().count() > 0;
  }

  @Override
  protected long weightOfSpec() {
    return Weights.ofWhole(spec()) + (job.stowed == null ? 0 : PartRef.weightOf(job.stowed));
  }

  @Override
  protected @Nullable UsualLanes usualLanes() {
    return job.settings == null || job.isUpdated() ? null : job.settings.lanes;
  }

  @Override
  protected long readAhead() {
    return job.readAhead();
  }

  @Override
  protected int count() {
    return job.tasks == null ? 1 : job.tasks.waiting();
  }

  @Override
  protected @Nullable Throttle throttle() {
    ArrayTasks array = job.tasks != null ? job.tasks : job.siblings;
    return array == null ? null : array.throttle;
  }

  @Override
  protected Booking start(Placement placement, String partition) {
    if (job.stowed != null) {
      job.jobs.stowed.starting(job);
    }
    if (job.tasks != null) {
      return job.tasks.startNext(task -> task.entry.start(placement, partition));
    }
    job.on(state -> JobTransitions.placed(state, placement, partition));
    return job.attempt().booking();
  }

  /** An array's first and last task are not staged, since their starts are the array's own. */
  @Override
  protected boolean canBeStaged() {
    return (job.tasks == null
            || (job.tasks.summary().startTime().isPresent()
                && job.tasks.waiting() > 1
                && job.jobs.hasRecordsToSpare()))
        && !job.jobs.postponed.concern(job)
        && StagedAttempt.isPossible(job);
  }

  @Override
  protected Staging stage(Line line) {
    if (job.tasks != null) {
      return job.tasks.startNext(task -> task.entry.stage(line));
    }
    if (job.stowed != null) {
      job.jobs.stowed.starting(job);
    }
    StagedAttempt attempt = new StagedAttempt(job, line);
    job.on(state -> JobTransitions.staged(state, attempt, job));
    return attempt.staging();
  }
}
