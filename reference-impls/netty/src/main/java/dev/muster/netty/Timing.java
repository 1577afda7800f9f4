package dev.muster.netty;

import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/**
 * The transport's deadlines. Both ends must agree on the tick, so only tests change them.
 *
 * @param handshake for looking up a host, connecting, TLS and the preambles together
 * @param tick between pings
 * @param silentTicks after which a peer that sends nothing is dead
 * @param idleTicks after which a connection to a node that carries no packets is closed
 */
record Timing(Duration handshake, Duration tick, int silentTicks, int idleTicks) {
  static final Timing DEFAULT = new Timing(Duration.ofSeconds(10), Duration.ofSeconds(5), 4, 60);

  /** A day, at the default tick. */
  static final int TICKS_PER_EXPIRY_WARNING = 17_280;

  static final Duration MAX_BACK_OFF = Duration.ofSeconds(5);
  private static final long FIRST_BACK_OFF_MILLIS = 50;

  /**
   * Doubles with each failure. The jitter spreads out a fleet that lost its controller together.
   */
  static Duration backOff(int failures) {
    long most = Math.min(MAX_BACK_OFF.toMillis(), FIRST_BACK_OFF_MILLIS << Math.min(failures, 20));
    return Duration.ofMillis(ThreadLocalRandom.current().nextLong(most / 2, most + 1));
  }
}
