package dev.muster.core.controller.job;

import com.google.common.math.LongMath;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Retry;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.state.State;
import java.time.Duration;

/**
 * The moments that bound a running job. Each is {@link State#NO_DEADLINE} if there is none.
 *
 * @param dueAt when its time is up
 * @param killAt the same, or later if agents need time to reconnect after a restart
 * @param overtime the nanoseconds before those that lie beyond its time limit
 * @param warnAt when it gets the warning signal that it has asked for and not had yet
 */
record TimeLimit(long dueAt, long killAt, long overtime, long warnAt, boolean endsWithReservation) {
  static final long NEVER = State.NO_DEADLINE;
  static final TimeLimit NONE = new TimeLimit(NEVER, NEVER, 0, NEVER, false);

  /** For a job that runs from a moment on, and may overrun its limit but not its reservation. */
  static TimeLimit of(JobSpec spec, Duration overrun, long reservationEnd, long start) {
    Duration length = spec.timeLimit().orElse(null);
    long limit = length == null ? NEVER : start + length.toNanos();
    long latest = LongMath.saturatedAdd(limit, overrun.toNanos());
    long due = Math.min(latest, reservationEnd);
    return due == NEVER
        ? NONE
        : new TimeLimit(due, due, due - Math.min(limit, due), NEVER, latest > due).warning(spec);
  }

  /** The same with the spec's warning, if it has one, still to be sent. */
  TimeLimit warning(JobSpec spec) {
    return spec.warning().map(signal -> warnAt(end() - signal.before().toNanos())).orElse(this);
  }

  /** A warning that was sent under the old limit is sent again only if its time lies ahead. */
  TimeLimit inPlaceOf(TimeLimit old, long now) {
    return old.exists() && old.warnAt == NEVER && warnAt <= now ? warnAt(NEVER) : this;
  }

  /** The end of the job's reservation, as far as that bounds it. */
  long reservationEnd() {
    return endsWithReservation ? dueAt : NEVER;
  }

  TimeLimit killAt(long moment) {
    return new TimeLimit(dueAt, moment, overtime, warnAt, endsWithReservation);
  }

  TimeLimit warnAt(long moment) {
    return new TimeLimit(dueAt, killAt, overtime, moment, endsWithReservation);
  }

  boolean exists() {
    return dueAt != NEVER;
  }

  /** The end that plans count on. */
  long end() {
    return killAt - overtime;
  }

  Verdict verdict(JobSpec spec) {
    if (endsWithReservation) {
      return Verdict.of(JobState.TIMEOUT, Eligibility.reservationEnded(spec));
    }
    String limit = "it reached its time limit of " + Text.duration(spec.timeLimit().orElseThrow());
    String over = ", and ran " + Text.duration(Duration.ofNanos(overtime)) + " over it";
    return timeout(overtime == 0 ? limit : limit + over, spec);
  }

  static Verdict timeout(String reason, JobSpec spec) {
    return Verdict.of(JobState.TIMEOUT, reason)
        .retryableIf(spec.retry().filter(Retry::coversTimeout).isPresent());
  }
}
