package dev.muster.api.spi;

import static java.util.Objects.requireNonNull;

/**
 * Opaque bytes on their way to or from a peer. Nobody modifies the array once it is in a packet.
 *
 * <p>The bytes may be made only when they are first asked for. A transport within one JVM can
 * therefore spare both ends their encoding, by delivering {@link #withPeer
 * packet.withPeer(sender)}.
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

  /** An immutable message that can be turned into bytes. */
  public interface Content {
    /** The same bytes each time. It may be called on any thread, and does not block. */
    byte[] bytes();
  }

  private final Address peer;
  private final Lane lane;
  private final Content content;

  private Packet(Address peer, Lane lane, Content content) {
    this.peer = requireNonNull(peer);
    this.lane = requireNonNull(lane);
    this.content = requireNonNull(content);
  }

  /** A packet. The array is not copied. */
  public static Packet of(Address peer, Lane lane, byte[] bytes) {
    requireNonNull(bytes);
    return new Packet(peer, lane, () -> bytes);
  }

  /** A packet whose bytes are made only if somebody asks for them. */
  public static Packet ofContent(Address peer, Lane lane, Content content) {
    return new Packet(peer, lane, content);
  }

  /** The same content on the same lane, to or from another peer. */
  public Packet withPeer(Address other) {
    return new Packet(other, lane, content);
  }

  /** The recipient of a packet that is sent; the authenticated sender of one that is received. */
  public Address peer() {
    return peer;
  }

  /** The lane. */
  public Lane lane() {
    return lane;
  }

  /** The content, which this does not encode. */
  public Content content() {
    return content;
  }

  /** The content's bytes, not a copy. */
  public byte[] bytes() {
    return content.bytes();
  }
}
