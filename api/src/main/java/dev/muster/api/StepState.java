package dev.muster.api;

import java.util.EnumSet;
import java.util.Set;

/** Where a step is in its life. More states may be added. */
public enum StepState {
  /** Waiting for CPUs that other steps hold. */
  PENDING,
  /** It has its CPUs, and its tasks are starting or running. */
  RUNNING,
  /** Its verdict is fixed, and its tasks are being killed. */
  COMPLETING,
  /** All its tasks succeeded. */
  COMPLETED,
  /** A task failed or could not start. */
  FAILED,
  /** Ended on request, with its job, or by any signal. */
  CANCELLED,
  /** It reached a time limit. */
  TIMEOUT,
  /** One of its nodes failed. */
  NODE_FAIL,
  /** Its memory limit killed one of its processes. */
  OUT_OF_MEMORY,
  /**
   * Stands for a state that a later controller has and this client lacks. The step is not over.
   * {@link Explanation#state()} has the name.
   */
  UNRECOGNIZED,
  /**
   * As {@link #UNRECOGNIZED}, but it is over. This says neither that it succeeded nor that it
   * failed.
   */
  UNRECOGNIZED_END;

  /** Whether the step is over and holds nothing. */
  public boolean isEnded() {
    return this != PENDING && this != RUNNING && this != COMPLETING && this != UNRECOGNIZED;
  }

  /** The states that may follow this one. The controller refuses any other transition. */
  public Set<StepState> successors() {
    return switch (this) {
      case PENDING -> EnumSet.of(RUNNING, CANCELLED);
      case RUNNING -> EnumSet.of(COMPLETING, COMPLETED, FAILED, CANCELLED);
      case COMPLETING ->
          EnumSet.of(COMPLETED, FAILED, CANCELLED, TIMEOUT, NODE_FAIL, OUT_OF_MEMORY);
      case COMPLETED,
          FAILED,
          CANCELLED,
          TIMEOUT,
          NODE_FAIL,
          OUT_OF_MEMORY,
          UNRECOGNIZED,
          UNRECOGNIZED_END ->
          EnumSet.noneOf(StepState.class);
    };
  }
}
