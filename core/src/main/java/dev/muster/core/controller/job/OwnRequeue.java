package dev.muster.core.controller.job;

import dev.muster.api.SchedulerException;
import java.util.function.Supplier;

/**
 * A job's request for its own requeue. It may come late, twice, or from a job that is cancelled.
 */
public final class OwnRequeue {
  private OwnRequeue() {}

  /**
   * Requeues the attempt that had this many restarts.
   *
   * @param authorized gives the job if the caller may act on it. A repeated request does not get
   *     that far, since the next attempt may be on other nodes
   */
  public static void request(
      JobMachine job, int restarts, Requester by, Supplier<JobMachine> authorized) {
    if (restarts >= 0 && restarts < job.restarts) {
      return;
    }
    JobMachine own = authorized.get();
    if (restarts != job.restarts || job.attempt == null || job.state.isEnded()) {
      throw refusal("that attempt of job " + job.id + " is not running");
    }
    if (job.wish == JobMachine.Wish.NO_MORE_ATTEMPTS) {
      throw refusal("job " + job.id + " was cancelled, and cannot requeue itself");
    }
    own.requeue(new Requester(by.address(), true));
  }

  private static SchedulerException refusal(String why) {
    return new SchedulerException(SchedulerException.Code.WRONG_STATE, why);
  }
}
