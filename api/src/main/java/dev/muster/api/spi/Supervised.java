package dev.muster.api.spi;

import java.time.Duration;

/**
 * The part of a request that puts a plugin's work under a deadline. When it passes, Muster captures
 * evidence, kills the reported activity, interrupts the thread if it is still in the plugin, and
 * counts the call as failed. Thread-safe. Only Muster implements it, so methods may be added.
 */
public interface Supervised {
  /** How long the call may take. */
  Duration timeout();

  /**
   * Says what the plugin is doing now, in place of what it said before. If the deadline has already
   * passed, the activity is killed at once.
   */
  void report(HookActivity activity);
}
