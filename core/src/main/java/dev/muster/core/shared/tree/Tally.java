package dev.muster.core.shared.tree;

import static com.google.common.base.Preconditions.checkArgument;

import dev.muster.core.shared.wire.Codec;

/**
 * The result of a step on one node, or on several: the highest status and memory peak, and the sums
 * of the rest.
 *
 * @param culprit which task failed with that status, in the terms of whoever makes tallies; 0 for
 *     none. Of equal statuses, the lowest stays
 */
public record Tally(
    int status,
    long userMicros,
    long systemMicros,
    long maxRssKib,
    long streamedBytes,
    long culprit) {
  public static final Codec<Tally> CODEC =
      Codec.fields(
          f ->
              new Tally(
                  f.int32(Tally::status, 0, Integer.MAX_VALUE),
                  Totals.amount(f.int64(Tally::userMicros)),
                  Totals.amount(f.int64(Tally::systemMicros)),
                  Totals.peak(f.int64(Tally::maxRssKib)),
                  Totals.amount(f.int64(Tally::streamedBytes)),
                  f.hasMore() ? Totals.amount(f.int64(Tally::culprit)) : 0));

  public static final Tally ZERO = new Tally(0, 0, 0, 0, 0);

  public Tally(int status, long userMicros, long systemMicros, long maxRssKib, long streamedBytes) {
    this(status, userMicros, systemMicros, maxRssKib, streamedBytes, 0);
  }

  public Tally {
    checkArgument(status >= 0, "A status cannot be negative: %s", status);
  }
}
