package dev.muster.sim.replay;

import static dev.muster.sim.replay.Format.DAY;
import static dev.muster.sim.replay.Format.HOUR;
import static dev.muster.sim.replay.Format.MINUTE;

import java.util.List;
import java.util.function.DoubleFunction;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.Stream;

/** A chart's vertical axis: its marks from zero up, how it bends, and how a value is written. */
record Scale(List<Mark> marks, DoubleUnaryOperator bend, DoubleFunction<String> text) {
  record Mark(long value, String label) {}

  static Scale percent() {
    List<Mark> marks = Stream.of(0, 25, 50, 75, 100).map(n -> new Mark(n, n + "%")).toList();
    return new Scale(marks, value -> value, value -> Format.percent(value / 100));
  }

  /** Nearly logarithmic, but with a place for zero. */
  static Scale counts() {
    List<Mark> marks =
        Stream.concat(Stream.of(0L), Stream.iterate(1L, n -> n * 10).limit(8))
            .map(n -> new Mark(n, n < 10_000 ? Format.whole(n) : Format.whole(n / 1000) + "k"))
            .toList();
    return new Scale(marks, value -> Math.log1p(2 * value), Format::decimal);
  }

  /** Likewise, from about a minute on. */
  static Scale times() {
    return new Scale(
        List.of(
            new Mark(0, "0"),
            new Mark(MINUTE, "1 min"),
            new Mark(10 * MINUTE, "10 min"),
            new Mark(HOUR, "1 h"),
            new Mark(6 * HOUR, "6 h"),
            new Mark(DAY, "1 d"),
            new Mark(10 * DAY, "10 d"),
            new Mark(100 * DAY, "100 d"),
            new Mark(3 * 365 * DAY, "3 y"),
            new Mark(100 * 365 * DAY, "100 y")),
        value -> Math.log1p(value / MINUTE),
        Format::time);
  }

  /** Without the marks that these values do not need. */
  Scale upTo(double largest) {
    int kept = 2;
    while (kept < marks.size() && marks.get(kept - 1).value < largest) {
      kept++;
    }
    return new Scale(marks.subList(0, kept), bend, text);
  }

  /** From 0 at the top to 100 at the bottom. */
  double position(double value) {
    double top = (double) marks.get(marks.size() - 1).value;
    return 100 - 100 * bend.applyAsDouble(value) / bend.applyAsDouble(top);
  }
}
