package dev.muster.core.controller.job;

import static java.util.Objects.requireNonNull;

import dev.muster.api.JobId;
import dev.muster.api.JobState;
import dev.muster.api.Partition;
import dev.muster.api.Signal;
import dev.muster.api.TimeWarning;
import dev.muster.core.controller.node.Share;
import dev.muster.core.controller.queue.Booking;
import dev.muster.core.controller.queue.Timeline;
import dev.muster.core.controller.step.Delivery;
import dev.muster.core.shared.loop.Deadline;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Moments;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How long an attempt may keep its nodes: its time limit, the warning of that, and preemption. */
final class Tenure implements Booking.Holder {
  private final JobMachine job;
  private final Attempt attempt;
  private final Machine machine;
  private final Timeline timeline;
  private final List<Timer> timers = new ArrayList<>(1);
  private @Nullable Booking booking;

  /** 0 until it runs, and if it has no limit. */
  long limitAt;

  /** The same without the grace after a restart, which is no extra time for steps. */
  long dueAt;

  /** How much of the time until {@link #limitAt} lies beyond its time limit, in nanoseconds. */
  private long overtime;

  private boolean endsWithReservation;
  private boolean warned;
  private boolean ran;

  /** Fixed when it is told to make room, whatever then ends it. */
  @Nullable Verdict preemption;

  long graceBegan;
  long graceEnds;

  Tenure(JobMachine job, Attempt attempt) {
    this.job = job;
    this.attempt = attempt;
    this.machine = job.jobs.machine;
    this.timeline = job.jobs.queue.timeline();
  }

  @Override
  public JobOutline outline() {
    return attempt.outline();
  }

  @Override
  public List<Share> shares() {
    return attempt.shares();
  }

  @Override
  public long runningSince() {
    return job.state == JobState.RUNNING ? job.stateSince : machine.now();
  }

  @Override
  public void preempt(Partition rules, JobId by) {
    preemption = Verdict.of(JobState.PREEMPTED, "preempted by job " + by);
    if (rules.preemption() == Partition.Preemption.REQUEUE
        && job.isRequeueable()
        && job.wish == JobMachine.Wish.NONE) {
      job.wish = JobMachine.Wish.REQUEUE;
    }
    if (rules.graceTime().isZero() || job.state != JobState.RUNNING) {
      attempt.end(preemption);
      return;
    }
    graceBegan = machine.now();
    graceEnds = graceBegan + rules.graceTime().toNanos();
    job.note(
        null, preemption.reason() + ", with a grace time of " + Text.duration(rules.graceTime()));
    String cause = "sent since its job was " + preemption.reason();
    attempt.steps.signalEach(step -> !step.isExtern(), new Delivery(Signal.CONT, false, cause, ""));
    attempt.steps.signalEach(
        step -> !step.isExtern(),
        new Delivery(Signal.TERM, false, cause, attempt.announcement(preemption)));
    awaitGrace(preemption);
  }

  /** It has its nodes. */
  void begin() {
    booking = timeline.book(this, job, limitAt != 0 ? limitAt - overtime : latestEnd(0));
  }

  void run() {
    ran = true;
    long allowed = job.jobs.queue.rules().overTimeLimit(outline().spec()).toNanos();
    limitAt = latestEnd(allowed);
    overtime = limitAt - latestEnd(0);
    dueAt = limitAt;
    endsWithReservation =
        limitAt != 0
            && job.spec
                .timeLimit()
                .map(limit -> machine.now() + limit.toNanos() + allowed > limitAt)
                .orElse(true);
    setTimers();
  }

  void carryOn() {
    begin();
    if (attempt.verdict != null) {
      ending();
      return;
    }
    setTimers();
    if (preemption != null) {
      awaitGrace(preemption);
    }
  }

  void timedOut() {
    attempt.end(
        Verdict.of(
            JobState.TIMEOUT,
            endsWithReservation
                ? "its reservation "
                    + Text.line(job.spec.reservation().orElseThrow())
                    + " has ended"
                : "it reached its time limit of "
                    + Text.duration(job.spec.timeLimit().orElseThrow())
                    + (overtime == 0
                        ? ""
                        : ", and ran " + Text.duration(Duration.ofNanos(overtime)) + " over it")));
  }

  /** Its verdict is fixed. */
  void ending() {
    timers.forEach(Timer::cancel);
    timeline.leaves(requireNonNull(booking), machine.now());
  }

  /** Its last node is released. */
  void released(Verdict verdict) {
    if (ran && !verdict.nodeFault() && preemption == null) {
      job.association()
          .ran(
              outline().footprint().cpusInAll(),
              job.spec.timeLimit(),
              Duration.between(attempt.startTime, attempt.stamp()));
    }
    timeline.close(requireNonNull(booking));
    booking = null;
  }

  void write(WireWriter out) {
    Moments.putOptional(
        out.putBoolean(endsWithReservation).putBoolean(warned).putBoolean(ran), machine, dueAt);
    Moments.putOptional(out, machine, graceBegan);
    Moments.putOptional(out, machine, graceEnds);
    Verdict.CODEC.optional().write(Optional.ofNullable(preemption), out);
    out.putLong(overtime);
  }

  void read(WireReader in) {
    endsWithReservation = in.getBoolean();
    warned = in.getBoolean();
    ran = in.getBoolean();
    dueAt = Moments.getOptional(in, machine);
    limitAt = dueAt == 0 ? 0 : Moments.withGrace(dueAt, machine);
    graceBegan = Math.min(machine.now(), Moments.getOptional(in, machine));
    graceEnds = Moments.getOptionalDeadline(in, machine);
    preemption = Verdict.CODEC.optional().read(in).orElse(null);
    overtime = in.hasMore() ? in.getLong() : 0;
  }

  /** If it began to run now; 0 for never. Its reservation may have ended since it got its nodes. */
  private long latestEnd(long extra) {
    long end =
        job.spec
            .timeLimit()
            .map(limit -> machine.now() + limit.toNanos() + extra)
            .orElse(Long.MAX_VALUE);
    if (job.spec.reservation().isPresent()) {
      end =
          Math.min(
              end,
              job.jobs
                  .queue
                  .reservations()
                  .endOf(job.spec.reservation().get())
                  .orElse(machine.now()));
    }
    return end == Long.MAX_VALUE ? 0 : end;
  }

  private void setTimers() {
    if (limitAt != 0) {
      timeline.move(requireNonNull(booking), limitAt - overtime);
      job.spec
          .warning()
          .filter(warning -> !warned)
          .ifPresent(
              warning -> at(limitAt - overtime - warning.before().toNanos(), () -> warn(warning)));
      at(limitAt, this::timedOut);
    }
  }

  private void warn(TimeWarning warning) {
    warned = true;
    job.note(null, "sent " + warning.signal() + ", since its time is nearly up");
    attempt.steps.signalEach(
        step -> warning.forBatchStep() ? step.isBatch() : step.number().isPresent(),
        new Delivery(
            warning.signal(), warning.forBatchStep(), "sent since its time was nearly up", ""));
  }

  private void awaitGrace(Verdict verdict) {
    timeline.leaves(requireNonNull(booking), graceEnds);
    at(graceEnds, () -> attempt.end(verdict));
  }

  private void at(long moment, Runnable action) {
    timers.add(Deadline.at(machine.loop(), Math.max(moment, machine.now()), action));
  }
}
