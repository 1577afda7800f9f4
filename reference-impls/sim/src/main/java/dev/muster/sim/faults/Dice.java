package dev.muster.sim.faults;

import static java.time.Duration.ofMillis;

import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;

/** The choices of a run. */
final class Dice {
  private final SplittableRandom random;

  Dice(long seed) {
    // Not the clock's own sequence, or the workload would be correlated with the order of tasks.
    random = new SplittableRandom(~seed);
  }

  boolean chance(double probability) {
    return random.nextDouble() < probability;
  }

  int between(int min, int max) {
    return random.nextInt(min, max + 1);
  }

  <T> T oneOf(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  /** A time of up to this long. Short ones are common, because that is where the races are. */
  Duration upTo(Duration max) {
    int longest = Math.toIntExact(max.toMillis());
    return ofMillis(between(0, oneOf(List.of(0, Math.min(longest, 10), longest / 10, longest))));
  }
}
