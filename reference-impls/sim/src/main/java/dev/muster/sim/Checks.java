package dev.muster.sim;

import java.time.Duration;

/** Argument checks. */
final class Checks {
  private Checks() {}

  static Duration notNegative(Duration time) {
    if (time.isNegative()) {
      throw new IllegalArgumentException("a time cannot be negative, but is " + time);
    }
    return time;
  }

  static double probability(double value) {
    if (Double.isNaN(value) || value < 0 || value > 1) {
      throw new IllegalArgumentException("a probability must be between 0 and 1, not " + value);
    }
    return value;
  }
}
