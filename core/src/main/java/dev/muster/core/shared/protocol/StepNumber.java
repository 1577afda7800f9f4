package dev.muster.core.shared.protocol;

import dev.muster.api.JobId;
import dev.muster.api.StepId;

/** A step's identity within its job, as one int. */
public final class StepNumber {
  public static final int BATCH = -2;
  public static final int EXTERN = -1;

  /** In a message that could be about a step, but is about the whole job. */
  public static final int NONE = -3;

  private StepNumber() {}

  public static int of(StepId id) {
    return id.number().orElse(id.isBatch() ? BATCH : EXTERN);
  }

  public static StepId toId(JobId job, int number) {
    return switch (number) {
      case BATCH -> StepId.batch(job);
      case EXTERN -> StepId.extern(job);
      default -> StepId.of(job, number);
    };
  }

  /** A dense index from 0, for bit sets. */
  public static int index(int number) {
    return number - BATCH;
  }
}
