package dev.muster.api.spi;

import java.time.Duration;
import java.time.Instant;

/**
 * The only source of time for a controller or an agent.
 *
 * <p><b>Threading.</b> Called by several loops at once, and {@link #monotonic} on any thread. No
 * method may block. <b>Failure.</b> No method may throw: a machine cannot keep deadlines without
 * its clock.
 */
public interface Clock {
  /** Time since a fixed origin. Never decreases. Every deadline is measured by it. */
  Duration monotonic();

  /** The date and time, for records only. It may jump either way. */
  Instant wall();

  /**
   * Runs {@code action} once, on any thread, when the delay has passed. The action is brief. It may
   * set the next alarm. The delay is by {@link #monotonic()}, from zero to many years.
   *
   * <p>If it throws, it is asked twice more at once. After that a machine's deadlines wait for its
   * next packet, request or alarm.
   */
  Alarm schedule(Duration delay, Runnable action);

  /** A scheduled action. */
  interface Alarm {
    /**
     * Says that the action is no longer needed. It does no harm if it runs all the same. May come
     * twice, or after it has run.
     */
    void cancel();
  }
}
