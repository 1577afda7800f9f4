package dev.muster.netty;

import dev.muster.api.spi.Packet.Lane;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

/** The first bytes inside TLS. The dialler sends its own; the answer says that it was accepted. */
record Preamble(Lane lane, long instance) {
  static final int BYTES = 16;

  private static final byte[] MAGIC = {'M', 'U', 'S', 'T', 'E', 'R'};
  private static final byte VERSION = 2;
  private static final int REVOKED = 255;
  private static final List<Lane> LANES = List.of(Lane.CONTROL, Lane.BULK);

  static Preamble decode(byte[] bytes, Identity sender) throws Trouble {
    if (!Arrays.equals(bytes, 0, MAGIC.length, MAGIC, 0, MAGIC.length)) {
      throw new Trouble(Trouble.Kind.PROTOCOL, "it does not speak Muster's protocol");
    }
    ByteBuffer in = ByteBuffer.wrap(bytes).position(MAGIC.length);
    int version = Byte.toUnsignedInt(in.get());
    if (version != VERSION) {
      throw new Trouble(
          Trouble.Kind.PROTOCOL,
          sender
              + " speaks version "
              + version
              + " of the transport, and this end version "
              + VERSION
              + ". Upgrade "
              + (version < VERSION ? "it to this release" : "this end to its release"));
    }
    int lane = Byte.toUnsignedInt(in.get());
    if (lane == REVOKED) {
      throw new Trouble(
          Trouble.Kind.OWN_REVOCATION, "it says that this end's key has been revoked");
    } else if (lane >= LANES.size()) {
      throw new Trouble(Trouble.Kind.PROTOCOL, "it asks for the unknown lane " + lane);
    }
    return new Preamble(LANES.get(lane), in.getLong());
  }

  /** The answer to a dialler whose key has been revoked. */
  static byte[] revoked() {
    return ByteBuffer.allocate(BYTES).put(MAGIC).put(VERSION).put((byte) REVOKED).array();
  }

  byte[] encode() {
    return ByteBuffer.allocate(BYTES)
        .put(MAGIC)
        .put(VERSION)
        .put((byte) LANES.indexOf(lane))
        .putLong(instance)
        .array();
  }
}
