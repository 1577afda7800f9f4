package dev.muster.core.shared.wire;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.Packet;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One message between machines: either bytes, or an immutable value that is encoded only if a
 * transport asks for its bytes. Thread-safe.
 */
public final class Frame implements Packet.Content {
  /** The most bytes in a batch. One frame of any size beside them still fits into a packet. */
  public static final int BATCH_BYTES = 4 << 20;

  /** Stands for the size of a value that may be large. No two of those share a batch. */
  public static final int ANY_SIZE = BATCH_BYTES / 2 + 1;

  /** No value is longer than this unless it has a text or a list. */
  public static final int SMALL = 128;

  /** Several frames for the same receiver: the first one's type, then each of them. */
  private static final int BATCH = 30;

  private static final int MAX_PARTS = BATCH_BYTES / SMALL;
  private static final Codec<Frame> PART = Codec.BYTES.as(Frame::bytes, Frame::of);
  private static final Codec<List<Frame>> PARTS =
      Codec.fields(
          f -> {
            f.int32(parts -> parts.get(0).route());
            List<Frame> all = new ArrayList<>();
            for (int count = f.int32(List::size, 1, MAX_PARTS); all.size() < count; ) {
              all.add(f.field(PART, parts -> parts.get(all.size())));
            }
            return all;
          });

  private final @Nullable Typed<?> typed;
  private final int size;
  private volatile byte @Nullable [] bytes;
  private volatile @Nullable Throwable fault;

  private record Typed<T>(int type, Codec<T> codec, T value) {
    byte[] encode() {
      return codec.toFrame(type, value);
    }
  }

  private Frame(@Nullable Typed<?> typed, int size) {
    this.typed = typed;
    this.size = size;
  }

  /** A frame that is encoded already. The array is not copied. */
  public static Frame of(byte[] bytes) {
    Frame frame = new Frame(null, bytes.length);
    frame.bytes = bytes;
    return frame;
  }

  /** A value whose encoding takes about {@code size} bytes at the most. */
  public static <T> Frame of(int type, Codec<T> codec, T value, long size) {
    return new Frame(new Typed<>(type, codec, value), (int) Math.min(size, ANY_SIZE));
  }

  /** What a packet carries. */
  public static Frame in(Packet packet) {
    return packet.content() instanceof Frame frame ? frame : of(packet.bytes());
  }

  /** The list is kept. */
  public static Frame batch(List<Frame> parts) {
    return parts.size() == 1 ? parts.get(0) : of(BATCH, PARTS, parts, ANY_SIZE);
  }

  /**
   * The frames of a batch, or else this one alone.
   *
   * @throws WireException if it is malformed
   */
  public List<Frame> parts() {
    return type() == BATCH ? read(PARTS) : List.of(this);
  }

  /**
   * Its type.
   *
   * @throws WireException if it has none, or is of another version
   */
  public int type() {
    return typed != null ? typed.type : WireReader.typeOf(bytes());
  }

  /** The type that says who takes it, which for a batch is that of its first frame. Unchecked. */
  public int route() {
    if (typed != null) {
      return typed.type == BATCH ? read(PARTS).get(0).route() : typed.type;
    }
    byte[] start = bytes();
    return start.length < 2 ? 0 : start[start[1] == BATCH && start.length > 2 ? 2 : 1];
  }

  /** The version of the protocol that its sender speaks. */
  public int version() {
    return typed != null || size == 0 ? WireWriter.VERSION : bytes()[0] & 0xff;
  }

  /** How much of a batch it takes up. */
  public int size() {
    return Math.max(size, SMALL);
  }

  /**
   * Its value, which is decoded only if it has travelled as bytes.
   *
   * @throws WireException if it is malformed
   */
  @SuppressWarnings("unchecked") // A codec is for one type.
  public <T> T read(Codec<T> codec) {
    return typed != null && typed.codec == codec ? (T) typed.value : codec.fromFrame(bytes());
  }

  /** Its value, or null if it has travelled as bytes. */
  public @Nullable Object value() {
    return typed == null ? null : typed.value;
  }

  /** What its encoder has thrown, which is no fault of the transport that asked for the bytes. */
  public @Nullable Throwable fault() {
    return fault;
  }

  @Override
  public byte[] bytes() {
    byte[] encoded = bytes;
    if (encoded == null) {
      try {
        encoded = requireNonNull(typed).encode();
      } catch (RuntimeException | Error e) {
        fault = e;
        throw e;
      }
      bytes = encoded;
    }
    return encoded;
  }
}
