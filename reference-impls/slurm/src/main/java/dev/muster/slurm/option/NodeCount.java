package dev.muster.slurm.option;

import dev.muster.slurm.text.Units;

/** The argument of {@code --nodes}: one number, or a range. */
public record NodeCount(int min, int max) {
  static NodeCount parse(String text) {
    int dash = text.indexOf('-', 1);
    int min = Units.positive(dash < 0 ? text : text.substring(0, dash));
    int max = dash < 0 ? min : Units.positive(text.substring(dash + 1));
    if (max < min) {
      throw Units.expected(text, "a range from fewer nodes to more");
    }
    return new NodeCount(min, max);
  }
}
