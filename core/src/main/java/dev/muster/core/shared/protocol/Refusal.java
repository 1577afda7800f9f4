package dev.muster.core.shared.protocol;

import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Frame;

/**
 * Tells one agent that it cannot have its node's name, and why.
 *
 * @param lineage that of the agent which keeps the name
 */
public record Refusal(long epoch, long instance, long lineage, String reason) {
  public static final Codec<Refusal> CODEC =
      Codec.fields(
          f ->
              new Refusal(
                  f.int64(Refusal::epoch),
                  f.fixed64(Refusal::instance),
                  f.fixed64(Refusal::lineage),
                  f.text(Refusal::reason)));

  public Frame frame() {
    return Frame.of(FrameType.REFUSAL, CODEC, this, Frame.ANY_SIZE);
  }
}
