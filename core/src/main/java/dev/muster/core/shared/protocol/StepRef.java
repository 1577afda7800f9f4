package dev.muster.core.shared.protocol;

import dev.muster.core.shared.wire.Codec;

/**
 * One run of a step.
 *
 * @param key unique among all runs of all steps; names its completion tree and its streams
 */
public record StepRef(long attempt, int number, long key) {
  public static final Codec<StepRef> CODEC =
      Codec.fields(
          f ->
              new StepRef(
                  f.int64(StepRef::attempt),
                  f.int32(step -> StepNumber.index(step.number)) + StepNumber.BATCH,
                  f.int64(StepRef::key)));
}
