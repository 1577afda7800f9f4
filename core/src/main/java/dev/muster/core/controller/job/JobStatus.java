package dev.muster.core.controller.job;

import dev.muster.api.ExitStatus;
import dev.muster.api.JobId;
import dev.muster.api.JobState;
import dev.muster.api.Partition;
import dev.muster.api.Retry;
import dev.muster.core.shared.state.State;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The states of a job. {@link JobTransitions} leads from one to the next. */
sealed interface JobStatus extends State {
  /** The state that clients see. */
  JobState jobState();

  Restarts restarts();

  /** When the job entered this state, or a pending job's wait last changed its cause. */
  long since();

  /** Why the job was requeued, is ending or has ended; null if there is nothing to explain. */
  default @Nullable String reason() {
    return null;
  }

  default Intent intent() {
    return Intent.NONE;
  }

  default Optional<ExitStatus> exitStatus() {
    return Optional.empty();
  }

  /** The end of the pause between two attempts, or 0 if there is none. */
  default long backOffUntil() {
    return 0;
  }

  /** This state as a cancellation finds it: a preemption that requeues is not what ends a job. */
  default JobStatus unpreempted(Verdict cancellation) {
    return this;
  }

  /**
   * How often a job has gone back to the queue.
   *
   * @param faults how many of those times a node was to blame
   * @param retries how many of those times it had failed by itself, since it last ended
   * @param reason why it last did, or null
   */
  record Restarts(int count, int faults, int retries, @Nullable String reason) {
    static final Restarts NONE = new Restarts(0, 0, 0, null);

    /** One more, for a cause that counts against no limit. */
    Restarts requeued(String cause) {
      return new Restarts(count + 1, faults, retries, cause);
    }

    Restarts afterFault(String cause) {
      return new Restarts(count + 1, faults + 1, retries, "requeued: " + cause);
    }

    Restarts retried(Retry rule, String cause) {
      String which = "retry " + (retries + 1) + " of " + rule.times();
      return new Restarts(count + 1, faults, retries + 1, which + ": " + cause);
    }

    /** Such as {@code retry 2 of 3}, if the last of them was a retry. */
    Optional<String> lastRetry() {
      return reason == null || !reason.startsWith("retry ")
          ? Optional.empty()
          : Optional.of(reason.substring(0, reason.indexOf(':')));
    }
  }

  /** The job has no nodes. An array is pending for as long as one of its tasks has no record. */
  sealed interface Pending extends JobStatus {
    @Override
    default JobState jobState() {
      return JobState.PENDING;
    }

    @Override
    default @Nullable String reason() {
      return restarts().reason();
    }
  }

  /** Only the queue keeps the job waiting. */
  record Queued(Restarts restarts, long since) implements Pending {}

  /** A hold, a back-off, a dependency or its begin time keeps the job out of the queue. */
  record Blocked(Restarts restarts, long since, long backOffUntil, long deadline)
      implements Pending {}

  /**
   * A node keeps the job's launch, and may have started it by now.
   *
   * @param deadline when it is recalled, unless it has been
   * @param recalledAt when it was recalled, or {@link State#NO_DEADLINE}
   * @param cancelled why it is to end, whether or not it has started; null if it is not to
   */
  record Staged(
      Restarts restarts,
      long since,
      StagedAttempt attempt,
      long deadline,
      long recalledAt,
      @Nullable Verdict cancelled)
      implements Pending {
    Staged(JobStatus before, StagedAttempt attempt, long deadline) {
      this(before.restarts(), before.since(), attempt, deadline, NO_DEADLINE, null);
    }

    Staged recalled(long now) {
      return new Staged(restarts, since, attempt, NO_DEADLINE, now, cancelled);
    }

    Staged cancelledFor(Verdict cause) {
      return new Staged(restarts, since, attempt, deadline, recalledAt, cause);
    }

    boolean isRecalled() {
      return recalledAt != NO_DEADLINE;
    }
  }

  /** The job has nodes, and its program has not started. */
  sealed interface Configuring extends JobStatus {
    @Override
    default JobState jobState() {
      return JobState.CONFIGURING;
    }
  }

  /**
   * Nodes power up or change features, or the controller reads the job's parts or runs its prolog.
   * No node knows the job.
   */
  record AwaitingNodes(Restarts restarts, long since) implements Configuring {}

  /** The nodes run their prologs, and the job waits for those that {@link Prologs} names. */
  record AwaitingPrologs(Restarts restarts, long since) implements Configuring {}

  /** The time that a preempted job has to end by itself. Its verdict is fixed already. */
  record Grace(Verdict verdict, Intent intent, long since, long until) {
    /** What a job gets that is preempted now under these rules. It may be no time at all. */
    static Grace under(Partition rules, JobId preemptor, Situation at) {
      Verdict verdict = Verdict.of(JobState.PREEMPTED, "preempted by job " + preemptor);
      boolean requeues =
          rules.preemption() == Partition.Preemption.REQUEUE
              && AfterAttempt.isRequeueable(at.spec(), at.config());
      Intent intent = requeues ? new Intent(Intent.Kind.REQUEUE, verdict) : Intent.NONE;
      return new Grace(verdict, intent, at.now(), at.now() + rules.graceTime().toNanos());
    }
  }

  /** The job runs. It has a grace once it has been preempted. */
  record Running(Restarts restarts, long since, TimeLimit limit, @Nullable Grace grace)
      implements JobStatus {
    @Override
    public JobState jobState() {
      return JobState.RUNNING;
    }

    @Override
    public Intent intent() {
      return grace == null ? Intent.NONE : grace.intent;
    }

    @Override
    public long deadline() {
      long next = Math.min(limit.warnAt(), limit.killAt());
      return grace == null ? next : Math.min(next, grace.until);
    }

    @Override
    public JobStatus unpreempted(Verdict cancellation) {
      return intent().isRequeue() ? withGrace(null) : this;
    }

    Running with(TimeLimit next) {
      return new Running(restarts, since, next, grace);
    }

    Running withGrace(@Nullable Grace next) {
      return new Running(restarts, since, limit, next);
    }
  }

  /** The job's verdict is fixed, unless it is requeued. */
  sealed interface Decided extends JobStatus {
    Verdict verdict();

    @Override
    default @Nullable String reason() {
      return verdict().state() == JobState.COMPLETED ? null : verdict().reason();
    }
  }

  /**
   * The job waits for each node's release, and then for the controller's epilog. Those waits have
   * deadlines of their own, on the nodes and in {@link ControllerHookRun}.
   *
   * @param ran whether the attempt got as far as RUNNING
   */
  record Completing(
      Restarts restarts,
      long since,
      Verdict verdict,
      Intent intent,
      Optional<ExitStatus> exitStatus,
      boolean ran)
      implements Decided {
    @Override
    public JobState jobState() {
      return JobState.COMPLETING;
    }

    @Override
    public JobStatus unpreempted(Verdict cancellation) {
      return intent.isRequeue() && verdict.state() == JobState.PREEMPTED
          ? new Completing(restarts, since, cancellation, intent, exitStatus, ran)
          : this;
    }
  }

  /** No task of an array waits as part of it. It is RUNNING, and at its end briefly COMPLETING. */
  record TasksStarted(Restarts restarts, long since, JobState jobState) implements JobStatus {}

  /** The job has ended. Only a task that was cancelled as part of its array has no end time. */
  record Ended(
      Restarts restarts,
      long since,
      Verdict verdict,
      Optional<ExitStatus> exitStatus,
      @Nullable Instant endTime)
      implements Decided {
    @Override
    public JobState jobState() {
      return verdict.state();
    }
  }
}
