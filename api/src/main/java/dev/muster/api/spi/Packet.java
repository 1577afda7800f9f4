package dev.muster.api.spi;

import static java.util.Objects.requireNonNull;

/**
 * Opaque bytes on their way to or from a peer. Nobody modifies the array once it is in a packet.
 */
public final class Packet {
  /** The most bytes that Muster puts in one packet, in this and every later release. */
  public static final int MAX_BYTES = 64 << 20;

  /** A transport must not let one lane delay the other. More lanes may be added. */
  public enum Lane {
    /** Orders, reports and heartbeats. */
    CONTROL,
    /** Task input and output. */
    BULK
  }

  private final Address peer;
  private final Lane lane;
  private final byte[] bytes;

  private Packet(Address peer, Lane lane, byte[] bytes) {
    this.peer = requireNonNull(peer);
    this.lane = requireNonNull(lane);
    this.bytes = requireNonNull(bytes);
  }

  /** A packet. The array is not copied. */
  public static Packet of(Address peer, Lane lane, byte[] bytes) {
    return new Packet(peer, lane, bytes);
  }

  /** The recipient of a packet that is sent; the authenticated sender of one that is received. */
  public Address peer() {
    return peer;
  }

  /** The lane. */
  public Lane lane() {
    return lane;
  }

  /** The content, not a copy. */
  public byte[] bytes() {
    return bytes;
  }
}
