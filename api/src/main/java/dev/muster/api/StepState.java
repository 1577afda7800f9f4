package dev.muster.api;

/** Where a step is in its life. More states may be added. */
public enum StepState {
  /** Waiting for CPUs that other steps hold. */
  PENDING,
  RUNNING,
  /** Its verdict is fixed, and its tasks are being killed. */
  COMPLETING,
  COMPLETED,
  FAILED,
  /** Ended on request, with its job, or by any signal. */
  CANCELLED,
  TIMEOUT,
  NODE_FAIL;

  /** Whether the step is over and holds nothing. */
  public boolean isEnded() {
    return this != PENDING && this != RUNNING && this != COMPLETING;
  }
}
