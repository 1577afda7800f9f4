package dev.muster.core.shared.session;

import com.google.common.collect.Range;
import dev.muster.core.shared.protocol.FrameType;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.time.Duration;

/**
 * Opens a session. The controller chooses its key, so a late copy of an old session's first request
 * can never be taken for a new one.
 *
 * @param instance tells apart the processes that have had one address, as a node's agents have
 * @param serial tells one process's greetings apart
 */
public record Greeting(long instance, long serial, Duration timeout) {
  public static final Range<Duration> TIMEOUTS =
      Range.closed(Duration.ofSeconds(1), Duration.ofHours(1));

  boolean replaces(Greeting earlier) {
    return instance != earlier.instance || serial > earlier.serial;
  }

  byte[] encode() {
    return WireWriter.frame(FrameType.GREETING)
        .putFixedLong(instance)
        .putLong(serial)
        .putLong(timeout.toMillis())
        .toBytes();
  }

  static Greeting read(WireReader in) {
    Greeting greeting =
        new Greeting(in.getFixedLong(), in.getLong(), Duration.ofMillis(in.getLong()));
    if (!TIMEOUTS.contains(greeting.timeout)) {
      throw new WireException("a client's timeout of " + greeting.timeout + " is out of range");
    }
    return greeting;
  }

  /**
   * The answer.
   *
   * @param key 0 if the client's person has too many sessions
   * @param restored whether the controller has taken over the state of an earlier one
   */
  record Welcome(long instance, long serial, long key, long epoch, boolean restored) {
    byte[] encode() {
      return WireWriter.frame(FrameType.WELCOME)
          .putFixedLong(instance)
          .putLong(serial)
          .putLong(key)
          .putLong(epoch)
          .putBoolean(restored)
          .toBytes();
    }

    static Welcome read(WireReader in) {
      return new Welcome(
          in.getFixedLong(), in.getLong(), in.getLong(), in.getLong(), in.getBoolean());
    }
  }
}
