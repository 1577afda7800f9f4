package dev.muster.api;

import java.util.EnumSet;
import java.util.Set;

/** Where a job is in its life. More states may be added. */
public enum JobState {
  /** In the queue. */
  PENDING,
  /** It has its nodes, which are getting ready. */
  CONFIGURING,
  /** Its program runs, or its allocation takes steps. */
  RUNNING,
  /** Its verdict is fixed; nodes are killing what is left and running epilogs. */
  COMPLETING,
  /** It succeeded. */
  COMPLETED,
  /** Its program failed or could not start, or its allocation was finished with a failure. */
  FAILED,
  /** It was cancelled: on request, or for the cause that its reason gives. */
  CANCELLED,
  /** It reached its time limit. */
  TIMEOUT,
  /** One of its nodes failed, and it was not requeued. */
  NODE_FAIL,
  /** Its nodes did not power up, or did not take on the features that it needs. */
  BOOT_FAIL,
  /** It was ended to make room for a job of a higher {@linkplain Partition#tier() tier}. */
  PREEMPTED,
  /** Its memory limit killed a process of its program. */
  OUT_OF_MEMORY,
  /**
   * Stands for a state that a later controller has and this client lacks. The job is not over.
   * {@link Explanation#state()} has the name.
   */
  UNRECOGNIZED,
  /**
   * As {@link #UNRECOGNIZED}, but it is over. This says neither that it succeeded nor that it
   * failed.
   */
  UNRECOGNIZED_END;

  /** Whether the job is over and holds nothing. */
  public boolean isEnded() {
    return this != PENDING
        && this != CONFIGURING
        && this != RUNNING
        && this != COMPLETING
        && this != UNRECOGNIZED;
  }

  /** The states that may follow this one. The controller refuses any other transition. */
  public Set<JobState> successors() {
    return switch (this) {
      case PENDING -> EnumSet.of(CONFIGURING, RUNNING, CANCELLED);
      case CONFIGURING -> EnumSet.of(RUNNING, COMPLETING);
      case RUNNING -> EnumSet.of(COMPLETING);
      case COMPLETING ->
          EnumSet.of(
              PENDING,
              COMPLETED,
              FAILED,
              CANCELLED,
              TIMEOUT,
              NODE_FAIL,
              BOOT_FAIL,
              PREEMPTED,
              OUT_OF_MEMORY);
      case COMPLETED, FAILED, CANCELLED, TIMEOUT, NODE_FAIL, BOOT_FAIL, PREEMPTED, OUT_OF_MEMORY ->
          EnumSet.of(PENDING);
      case UNRECOGNIZED, UNRECOGNIZED_END -> EnumSet.noneOf(JobState.class);
    };
  }
}
