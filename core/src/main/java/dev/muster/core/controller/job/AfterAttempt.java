package dev.muster.core.controller.job;

import dev.muster.api.ClusterConfig;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.core.controller.job.JobStatus.Completing;
import dev.muster.core.shared.loop.Text;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** What follows once an attempt has been cleaned up: another one, or the job's end. */
sealed interface AfterAttempt {
  /** It also keeps a program that has itself requeued from doing so thousands of times a second. */
  Duration FIRST_BACK_OFF = Duration.ofSeconds(1);

  int MAX_BACK_OFF_DOUBLINGS = 7;

  /** The job is pending again, with this count of faults, and is held unless that is null. */
  record Requeue(String reason, int faults, Duration backOff, @Nullable Hold hold)
      implements AfterAttempt {}

  record End(Verdict verdict) implements AfterAttempt {}

  static AfterAttempt of(Completing attempt, JobSpec spec, ClusterConfig config) {
    Verdict verdict = attempt.verdict();
    Intent intent = attempt.intent();
    int faults = attempt.restarts().faults();
    if (intent.isRequeue()) {
      String reason =
          verdict.state() == JobState.PREEMPTED
              ? "requeued: " + verdict.reason()
              : (intent.cause().isRequeue() ? intent.cause() : Verdict.REQUEUED).reason();
      return new Requeue(reason, faults, Duration.ZERO, null);
    }
    boolean mayRetry = verdict.nodeFault() && isRequeueable(spec, config);
    boolean wouldRetry = mayRetry && faults < config.maxRequeues();
    if (intent.isCancel() && (wouldRetry || verdict.isRequeue())) {
      return new End(intent.cause());
    }
    if (wouldRetry) {
      return new Requeue("requeued: " + verdict.reason(), faults + 1, backOff(faults), null);
    }
    if (mayRetry) {
      String after = " (after " + Text.count(faults, "requeue") + ")";
      return new End(Verdict.ofNode(verdict.state(), verdict.reason() + after));
    }
    if (!intent.isCancel() && exitedByItself(attempt) && isRequeueable(spec, true)) {
      int code = attempt.exitStatus().orElseThrow().code();
      Hold hold =
          config.scheduling().requeueHoldExitCodes().contains(code) ? Hold.afterExit(code) : null;
      if (hold != null || config.scheduling().requeueExitCodes().contains(code)) {
        return new Requeue("requeued: it exited with code " + code, faults, FIRST_BACK_OFF, hold);
      }
    }
    return new End(verdict);
  }

  /** Whether a job may run again without being asked to. */
  static boolean isRequeueable(JobSpec spec, ClusterConfig config) {
    return isRequeueable(spec, config.requeue());
  }

  private static boolean isRequeueable(JobSpec spec, boolean byDefault) {
    return !spec.isAllocation() && spec.requeue().orElse(byDefault);
  }

  private static Duration backOff(int earlierFaults) {
    return earlierFaults == 0
        ? Duration.ZERO
        : FIRST_BACK_OFF.multipliedBy(1L << Math.min(earlierFaults - 1, MAX_BACK_OFF_DOUBLINGS));
  }

  private static boolean exitedByItself(Completing attempt) {
    Verdict verdict = attempt.verdict();
    return (verdict.state() == JobState.FAILED || verdict.state() == JobState.COMPLETED)
        && !verdict.nodeFault()
        && attempt.exitStatus().filter(status -> status.signal().isEmpty()).isPresent();
  }
}
