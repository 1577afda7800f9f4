package dev.muster.core.shared.protocol;

import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Frame;

/**
 * Asks an agent for a heartbeat that echoes this token. Tokens only grow.
 *
 * @param contested whether the answer decides between two agents of one name
 */
public record Probe(long token, boolean contested) {
  public static final Codec<Probe> CODEC =
      Codec.fields(f -> new Probe(f.int64(Probe::token), f.flag(Probe::contested)));

  public Probe(long token) {
    this(token, false);
  }

  public Frame frame() {
    return Frame.of(FrameType.PROBE, CODEC, this, Frame.SMALL);
  }
}
