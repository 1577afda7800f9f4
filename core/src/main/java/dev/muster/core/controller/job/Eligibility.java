package dev.muster.core.controller.job;

import dev.muster.api.JobState;
import dev.muster.api.Wait;
import dev.muster.core.controller.queue.Obstacle;
import dev.muster.core.shared.loop.Deadline;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.Moments;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Keeps a pending job out of the queue while it is held, pausing, dependent or not yet due. */
final class Eligibility {
  private static final Duration FIRST_BACK_OFF = Duration.ofSeconds(1);
  private static final int MAX_BACK_OFF_DOUBLINGS = 7;

  /** A begin time goes by the wall clock, which may be set forward. */
  private static final Duration CLOCK_CHECK = Duration.ofMinutes(5);

  private final JobMachine job;
  private Timer alarm = Timer.NONE;

  /** Whether anything but the queue has kept it waiting since it was last eligible. */
  private boolean keptOut;

  /** An administrator's stays when the job ends, and then counts again after a requeue. */
  @Nullable Hold hold;

  long backOffUntil;

  /** Until then it waits for its begin time, even if the wall clock has been set past that. */
  private long nextClockCheck = Long.MIN_VALUE;

  /** Null if it has no dependency, or has started. */
  @Nullable Conditions conditions;

  Eligibility(JobMachine job) {
    this.job = job;
  }

  /** The job has become pending. */
  void begin() {

    if (conditions != null) {
      conditions.watch();
    }
    review();
  }

  boolean isHeld() {
    return hold != null && job.state == JobState.PENDING;
  }

  boolean isHeldByAdministrator() {
    return hold != null && hold.ofAdministrator();
  }

  /** An administrator's hold takes the place of the owner's, and never the other way round. */
  void hold(Hold next) {
    if (hold == null || (next.ofAdministrator() && !hold.ofAdministrator())) {
      change(next, next.reason());
    }
  }

  void release(Requester by) {
    if (hold != null) {
      change(null, by.asked("released"));
    }
  }

  private void change(@Nullable Hold next, String cause) {
    hold = next;
    job.stateSince = now();
    job.note(null, cause);
    review();
  }

  void pauseIfItKeepsFailing(int faultsSoFar) {
    if (faultsSoFar > 1) {
      backOffUntil =
          now() + (FIRST_BACK_OFF.toNanos() << Math.min(faultsSoFar - 2, MAX_BACK_OFF_DOUBLINGS));
    }
  }

  /** Keeps a program that has itself requeued at once from doing so thousands of times a second. */
  void pauseBriefly() {
    backOffUntil = now() + FIRST_BACK_OFF.toNanos();
  }

  /** Puts the job into the queue, takes it out or cancels it, as things now stand. */
  void review() {
    nextClockCheck = Long.MIN_VALUE;
    alarm.cancel();
    alarm = Timer.NONE;
    if (job.state != JobState.PENDING) {
      job.jobs.queue.remove(job);
      return;
    }
    Optional<String> never = whyNever();
    if (never.isPresent() && job.wish != JobMachine.Wish.NO_MORE_ATTEMPTS) {
      Verdict cause = Verdict.of(JobState.CANCELLED, never.get());
      if (job.tasks != null) {
        job.tasks.cancel(cause, JobState.PENDING::equals);
      } else {
        job.cancel(cause);
      }
      return;
    }
    Optional<Obstacle> obstacle = obstacle();
    if (obstacle.isPresent()) {
      keptOut = true;
      job.jobs.queue.remove(job);
      if (obstacle.get().until() != 0) {
        long until = obstacle.get().until();
        if (obstacle.get().kind() == Wait.Kind.BEGIN_TIME) {
          until = Math.min(until, now() + CLOCK_CHECK.toNanos());
          nextClockCheck = until;
        }
        alarm = Deadline.at(job.jobs.machine.loop(), until, this::review);
      }
      return;
    }
    if (keptOut && job.stateSince != now()) {
      job.stateSince = now();
      job.note(null, backOffUntil != 0 ? "its pause between attempts is over" : "it may start");
    }
    keptOut = false;
    backOffUntil = 0;
    job.jobs.queue.add(job);
  }

  Optional<Obstacle> obstacle() {
    if (hold != null) {
      return Optional.of(
          new Obstacle(
              Wait.Kind.HELD,
              hold.reason(),
              hold.ofAdministrator()
                  ? "it can start once an administrator releases it"
                  : "it can start once it is released",
              0));
    } else if (backOffUntil > now()) {
      return Optional.of(
          new Obstacle(
              Wait.Kind.BACK_OFF, "it keeps failing", "it will be queued again", backOffUntil));
    }
    Optional<Obstacle> dependency = conditions == null ? Optional.empty() : conditions.obstacle();
    if (dependency.isPresent()) {
      return dependency;
    }
    Optional<Instant> begin = job.spec.beginTime();
    long moment =
        begin.isEmpty()
            ? 0
            : Math.max(nextClockCheck, Moments.of(begin.get(), job.jobs.machine.loop()));
    if (begin.isPresent() && moment > now()) {
      return Optional.of(
          new Obstacle(
              Wait.Kind.BEGIN_TIME,
              "not before " + begin.get().truncatedTo(ChronoUnit.SECONDS),
              "it will be queued",
              moment));
    }
    return job.tasks == null || job.tasks.hasStartable()
        ? Optional.empty()
        : Optional.of(job.tasks.correspondence());
  }

  Optional<String> whyNever() {
    Optional<String> reservation = job.spec.reservation();
    if (reservation.isPresent()
        && job.jobs.queue.reservations().endOf(reservation.get()).isEmpty()) {
      return Optional.of("its reservation " + Text.line(reservation.get()) + " has ended");
    }
    return conditions == null ? Optional.empty() : conditions.whyNever();
  }

  void started() {
    ended();
    hold = null;
    conditions = null;
  }

  void ended() {

    alarm.cancel();
    alarm = Timer.NONE;
    backOffUntil = 0;
    hold = isHeldByAdministrator() ? hold : null;
    keptOut = false;
    if (conditions != null) {
      conditions.unwatch();
    }
    job.jobs.queue.remove(job);
  }

  private long now() {
    return job.jobs.machine.now();
  }
}
