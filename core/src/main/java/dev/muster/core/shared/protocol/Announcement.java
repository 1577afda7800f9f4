package dev.muster.core.shared.protocol;

import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.core.shared.loop.Text;

/**
 * What a job's own output is told when the job is stopped. The controller and the node may both see
 * the same cause, and the node writes equal texts once.
 */
public final class Announcement {
  private Announcement() {}

  public static String of(JobState verdict, String reason) {
    return verdict + ": " + reason;
  }

  public static String ofRequeue(String reason) {
    return "REQUEUED: " + reason;
  }

  /** A node knows only when the job must end, and not whether its reservation is the cause. */
  public static String ofTimeLimit(JobSpec job) {
    return of(
        JobState.TIMEOUT,
        job.timeLimit()
            .filter(limit -> job.reservation().isEmpty())
            .map(limit -> "it reached its time limit of " + Text.duration(limit))
            .orElse("it reached its time limit, or the end of its reservation"));
  }
}
