package dev.muster.core.controller.job;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Comparators;
import dev.muster.api.Event;
import dev.muster.api.ExitStatus;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.SchedulerException;
import dev.muster.api.SchedulingConfig;
import dev.muster.core.controller.count.Census;
import dev.muster.core.controller.count.MemoryBudget;
import dev.muster.core.controller.count.Weights;
import dev.muster.core.controller.history.History;
import dev.muster.core.controller.placement.Placement;
import dev.muster.core.controller.queue.Applicant;
import dev.muster.core.controller.queue.Association;
import dev.muster.core.controller.queue.Throttle;
import dev.muster.core.shared.journal.Durable;
import dev.muster.core.shared.journal.Encoding;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Milestone;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.wire.WireWriter;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One job's state machine, across all its attempts. An array has tasks in place of attempts. */
public final class JobMachine extends Applicant implements Durable, Encoding {
  /** What is to happen once the present attempt has been cleaned up, whatever its verdict. */
  enum Wish {
    NONE,
    REQUEUE,
    NO_MORE_ATTEMPTS
  }

  final Jobs jobs;
  final JobId id;
  final JobSpec spec;
  final Instant submitTime;

  final Eligibility eligibility = new Eligibility(this);
  final @Nullable Lease lease;

  /** Its tasks, if it is an array. */
  final @Nullable ArrayTasks tasks;

  /** Its array's, if it is a task. */
  final @Nullable ArrayTasks siblings;

  JobState state = JobState.PENDING;
  long stateSince;
  int restarts;
  @Nullable String reason;
  @Nullable Attempt attempt;
  @Nullable Instant endTime;
  Milestone<JobInfo> started;
  Milestone<JobInfo> ended;
  Wish wish = Wish.NONE;

  /** The cancellation or the request to requeue that the wish comes from. */
  Verdict wishCause = Verdict.CANCELLED;

  int faults;

  /** Null while its submission is its only event: see {@link JobHistory}. */
  @Nullable History history;

  /** Of that event; 0 for an array's task. */
  long submissionCursor;

  /** The bytes of its spec that it does not share with other jobs. */
  int specWeight;

  /** The bytes that {@link JobWeights} has charged for it. */
  long charged;

  /** Null while the controller does not remember it. */
  MemoryBudget.@Nullable Use chargedFor;

  private final long turn;

  /** Set until it has ended. */
  private @Nullable Association association;

  JobMachine(Jobs jobs, JobId id, JobSpec spec, Instant submitTime, @Nullable ArrayTasks siblings) {

    this.jobs = jobs;
    this.id = id;
    this.spec = spec;
    this.submitTime = submitTime;
    this.siblings = siblings;
    this.stateSince = jobs.machine.now();
    this.started = new Milestone<>(jobs.machine);
    this.ended = new Milestone<>(jobs.machine);
    this.lease =
        spec.lease().map(length -> new Lease(jobs.machine, length, this::cancel)).orElse(null);
    this.tasks =
        siblings == null
            ? spec.array().map(indexes -> new ArrayTasks(this, indexes)).orElse(null)
            : null;
    this.turn = tasks == null ? 2 * id.value() : 2 * tasks.lastId().value() + 1;
  }

  @Override
  public void save(Journal journal) {
    if (jobs.remembers(this)) {
      JobFacts.save(this, journal);
    }
  }

  @Override
  public byte[] toBytes() {
    return WireWriter.bytesOf(out -> JobFacts.write(this, jobs.machine, out));
  }

  @Override
  public JobId id() {
    return id;
  }

  @Override
  public JobSpec spec() {
    return spec;
  }

  /** Whether the node is one of its latest attempt's. */
  public boolean isOn(String node) {
    return attempt != null && attempt.hosts.contains(node);
  }

  public StepRequests steps() {
    return new StepRequests(this);
  }

  public void cancel(Requester by) {
    cancel(Verdict.cancelledBy(by));
  }

  public void renew() {
    if (lease == null) {
      throw new SchedulerException(SchedulerException.Code.INVALID, "job " + id + " has no lease");
    }
    if (state.isEnded()
        || wish == Wish.NO_MORE_ATTEMPTS
        || (state == JobState.COMPLETING && spec.isAllocation())) {
      throw new SchedulerException(
          SchedulerException.Code.WRONG_STATE, "the lease is over. " + jobs.views.info(this));
    }
    lease.renew();
  }

  public void hold(Requester by) {
    pendingParts("held").forEach(part -> part.eligibility.hold(Hold.by(by)));
  }

  /** The host's admission has asked for the hold that its spec has. */
  public void holdOnAdmission() {
    if (state == JobState.PENDING) {
      eligibility.hold(Hold.OF_ADMISSION);
    }
  }

  public void release(Requester by) {
    List<JobMachine> parts = pendingParts("released");
    for (JobMachine part : parts) {
      if (!by.isAdministrator() && part.eligibility.isHeldByAdministrator()) {
        throw new SchedulerException(
            SchedulerException.Code.FORBIDDEN,
            "only an administrator may release job "
                + part.id
                + ", which was "
                + requireNonNull(part.eligibility.hold).reason());
      }
    }
    parts.forEach(part -> part.eligibility.release(by));
  }

  /** What a hold is about: the job, or an array and its pending tasks. */
  private List<JobMachine> pendingParts(String toBe) {
    List<JobMachine> parts =
        new ArrayList<>(tasks == null ? List.of() : tasks.inState(JobState.PENDING::equals));
    if (parts.isEmpty() || state == JobState.PENDING) {
      require(JobState.PENDING, toBe);
      parts.add(this);
    }
    return parts;
  }

  public void requeue(Requester by) {
    Optional<String> refusal = whyNotRequeued();
    if (refusal.isPresent()) {
      throw new SchedulerException(
          SchedulerException.Code.INVALID, "job " + id + " cannot be requeued: " + refusal.get());
    }
    if (tasks != null) {
      tasks.inState(any -> true).stream()
          .filter(task -> task.whyNotRequeued().isEmpty())
          .forEach(task -> task.requeue(by));
    } else if (state.isEnded()) {
      jobs.checkRoom();
      jobs.queue.accounting().of(spec).checkRoomFor(1);
      jobs.memory.checkRoomForJob(Weights.JOB + (long) specWeight);
      if (by.isAdministrator()) {
        eligibility.hold = null;
      }
      revive(by.asked("requeued"));
    } else if (state != JobState.PENDING) {
      if (wish == Wish.NO_MORE_ATTEMPTS) {
        renewAnyLease();
      }
      wish = Wish.REQUEUE;
      wishCause = Verdict.requeuedBy(by);
      changed();
      requireNonNull(attempt).end(wishCause);
    }
  }

  public void finish(ExitStatus status) {
    if (!spec.isAllocation()) {
      throw new SchedulerException(
          SchedulerException.Code.INVALID, "job " + id + " is not an allocation");
    }
    if (state == JobState.PENDING) {
      require(JobState.RUNNING, "finished");
    } else if (!state.isEnded()) {
      requireNonNull(attempt).finish(status);
    }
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
    return stateSince;
  }

  @Override
  protected boolean wasDeferred() {
    return jobs.machine.loop().wallAt(stateSince).isAfter(submitTime.plusSeconds(1));
  }

  @Override
  protected int count() {
    return tasks == null ? 1 : tasks.waiting();
  }

  @Override
  protected @Nullable Throttle throttle() {
    ArrayTasks array = tasks != null ? tasks : siblings;
    return array == null ? null : array.throttle;
  }

  @Override
  protected void start(Placement placement, String partition) {
    if (tasks != null) {
      tasks.startNext(task -> task.start(placement, partition));
      return;
    }
    eligibility.started();
    reason = null;
    attempt = Attempt.of(jobs, this, placement, partition);
    attempt.begin();
  }

  void submitted() {
    activate();
    JobHistory.submitted(this);
    changed();
  }

  /** It has just been split off its array. */
  void begin(String cause) {
    activate();
    record(jobs.events.job(id, spec, JobState.PENDING, cause));
  }

  /** Sets a stored job going, apart from its place in the queue. */
  void carryOn() {
    if (!state.isEnded()) {
      activate();
    }
    if (state == JobState.RUNNING || state.isEnded()) {
      started.reach(jobs.views.info(this));
    }
    if (state.isEnded()) {
      ended.reach(jobs.views.info(this));
    } else if (attempt != null) {
      attempt.carryOn();
    }
  }

  void revive(String cause) {
    jobs.unbury(this);
    started = new Milestone<>(jobs.machine);
    ended = new Milestone<>(jobs.machine);
    faults = 0;
    activate();
    if (siblings != null) {
      siblings.revived(this, cause);
    }
    returnToQueue(cause);
  }

  void cancel(Verdict cause) {
    if (state.isEnded()) {
      return;
    }
    if (wish == Wish.REQUEUE && attempt != null) {
      attempt.forgetPreemption(cause);
    }
    wishCause = wish == Wish.NO_MORE_ATTEMPTS ? wishCause : cause;
    wish = Wish.NO_MORE_ATTEMPTS;
    changed();
    if (tasks != null) {
      tasks.cancel(cause, other -> !other.isEnded());
    } else if (state == JobState.PENDING) {
      conclude(JobState.CANCELLED, cause.reason());
    } else {
      requireNonNull(attempt).end(cause);
    }
  }

  /** Whether it may run again without being asked to. */
  boolean isRequeueable() {
    return !spec.isAllocation() && spec.requeue().orElse(jobs.machine.config().requeue());
  }

  /** Whether another attempt follows the present one, unless the job is cancelled first. */
  boolean isToBeRequeued() {
    Verdict verdict = attempt == null ? null : attempt.verdict;
    return wish == Wish.REQUEUE || (wish == Wish.NONE && verdict != null && wouldRetry(verdict));
  }

  private boolean wouldRetry(Verdict verdict) {
    return verdict.nodeFault() && isRequeueable() && faults < jobs.machine.config().maxRequeues();
  }

  /** The attempt's last node is released. */
  void attemptEnded(Verdict verdict) {
    boolean mayRetry = verdict.nodeFault() && isRequeueable();
    boolean wouldRetry = wouldRetry(verdict);
    if (wish == Wish.REQUEUE) {
      returnToQueue(
          verdict.state() == JobState.PREEMPTED
              ? "requeued: " + verdict.reason()
              : (wishCause.isRequeue() ? wishCause : Verdict.REQUEUED).reason());
    } else if (wish == Wish.NONE && exitAsksForRequeue(verdict)) {
      requeueForExit(exitStatus().orElseThrow().code());
    } else if (wish == Wish.NONE && wouldRetry) {
      eligibility.pauseIfItKeepsFailing(++faults);
      returnToQueue("requeued: " + verdict.reason());
    } else if (wish == Wish.NO_MORE_ATTEMPTS && (verdict.isRequeue() || wouldRetry)) {
      conclude(JobState.CANCELLED, wishCause.reason());
    } else {
      conclude(
          verdict.state(),
          verdict.reason() + (mayRetry ? " (after " + Text.count(faults, "requeue") + ")" : ""));
    }
  }

  /** Only a program that ended by itself can ask. */
  private boolean exitAsksForRequeue(Verdict verdict) {
    SchedulingConfig config = jobs.machine.config().scheduling();
    ExitStatus status = exitStatus().orElse(null);
    return status != null
        && (config.requeueExitCodes().contains(status.code())
            || config.requeueHoldExitCodes().contains(status.code()))
        && status.signal().isEmpty()
        && !verdict.nodeFault()
        && (verdict.state() == JobState.FAILED || verdict.state() == JobState.COMPLETED)
        && !spec.isAllocation()
        && spec.requeue().orElse(true);
  }

  private void requeueForExit(int code) {
    eligibility.pauseBriefly();
    returnToQueue("requeued: it exited with code " + code);
    if (jobs.machine.config().scheduling().requeueHoldExitCodes().contains(code)) {
      eligibility.hold(Hold.afterExit(code));
    }
  }

  void enter(JobState next, String cause) {
    checkState(
        state.successors().contains(next), "job %s cannot go from %s to %s", id, state, next);
    if (tasks == null) {
      countMove(next);
    }
    state = next;
    stateSince = jobs.machine.now();
    record(jobs.events.job(id, spec, next, cause));
  }

  /** It is RUNNING, with whatever it starts by itself. */
  void announceStart() {
    started.reach(jobs.views.info(this));
    jobs.dependents.changed(id, id);
    jobs.dependents.stoppedWaiting(this);
  }

  void conclude(JobState verdict, String cause) {
    eligibility.ended();
    reason = verdict == JobState.COMPLETED ? null : cause;
    endTime =
        attempt != null ? attempt.stamp() : Comparators.max(submitTime, jobs.machine.loop().wall());
    if (lease != null) {
      lease.end();
    }
    association().addUnfinished(-count());
    association = null;
    enter(verdict, cause);
    JobInfo info = jobs.views.info(this);
    boolean neverRan = !started.isReached();
    started.reach(info);
    ended.reach(info);
    jobs.bury(this);
    if (siblings != null) {
      siblings.ended(this);
    }
    jobs.dependents.changed(id, id);
    if (neverRan) {
      jobs.dependents.stoppedWaiting(this);
    }
  }

  Optional<ExitStatus> exitStatus() {
    return tasks != null
        ? tasks.exitStatus()
        : attempt == null ? Optional.empty() : attempt.exitStatus;
  }

  void require(JobState needed, String toBe) {
    if (state != needed) {
      throw new SchedulerException(
          SchedulerException.Code.WRONG_STATE,
          "job " + id + " is " + state + ", and must be " + needed + " to be " + toBe);
    }
  }

  void note(@Nullable String node, String message) {
    record(jobs.events.jobNote(id, spec, node, message));
  }

  void record(Event event) {
    JobHistory.of(this).add(event);
    changed();
  }

  /** Whether it is a plain job that has no nodes, and so changes seldom. */
  boolean onlyQueues() {
    return state == JobState.PENDING
        && tasks == null
        && lease == null
        && eligibility.conditions == null;
  }

  void changed() {
    jobs.journal.touch(this);
    jobs.weights.update(this);
  }

  void abort() {
    started.abort();
    ended.abort();
    if (attempt != null) {
      attempt.abort();
    }
  }

  private void countMove(JobState next) {
    Census census = jobs.events.census();
    long stayed = jobs.machine.now() - stateSince;
    if (state.isEnded()) {
      census.jobs.add(next, 1);
      return;
    }
    census.jobs.move(state, next, stayed);
    if (state == JobState.PENDING && !next.isEnded()) {
      census.queueWait.add(stayed);
    }
  }

  private void activate() {
    association = jobs.queue.accounting().of(spec);
    association.addUnfinished(count());
    if (tasks == null && !state.isEnded()) {
      jobs.events.census().jobs.add(state, 1);
    }
    renewAnyLease();
  }

  private Optional<String> whyNotRequeued() {
    if (spec.isAllocation()) {
      return Optional.of("it is an allocation");
    } else if (spec.requeue().equals(Optional.of(false))) {
      return Optional.of("it was submitted as not to be requeued");
    } else if (!jobs.remembers(this)
        || (tasks != null && state.isEnded() && tasks.inState(any -> true).isEmpty())) {
      return Optional.of("no record of its " + (tasks == null ? "own was made" : "tasks is left"));
    }
    return state.isEnded() && tasks == null ? eligibility.whyNever() : Optional.empty();
  }

  void renewAnyLease() {
    if (lease != null) {
      lease.renew();
    }
  }

  private void returnToQueue(String cause) {
    if (attempt != null) {
      JobFacts.erase(attempt, jobs.journal);
    }
    attempt = null;
    endTime = null;
    wish = Wish.NONE;
    if (siblings != null && siblings.array.eligibility.isHeldByAdministrator()) {
      eligibility.hold = siblings.array.eligibility.hold;
    }
    reason = cause;
    restarts++;
    if (started.isReached()) {
      started = new Milestone<>(jobs.machine);
    }
    enter(JobState.PENDING, cause);
    eligibility.begin();
  }
}
