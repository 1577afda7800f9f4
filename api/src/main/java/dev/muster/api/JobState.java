package dev.muster.api;

/** Where a job is in its life. More states may be added. */
public enum JobState {
  /** In the queue. */
  PENDING,
  /** It has its nodes, which are getting ready. */
  CONFIGURING,
  RUNNING,
  /** Its verdict is fixed; nodes are killing what is left and running epilogs. */
  COMPLETING,
  COMPLETED,
  FAILED,
  CANCELLED,
  TIMEOUT,
  NODE_FAIL;

  /** Whether the job is over and holds nothing. */
  public boolean isEnded() {
    return this != PENDING && this != CONFIGURING && this != RUNNING && this != COMPLETING;
  }
}
