package dev.muster.core.shared.wire;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Reads what a {@link WireWriter} wrote. Whatever the bytes, a method returns a value or throws
 * {@link WireException}, and allocates only what the input's length or a stated limit allows.
 */
public final class WireReader {
  /** How many numbers {@link #getInts} gives in all for one frame, its records included. */
  public static final int MAX_INTS_PER_FRAME = 8 * WireWriter.MAX_INTS;

  static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  /** A number has at most ten bytes, with seven of its bits in each. */
  private static final int MAX_SHIFT = 70;

  private final @Nullable WireReader outermost;
  private byte[] bytes;
  private int position;
  private int end;
  private int intsGiven;

  /** Whether a constant that this version lacks is read as its stand-in. */
  boolean lenient;

  /** The last constant for which a stand-in was read. */
  @Nullable String unrecognized;

  /** Reads bare fields. */
  public WireReader(byte[] bytes) {
    this(bytes, 0, bytes.length, null);
  }

  /** Reads bare fields from a part of the array. */
  public WireReader(byte[] bytes, int offset, int length) {
    this(bytes, Objects.checkFromIndexSize(offset, length, bytes.length), offset + length, null);
  }

  private WireReader(byte[] bytes, int position, int end, @Nullable WireReader outermost) {
    this.bytes = bytes;
    this.position = position;
    this.end = end;
    this.outermost = outermost;
  }

  /** The type of a frame, once its version is found to be this one. */
  public static int typeOf(byte[] frame) {
    if (frame.length < 2) {
      throw new WireException("A frame of " + frame.length + " bytes has no version and type");
    }
    if (frame[0] != WireWriter.VERSION) {
      throw new WireException(
          "The frame has format version " + (frame[0] & 0xff) + ", not " + WireWriter.VERSION);
    }
    return frame[1] & 0xff;
  }

  /** Reads the fields of a frame. */
  public static WireReader frame(byte[] frame) {
    typeOf(frame);
    return new WireReader(frame, 2, frame.length, null);
  }

  /** As {@link #frame}, but reuses this reader. */
  public WireReader restart(byte[] frame) {
    typeOf(frame);
    bytes = frame;
    position = 2;
    end = frame.length;
    intsGiven = 0;
    return this;
  }

  /** Whether another field follows: false where an older writer stopped. */
  public boolean hasMore() {
    return position < end;
  }

  public int getInt() {
    long value = getLong();
    if (value >>> Integer.SIZE != 0) {
      throw malformed("a number is wider than 32 bits");
    }
    return (int) value;
  }

  /** An int that must lie from {@code min} to {@code max}, both included. */
  public int getInt(int min, int max) {
    int value = getInt();
    if (value < min || value > max) {
      throw malformed(value + " is not from " + min + " to " + max);
    }
    return value;
  }

  public long getLong() {
    int at = position;
    if (at < end && bytes[at] >= 0) {
      position = at + 1;
      return bytes[at];
    }
    return getLongerNumber();
  }

  /** Apart, so that the usual case of one byte is small enough to be inlined everywhere. */
  private long getLongerNumber() {
    byte[] from = bytes;
    int at = position;
    if (end - at >= 2 && from[at + 1] >= 0) {
      position = at + 2;
      return (from[at] & 0x7f) | (from[at + 1] << 7);
    }
    if (end - at >= 3 && from[at + 2] >= 0) {
      position = at + 3;
      return (from[at] & 0x7f) | ((from[at + 1] & 0x7f) << 7) | (from[at + 2] << 14);
    }
    return getLongestNumber();
  }

  private long getLongestNumber() {
    long value = 0;
    int at = position;
    for (int shift = 0; at != end && shift != MAX_SHIFT; shift += 7) {
      byte next = bytes[at++];
      value |= (next & 0x7fL) << shift;
      if (next >= 0) {
        position = at;
        return value;
      }
    }
    throw malformed("a number is cut short or has no end");
  }

  public long getFixedLong() {
    return (long) LONGS.get(bytes, take(Long.BYTES));
  }

  public boolean getBoolean() {
    return getInt(0, 1) == 1;
  }

  /** The size of a collection whose elements follow, and take at least one byte each. */
  public int getCount() {
    int count = getInt();
    requireRemaining(count);
    return count;
  }

  public byte[] getBytes() {
    int start = take(getInt());
    return Arrays.copyOfRange(bytes, start, position);
  }

  byte[] getRest() {
    int start = take(end - position);
    return Arrays.copyOfRange(bytes, start, position);
  }

  /**
   * Passes over a field of bytes without copying it.
   *
   * @return where its content starts in the array; it ends at {@link #position}
   */
  public int skipBytes() {
    return take(getInt());
  }

  /** Where the next field starts in the array. */
  public int position() {
    return position;
  }

  public String getString() {
    int header = getInt();
    int length = header >>> 1;
    if ((header & 1) == 0) {
      return RecentStrings.latin1(bytes, take(length), length);
    }
    return ByteBuffer.wrap(bytes, take(2 * length), 2 * length).asCharBuffer().toString();
  }

  public int[] getInts() {
    int length = getInt(0, WireWriter.MAX_INTS);
    WireReader frame = outermost();
    if (length > MAX_INTS_PER_FRAME - frame.intsGiven) {
      throw malformed("its runs expand to more than " + MAX_INTS_PER_FRAME + " numbers");
    }
    frame.intsGiven += length;
    int[] values = new int[length];
    int value = 0;
    int filled = 0;
    while (filled < length) {
      int zigzag = getInt();
      int step = (zigzag >>> 1) ^ -(zigzag & 1);
      for (int run = getInt(1, length - filled); run > 0; run--) {
        value += step;
        values[filled++] = value;
      }
    }
    return values;
  }

  /** A reader of the next record. This reader goes on behind it, however much of it is read. */
  public WireReader getRecord() {
    int start = skipBytes();
    return new WireReader(bytes, start, position, outermost());
  }

  /** The reader of the whole frame, which keeps what holds for all of its records. */
  WireReader outermost() {
    return outermost == null ? this : outermost;
  }

  private int take(int length) {
    requireRemaining(length);
    position += length;
    return position - length;
  }

  private void requireRemaining(int length) {
    if (length < 0 || length > end - position) {
      throw malformed(
          Integer.toUnsignedString(length) + " bytes are needed, " + (end - position) + " remain");
    }
  }

  private WireException malformed(String problem) {
    return new WireException("Malformed frame at byte " + position + ": " + problem);
  }
}
