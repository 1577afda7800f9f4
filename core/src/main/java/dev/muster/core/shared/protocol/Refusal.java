package dev.muster.core.shared.protocol;

import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;

/**
 * Tells one agent that it cannot have its node's name, and why.
 *
 * @param lineage that of the agent which keeps the name
 */
public record Refusal(long epoch, long instance, long lineage, String reason) {
  public byte[] encode() {
    WireWriter out = WireWriter.frame(FrameType.REFUSAL);
    return out.putLong(epoch)
        .putFixedLong(instance)
        .putFixedLong(lineage)
        .putString(reason)
        .toBytes();
  }

  public static Refusal read(WireReader in) {
    return new Refusal(in.getLong(), in.getFixedLong(), in.getFixedLong(), in.getString());
  }
}
