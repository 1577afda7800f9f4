package dev.muster.core.tree;

import static com.google.common.base.Preconditions.checkArgument;

/**
 * The result of a step on one node, or on several: the highest status and memory peak, and the sums
 * of the rest.
 */
public record Tally(
    int status, long userMicros, long systemMicros, long maxRssKib, long streamedBytes) {
  public static final Tally ZERO = new Tally(0, 0, 0, 0, 0);

  public Tally {
    checkArgument(status >= 0, "A status cannot be negative: %s", status);
  }
}
