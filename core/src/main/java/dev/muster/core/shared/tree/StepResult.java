package dev.muster.core.shared.tree;

import static com.google.common.base.Preconditions.checkArgument;

import dev.muster.core.shared.wire.Codec;

/**
 * The result of a step on one node, or on several: the highest status and memory peak, and the sums
 * of the rest.
 *
 * @param culprit which task failed with that status, as a {@code Culprit} encodes it; 0 for none.
 *     Of equal statuses, the lowest stays
 */
public record StepResult(
    int status,
    long userMicros,
    long systemMicros,
    long maxRssKib,
    long streamedBytes,
    long culprit) {
  public static final Codec<StepResult> CODEC =
      Codec.fields(
          f ->
              new StepResult(
                  f.int32(StepResult::status, 0, Integer.MAX_VALUE),
                  Totals.amount(f.int64(StepResult::userMicros)),
                  Totals.amount(f.int64(StepResult::systemMicros)),
                  Totals.peak(f.int64(StepResult::maxRssKib)),
                  Totals.amount(f.int64(StepResult::streamedBytes)),
                  f.hasMore() ? Totals.amount(f.int64(StepResult::culprit)) : 0));

  public static final StepResult ZERO = new StepResult(0, 0, 0, 0, 0);

  public StepResult(
      int status, long userMicros, long systemMicros, long maxRssKib, long streamedBytes) {
    this(status, userMicros, systemMicros, maxRssKib, streamedBytes, 0);
  }

  public StepResult {
    checkArgument(status >= 0, "A status cannot be negative: %s", status);
  }
}
