package dev.muster.core.agent.work;

import dev.muster.core.agent.uplink.NoticeQueue;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Pulse;
import java.util.HashSet;
import java.util.Set;
import java.util.function.LongPredicate;

/**
 * The attempts whose orders this node refuses.
 *
 * <p>An attempt is revoked if it was terminated here, or if the last pulse knew of it and did not
 * list it as live. So a terminated attempt need be remembered only until the next pulse.
 */
final class RevokedAttempts {
  /** So many remembered attempts are worth an early heartbeat. */
  private static final int TERMINATED_PER_PULSE = 4096;

  private final NoticeQueue notices;
  private final Runnable requestPulse;
  private final AttemptSet terminated = new AttemptSet();
  private Set<Long> live = Set.of();
  private long horizon;
  private int terminatedSincePulse;

  RevokedAttempts(NoticeQueue notices, Runnable requestPulse) {
    this.notices = notices;
    this.requestPulse = requestPulse;
  }

  /** The controller may still take an attempt for live whose end an earlier agent has reported. */
  void restore() {
    for (Notice notice : notices.pending()) {
      if (notice instanceof Notice.Released || Notice.finishOf(notice) != null) {
        terminated.add(((Notice.OfAttempt) notice).attempt());
      }
    }
  }

  /** Returns false if the attempt was terminated already. */
  boolean add(long attempt) {
    boolean first = terminated.add(attempt);
    if (first && ++terminatedSincePulse == TERMINATED_PER_PULSE) {
      requestPulse.run();
    }
    return first;
  }

  boolean contains(long attempt) {
    return terminated.contains(attempt) || isUnlisted(attempt);
  }

  /** Whether the last pulse knew of the attempt, and did not list it as live. */
  boolean isUnlisted(long attempt) {
    return attempt < horizon && !live.contains(attempt);
  }

  /** Whether this node has stopped the job for its time, and the controller has yet to hear it. */
  boolean hasTimedOut(long attempt) {
    return notices.pending().stream()
        .anyMatch(
            notice ->
                notice instanceof Notice.StepTrouble it
                    && it.attempt() == attempt
                    && it.trouble() == Notice.Trouble.JOB_TIMEOUT);
  }

  void follow(Pulse pulse) {
    horizon = pulse.horizon();
    live = new HashSet<>(pulse.live());
    terminatedSincePulse = 0;
  }

  /** Forgets the terminated attempts that the last pulse revokes, but for those still in use. */
  void forgetUnlisted(LongPredicate inUse) {
    terminated.removeIf(attempt -> isUnlisted(attempt) && !inUse.test(attempt));
  }
}
