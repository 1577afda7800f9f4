package dev.muster.core.shared.view;

import com.google.common.collect.ImmutableSortedMap;
import dev.muster.api.Statistics;
import java.time.Duration;
import java.util.Arrays;
import java.util.NavigableMap;
import java.util.stream.LongStream;

/** Sums up lengths of time. */
public final class Histogram {
  private static final long NANOS_PER_SECOND = 1_000_000_000;
  private static final long[] BOUNDS =
      LongStream.concat(
              LongStream.of(1_000_000, 10_000_000, 100_000_000),
              LongStream.of(1, 10, 60, 600, 3600, 6 * 3600, 24 * 3600, 7 * 24 * 3600)
                  .map(seconds -> seconds * NANOS_PER_SECOND))
          .toArray();

  private final long[] counts = new long[BOUNDS.length + 1];

  // One long of nanoseconds would be full once a million jobs had waited three hours each.
  private long seconds;
  private long nanos;

  /** What a histogram held at one moment. */
  public record Snapshot(long count, Duration total, NavigableMap<Duration, Long> histogram)
      implements Statistics.Durations {}

  public void add(long lengthNanos) {
    int bucket = 0;
    while (bucket < BOUNDS.length && lengthNanos > BOUNDS[bucket]) {
      bucket++;
    }
    counts[bucket]++;
    nanos += Math.max(0, lengthNanos);
    seconds += nanos / NANOS_PER_SECOND;
    nanos %= NANOS_PER_SECOND;
  }

  public Snapshot snapshot() {
    ImmutableSortedMap.Builder<Duration, Long> within = ImmutableSortedMap.naturalOrder();
    long sum = 0;
    for (int bucket = 0; bucket < BOUNDS.length; bucket++) {
      sum += counts[bucket];
      within.put(Duration.ofNanos(BOUNDS[bucket]), sum);
    }
    return new Snapshot(
        Arrays.stream(counts).sum(), Duration.ofSeconds(seconds, nanos), within.buildOrThrow());
  }
}
