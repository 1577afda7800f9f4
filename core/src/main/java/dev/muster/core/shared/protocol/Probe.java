package dev.muster.core.shared.protocol;

import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;

/**
 * Asks an agent for a heartbeat that echoes this token. Tokens only grow.
 *
 * @param contested whether the answer decides between two agents of one name
 */
public record Probe(long token, boolean contested) {
  public Probe(long token) {
    this(token, false);
  }

  public byte[] encode() {
    return WireWriter.frame(FrameType.PROBE).putLong(token).putBoolean(contested).toBytes();
  }

  public static Probe read(WireReader in) {
    return new Probe(in.getLong(), in.hasMore() && in.getBoolean());
  }
}
