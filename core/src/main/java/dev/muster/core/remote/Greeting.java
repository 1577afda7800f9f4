package dev.muster.core.remote;

import com.google.common.collect.Range;
import dev.muster.core.protocol.FrameType;
import dev.muster.core.wire.WireException;
import dev.muster.core.wire.WireReader;
import dev.muster.core.wire.WireWriter;
import java.time.Duration;

/**
 * Opens a session. The controller chooses its key, so a late copy of an old session's first request
 * can never be taken for a new one.
 *
 * @param serial tells a client's greetings apart
 */
public record Greeting(long serial, Duration timeout) {
  public static final Range<Duration> TIMEOUTS =
      Range.closed(Duration.ofSeconds(1), Duration.ofHours(1));

  byte[] encode() {
    return WireWriter.frame(FrameType.GREETING)
        .putLong(serial)
        .putLong(timeout.toMillis())
        .toBytes();
  }

  static Greeting read(WireReader in) {
    Greeting greeting = new Greeting(in.getLong(), Duration.ofMillis(in.getLong()));
    if (!TIMEOUTS.contains(greeting.timeout)) {
      throw new WireException("a client's timeout of " + greeting.timeout + " is out of range");
    }
    return greeting;
  }

  /** The answer. The key is 0 if the client's person has too many sessions. */
  record Welcome(long serial, long key, long epoch) {
    byte[] encode() {
      return WireWriter.frame(FrameType.WELCOME)
          .putLong(serial)
          .putLong(key)
          .putLong(epoch)
          .toBytes();
    }

    static Welcome read(WireReader in) {
      return new Welcome(in.getLong(), in.getLong(), in.getLong());
    }
  }
}
