package dev.muster.sim.replay;

import static dev.muster.sim.replay.Format.DAY;
import static dev.muster.sim.replay.Format.HOUR;
import static dev.muster.sim.replay.Format.MINUTE;

import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;

/** The time of a replay, cut into few enough periods of a round length to draw. */
final class Periods {
  private static final int MOST = 72;

  /** A period is so many of a unit. */
  private record Length(int units, long unit, String name) {
    long seconds() {
      return units * unit;
    }
  }

  private static final List<Length> LENGTHS =
      List.of(
          new Length(1, 1, "second"),
          new Length(10, 1, "second"),
          new Length(1, MINUTE, "minute"),
          new Length(10, MINUTE, "minute"),
          new Length(1, HOUR, "hour"),
          new Length(6, HOUR, "hour"),
          new Length(1, DAY, "day"),
          new Length(2, DAY, "day"),
          new Length(1, 7 * DAY, "week"),
          new Length(4, 7 * DAY, "week"),
          new Length(13, 7 * DAY, "week"),
          new Length(2, 365 * DAY, "year"));

  private final long span;
  private final Length length;
  private final int count;

  Periods(long span) {
    this.span = span;
    this.length =
        LENGTHS.stream().filter(l -> l.seconds() * MOST >= span).findFirst().orElseThrow();
    this.count = (int) ((span + length.seconds() - 1) / length.seconds());
  }

  String length() {
    return length.units == 1 ? length.name : Format.count(length.units, length.name);
  }

  String axis() {
    return length.name + "s since the first job";
  }

  /** When each begins. */
  List<String> labels() {
    return IntStream.range(0, count).mapToObj(i -> Format.whole((long) i * length.units)).toList();
  }

  /** For each period, the mean over time of the weights of the jobs that are within their spell. */
  double[] means(
      Replay replay,
      ToLongFunction<Replay.Outcome> from,
      ToLongFunction<Replay.Outcome> to,
      ToDoubleFunction<Replay.Outcome> weight) {
    double[] means = new double[count];
    long step = length.seconds();
    for (Replay.Outcome job : replay.outcomes) {
      long start = from.applyAsLong(job);
      long end = to.applyAsLong(job);
      for (int i = (int) (start / step); i * step < end; i++) {
        long overlap = Math.min(end, (i + 1) * step) - Math.max(start, i * step);
        means[i] += weight.applyAsDouble(job) * overlap / Math.min(step, span - i * step);
      }
    }
    return means;
  }
}
