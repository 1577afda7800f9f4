package dev.muster.benchmarks.compare;

import java.util.Arrays;
import java.util.Locale;
import java.util.OptionalDouble;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Lets contenders take turns, after the same number of rounds to warm up, and prints the result.
 */
final class Race {
  static final String HEADER =
"""
| Work | Contender | Median | Least to most | Muster's speed / this one's | Target |
|---|---|--:|--:|--:|--:|""";

  private final boolean brief;
  private final int fullRounds;
  private final Consumer<String> out;

  /** One round of one contender, which gives a figure and fails if the work was not done. */
  interface Round {
    double run() throws Exception;
  }

  /** A round of null stands for a peer that is not installed. */
  record Contender(String name, @Nullable Round round, OptionalDouble target) {
    Contender(String name, @Nullable Round round) {
      this(name, round, OptionalDouble.empty());
    }

    /** Muster is meant to be so many times as fast as this one. */
    Contender target(double times) {
      return new Contender(name, round, OptionalDouble.of(times));
    }
  }

  interface Work {
    void run() throws Exception;
  }

  Race(boolean brief, Consumer<String> out) {
    this(brief, 5, out);
  }

  private Race(boolean brief, int fullRounds, Consumer<String> out) {
    this.brief = brief;
    this.fullRounds = fullRounds;
    this.out = out;
  }

  static double perSecond(int count, Work work) throws Exception {
    long start = System.nanoTime();
    work.run();
    return count * 1e9 / (System.nanoTime() - start);
  }

  boolean isBrief() {
    return brief;
  }

  /** The same race with nobody watching, to warm up with. */
  Race muted() {
    return new Race(brief, fullRounds, line -> {});
  }

  /** The same race with fewer rounds, for work whose every round is long. */
  Race ofThreeRounds() {
    return new Race(brief, 3, out);
  }

  int size(int full, int whenBrief) {
    return brief ? whenBrief : full;
  }

  /** The first contender is Muster. More is faster if the unit is "/s", and else less is. */
  void run(String work, String unit, int warmUps, Contender... contenders) throws Exception {
    int rounds = size(fullRounds, 1);
    double[][] figures = new double[contenders.length][rounds];
    for (int round = -size(warmUps, 0); round < rounds; round++) {
      for (int i = 0; i < contenders.length; i++) {
        Round turn = contenders[i].round;
        figures[i][Math.max(round, 0)] = turn == null ? 0 : turn.run();
      }
    }
    for (int i = 0; i < contenders.length; i++) {
      Arrays.sort(figures[i]);
      Contender contender = contenders[i];
      double median = figures[i][rounds / 2];
      double ratio = figures[0][rounds / 2] / median;
      String label = i == 0 ? work : "";
      if (contender.round == null) {
        line(label, contender.name, "skipped: not available", "", "", "");
      } else {
        line(
            label,
            contender.name,
            figure(median) + unit,
            figure(figures[i][0]) + " to " + figure(figures[i][rounds - 1]),
            i == 0 ? "" : figure(unit.equals("/s") ? ratio : 1 / ratio),
            contender.target.isPresent() ? figure(contender.target.getAsDouble()) : "");
      }
    }
  }

  /** A figure that is measured once, and has no peer. */
  void report(String work, String subject, double value, String unit) {
    line(work, subject, figure(value) + unit, "", "", "");
  }

  private void line(String... cells) {
    out.accept("| " + String.join(" | ", cells) + " |");
  }

  static String figure(double value) {
    return String.format(
        Locale.ROOT, value >= 100 ? "%,.0f" : value >= 10 ? "%.1f" : "%.2f", value);
  }
}
