package dev.muster.core.job;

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
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.core.event.History;
import dev.muster.core.journal.Durable;
import dev.muster.core.journal.Journal;
import dev.muster.core.loop.Deadline;
import dev.muster.core.loop.Milestone;
import dev.muster.core.loop.Text;
import dev.muster.core.loop.Timer;
import dev.muster.core.placement.Placement;
import dev.muster.core.step.StepMachine;
import dev.muster.core.step.StepRecord;
import dev.muster.core.stream.StreamRoute;
import dev.muster.core.stream.Streams;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One job's state machine, across all its attempts. */
public final class JobMachine implements Durable {
  private static final Duration FIRST_BACK_OFF = Duration.ofSeconds(1);
  private static final int MAX_BACK_OFF_DOUBLINGS = 7;

  /** What is to happen once the present attempt has been cleaned up, whatever its verdict. */
  enum Wish {
    NONE,
    REQUEUE,
    NO_MORE_ATTEMPTS
  }

  private final Jobs jobs;
  final JobId id;
  final JobSpec spec;
  final Instant submitTime;
  final History history;
  final @Nullable Lease lease;
  JobState state = JobState.PENDING;
  long stateSince;
  boolean held;
  int restarts;
  @Nullable String reason;
  @Nullable Attempt attempt;
  @Nullable Instant endTime;
  long backOffUntil;
  Milestone<JobInfo> started;
  Milestone<JobInfo> ended;
  private Timer backOff = Timer.NONE;
  Wish wish = Wish.NONE;
  Verdict cancellation = Verdict.CANCELLED;
  int faults;

  JobMachine(Jobs jobs, JobId id, JobSpec spec, Instant submitTime) {
    this.history = new History(jobs.journal, id.value());
    this.jobs = jobs;
    this.id = id;
    this.spec = spec;
    this.held = spec.held();
    this.submitTime = submitTime;
    this.stateSince = jobs.machine.now();
    this.started = new Milestone<>(jobs.machine);
    this.ended = new Milestone<>(jobs.machine);

    this.lease =
        spec.lease()
            .map(length -> new Lease(jobs.machine.loop(), length, this::cancel))
            .orElse(null);
  }

  @Override
  public void save(Journal journal) {
    if (jobs.byId.containsKey(id.value())) {
      JobFacts.save(this, jobs.machine, journal);
    }
  }

  public JobSpec spec() {
    return spec;
  }

  public void cancel() {
    cancel(Verdict.CANCELLED);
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

  public void hold() {
    require(JobState.PENDING, "held");
    if (!held) {
      held = true;
      stateSince = jobs.machine.now();
      note(null, "held");
      jobs.queue.remove(this);
    }
  }

  public void release() {
    require(JobState.PENDING, "released");
    if (held) {
      held = false;
      stateSince = jobs.machine.now();
      note(null, "released");
      enqueueIfReady();
    }
  }

  public void requeue() {
    if (spec.isAllocation() || spec.requeue().equals(Optional.of(false))) {
      String why =
          spec.isAllocation() ? "it is an allocation" : "it was submitted as not to be requeued";
      throw new SchedulerException(
          SchedulerException.Code.INVALID, "job " + id + " cannot be requeued: " + why);
    }
    if (state.isEnded()) {
      jobs.revive(this);
      started = new Milestone<>(jobs.machine);
      ended = new Milestone<>(jobs.machine);
      faults = 0;
      renewAnyLease();
      returnToQueue(Verdict.REQUEUED.reason());
    } else if (state != JobState.PENDING) {
      if (wish == Wish.NO_MORE_ATTEMPTS) {
        renewAnyLease();
      }
      wish = Wish.REQUEUE;
      jobs.journal.touch(this);
      requireNonNull(attempt).end(Verdict.REQUEUED);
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

  /** Whether the node is one of its latest attempt's. */
  public boolean isOn(String node) {
    return attempt != null && attempt.hosts.contains(node);
  }

  public Step startStep(StepSpec step) {
    require(JobState.RUNNING, "given a step");
    if (step.restarts().orElse(restarts) != restarts) {
      throw new SchedulerException(
          SchedulerException.Code.WRONG_STATE,
          "the step is for another attempt of job " + id + " than the one that is running");
    }
    return requireNonNull(attempt).steps.start(step);
  }

  public void signal(Signal signal) {
    if (state != JobState.COMPLETING) {
      require(JobState.RUNNING, "signalled");
    }
    note(null, "sent " + signal);
    requireNonNull(attempt).steps.signalAll(signal);
  }

  public void signal(StepId step, Signal signal) {
    liveStep(step)
        .orElseThrow(
            () ->
                new SchedulerException(
                    SchedulerException.Code.WRONG_STATE, "step " + step + " has ended"))
        .signal(signal);
    note(null, "sent " + signal + " to step " + step.name());
  }

  public void cancel(StepId step) {
    Optional<StepMachine> live = liveStep(step);
    if (step.isExtern()) {
      throw new SchedulerException(
          SchedulerException.Code.INVALID, "the extern step ends only with its job");
    } else if (live.isPresent() && step.isBatch()) {
      cancel();
    } else {
      live.ifPresent(running -> running.kill(StepState.CANCELLED, Verdict.CANCELLED.reason()));
    }
  }

  public StepRecord step(StepId step) {
    return Optional.ofNullable(attempt)
        .flatMap(latest -> latest.steps.find(step))
        .orElseThrow(
            () ->
                new SchedulerException(
                    SchedulerException.Code.NOT_FOUND,
                    "there is no step " + step + ", or it is forgotten"));
  }

  /** Finds a step's stream. That of a batch step may be asked for before the job has started. */
  public void claimStream(
      StepId step, boolean input, boolean again, CompletableFuture<Optional<StreamRoute>> route) {
    boolean notYet = state == JobState.PENDING || state == JobState.CONFIGURING;
    if (!step.isBatch() || !notYet || !(input ? Streams.ofInput(spec) : Streams.ofOutput(spec))) {
      step(step).claimStream(input, again, route);
      return;
    }
    started.onLoop(
        info -> {
          try {
            if (state.isEnded()) {
              route.complete(Optional.empty());
            } else {
              step(step).claimStream(input, again, route);
            }
          } catch (SchedulerException e) {
            route.completeExceptionally(e);
          }
        },
        route);
  }

  void submitted() {
    JobFacts.saveSpec(this, jobs.journal);
    record(jobs.events.job(id, JobState.PENDING, held ? "submitted, held" : "submitted"));
    renewAnyLease();
    enqueueIfReady();
  }

  /** Sets a stored job going. */
  void carryOn() {
    if (state == JobState.RUNNING || state.isEnded()) {
      started.reach(jobs.views.info(this));
    }
    if (state.isEnded()) {
      ended.reach(jobs.views.info(this));
      return;
    }
    renewAnyLease();
    if (attempt != null) {
      attempt.carryOn();
    } else if (backOffUntil != 0) {
      pauseUntil(backOffUntil);
    }
    enqueueIfReady();
  }

  void record(Event event) {
    history.add(event);
    jobs.journal.touch(this);
  }

  private void enqueueIfReady() {
    if (state == JobState.PENDING && !held && backOff == Timer.NONE) {
      jobs.queue.add(this);
    }
  }

  void start(Placement placement) {
    reason = null;
    attempt = Attempt.of(jobs, this, placement);
    attempt.begin();
  }

  /** The attempt's last node is released. */
  void attemptEnded(Verdict verdict) {
    boolean mayRetry =
        verdict.nodeFault()
            && !spec.isAllocation()
            && spec.requeue().orElse(jobs.machine.config().requeue());
    boolean wouldRetry = mayRetry && faults < jobs.machine.config().maxRequeues();
    if (wish == Wish.REQUEUE) {
      returnToQueue(Verdict.REQUEUED.reason());
    } else if (wish == Wish.NONE && wouldRetry) {
      pauseIfItKeepsFailing(++faults);
      returnToQueue("requeued: " + verdict.reason());
    } else if (wish == Wish.NO_MORE_ATTEMPTS && (verdict.equals(Verdict.REQUEUED) || wouldRetry)) {
      conclude(JobState.CANCELLED, cancellation.reason());
    } else {
      conclude(
          verdict.state(),
          verdict.reason() + (mayRetry ? " (after " + Text.count(faults, "requeue") + ")" : ""));
    }
  }

  void enter(JobState next, String cause) {
    checkState(
        state.successors().contains(next), "job %s cannot go from %s to %s", id, state, next);
    state = next;
    stateSince = jobs.machine.now();
    record(jobs.events.job(id, next, cause));
  }

  void note(@Nullable String node, String message) {
    record(jobs.events.jobNote(id, node, message));
  }

  void abort() {
    started.abort();
    ended.abort();
    if (attempt != null) {
      attempt.steps.abort();
    }
  }

  private void cancel(Verdict cause) {
    cancellation = wish == Wish.NO_MORE_ATTEMPTS ? cancellation : cause;
    wish = Wish.NO_MORE_ATTEMPTS;
    jobs.journal.touch(this);
    if (state == JobState.PENDING) {
      leaveQueue();
      conclude(JobState.CANCELLED, cause.reason());
    } else if (!state.isEnded()) {
      requireNonNull(attempt).end(cause);
    }
  }

  private void renewAnyLease() {
    if (lease != null) {
      lease.renew();
    }
  }

  private void pauseIfItKeepsFailing(int faultsSoFar) {
    if (faultsSoFar > 1) {
      long pause = FIRST_BACK_OFF.toNanos() << Math.min(faultsSoFar - 2, MAX_BACK_OFF_DOUBLINGS);
      pauseUntil(jobs.machine.now() + pause);
    }
  }

  private void pauseUntil(long moment) {
    backOffUntil = moment;
    backOff =
        Deadline.at(
            jobs.machine.loop(),
            moment,
            () -> {
              backOff = Timer.NONE;
              note(null, "its pause between attempts is over");
              enqueueIfReady();
            });
  }

  private void returnToQueue(String cause) {
    if (attempt != null) {
      JobFacts.erase(attempt, jobs.journal);
    }
    attempt = null;
    endTime = null;
    wish = Wish.NONE;
    reason = cause;
    restarts++;
    if (started.isReached()) {
      started = new Milestone<>(jobs.machine);
    }
    enter(JobState.PENDING, cause);
    enqueueIfReady();
  }

  private void leaveQueue() {
    backOff.cancel();
    backOff = Timer.NONE;
    backOffUntil = 0;
    held = false;
    jobs.queue.remove(this);
  }

  private void conclude(JobState verdict, String cause) {
    reason = verdict == JobState.COMPLETED ? null : cause;
    endTime =
        attempt != null ? attempt.stamp() : Comparators.max(submitTime, jobs.machine.loop().wall());
    if (lease != null) {
      lease.end();
    }
    enter(verdict, cause);
    JobInfo info = jobs.views.info(this);
    started.reach(info);
    ended.reach(info);
    jobs.bury(this);
  }

  private Optional<StepMachine> liveStep(StepId step) {
    step(step);
    return requireNonNull(attempt).steps.findLive(step);
  }

  private void require(JobState needed, String toBe) {
    if (state != needed) {
      throw new SchedulerException(
          SchedulerException.Code.WRONG_STATE,
          "job " + id + " is " + state + ", and must be " + needed + " to be " + toBe);
    }
  }
}
