package dev.muster.core.shared.tree;

import static com.google.common.base.Preconditions.checkArgument;
import static java.time.Duration.ofMillis;

import com.google.common.primitives.Ints;
import java.time.Duration;

/**
 * The shape and the timeouts of trees.
 *
 * @param width the most children that the controller or a relay has; 0 turns trees off, so that
 *     every node talks to the controller directly
 * @param relayTimeout how long an order or report may go unconfirmed before it is sent directly
 * @param linger how long a relay holds what it has while it waits for the rest of its subtree
 * @param retryInterval the time between direct repeats, until a long silence stretches it
 */
public record TreeSettings(
    int width, Duration relayTimeout, Duration linger, Duration retryInterval) {
  public static final int MAX_WIDTH = 65_536;
  private static final Duration MAX_TIME = Duration.ofHours(1);
  private static final int PROMPT_RETRIES = 60;
  private static final int MAX_DOUBLINGS = 3;

  public static final TreeSettings DEFAULTS =
      new TreeSettings(16, ofMillis(200), ofMillis(20), ofMillis(500));

  public TreeSettings {
    checkArgument(
        width == 0 || (width >= 2 && width <= MAX_WIDTH),
        "The tree width must be 0 (no trees) or from 2 to %s, not %s",
        MAX_WIDTH,
        width);
    checkTime("relay timeout", relayTimeout, ofMillis(1));
    checkTime("linger", linger, Duration.ZERO);
    checkTime("retry interval", retryInterval, ofMillis(1));
  }

  public TreeSettings withWidth(int newWidth) {
    return new TreeSettings(newWidth, relayTimeout, linger, retryInterval);
  }

  /** The wait after the given number of unanswered direct repeats. */
  long retryNanos(int retries) {
    return retryInterval.toNanos()
        << Ints.constrainToRange(retries - PROMPT_RETRIES, 0, MAX_DOUBLINGS);
  }

  private static void checkTime(String name, Duration time, Duration min) {
    checkArgument(
        time.compareTo(min) >= 0 && time.compareTo(MAX_TIME) <= 0,
        "The tree's %s must be from %s ms to an hour, not %s",
        name,
        min.toMillis(),
        time);
  }
}
