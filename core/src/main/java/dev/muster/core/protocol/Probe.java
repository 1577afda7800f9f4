package dev.muster.core.protocol;

import dev.muster.core.wire.WireReader;
import dev.muster.core.wire.WireWriter;

/** Asks an agent for a heartbeat that echoes this token. Tokens only grow. */
public record Probe(long token) {
  public byte[] encode() {
    return WireWriter.frame(FrameType.PROBE).putLong(token).toBytes();
  }

  public static Probe read(WireReader in) {
    return new Probe(in.getLong());
  }
}
