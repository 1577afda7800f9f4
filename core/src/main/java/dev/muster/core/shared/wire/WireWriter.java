package dev.muster.core.shared.wire;

import static com.google.common.base.Preconditions.checkArgument;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * Writes fields one after another, for a {@link WireReader} to read in the same order.
 *
 * <p>A frame is a version byte, a type byte and fields. Fields have no tags: a frame or record
 * grows only at its end, where an older reader does not look.
 */
public final class WireWriter {
  /** The longest array that {@link #putInts} takes. */
  public static final int MAX_INTS = 1 << 20;

  /** The version of the protocol between machines. What is stored has a version of its own. */
  public static final int VERSION = 2;

  private static final int MAX_VARINT_BYTES = 10;

  /** From this length on, the JDK's bulk copies beat a loop over the characters. */
  private static final int LONG_TEXT = 48;

  private byte[] buffer;
  private int size;

  public WireWriter() {
    this(64);
  }

  public WireWriter(int capacity) {
    buffer = new byte[capacity];
  }

  /** Starts a frame of a type from 1 to 255. */
  public static WireWriter frame(int type) {
    return new WireWriter().restart(type);
  }

  /** Drops what was written and starts a frame in the same buffer. */
  public WireWriter restart(int type) {
    checkArgument(type >= 1 && type <= 255, "Frame type %s is not from 1 to 255", type);
    buffer[0] = VERSION;
    buffer[1] = (byte) type;
    size = 2;
    return this;
  }

  /** How many bytes have been written. */
  public int size() {
    return size;
  }

  /** Goes back to an earlier {@link #size}, so that several frames can share their beginning. */
  public WireWriter rewind(int earlierSize) {
    size = Objects.checkIndex(earlierSize, size + 1);
    return this;
  }

  /** Takes one byte for 0 to 127, and five for a negative value. */
  public WireWriter putInt(int value) {
    return putLong(Integer.toUnsignedLong(value));
  }

  /** Takes one byte for 0 to 127, and ten for a negative value. */
  public WireWriter putLong(long value) {
    int at = size;
    if ((value & ~0x7fL) == 0 && at < buffer.length) {
      buffer[at] = (byte) value;
      size = at + 1;
    } else {
      reserve(MAX_VARINT_BYTES);
      size = writeVarint(buffer, at, value);
    }
    return this;
  }

  /** Takes eight bytes: for values that are seldom small. */
  public WireWriter putFixedLong(long value) {
    reserve(Long.BYTES);
    WireReader.LONGS.set(buffer, size, value);
    size += Long.BYTES;
    return this;
  }

  public WireWriter putBoolean(boolean value) {
    return putInt(value ? 1 : 0);
  }

  public WireWriter putBytes(byte[] bytes) {
    return putBytes(bytes, 0, bytes.length);
  }

  public WireWriter putBytes(byte[] bytes, int offset, int length) {
    return putInt(length).append(bytes, offset, length);
  }

  /** Bytes with no length before them, which nothing may follow. */
  WireWriter putRest(byte[] bytes) {
    return append(bytes, 0, bytes.length);
  }

  /** Bytes with no length before them, which the reader takes for the fields that they hold. */
  public WireWriter putFields(byte[] bytes, int offset, int length) {
    return append(bytes, offset, length);
  }

  private WireWriter append(byte[] bytes, int offset, int length) {
    reserve(Math.max(length, 2 * Long.BYTES));
    // Moving two words, and overwriting the excess later, is quicker than calling a copy routine.
    if (length <= 2 * Long.BYTES && bytes.length - offset >= 2 * Long.BYTES) {
      WireReader.LONGS.set(buffer, size, (long) WireReader.LONGS.get(bytes, offset));
      WireReader.LONGS.set(
          buffer, size + Long.BYTES, (long) WireReader.LONGS.get(bytes, offset + Long.BYTES));
    } else {
      System.arraycopy(bytes, offset, buffer, size, length);
    }
    size += length;
    return this;
  }

  /**
   * Writes Latin-1 where that will do, else UTF-16 code units. UTF-8 would lose lone surrogates,
   * which stand for raw bytes in arguments.
   */
  public WireWriter putString(String text) {
    int length = text.length();
    if (length >= LONG_TEXT) {
      // Encoding turns what Latin-1 lacks into question marks, which the comparison finds.
      byte[] narrow = text.getBytes(ISO_8859_1);
      if (text.equals(new String(narrow, ISO_8859_1))) {
        return putInt(length << 1).append(narrow, 0, length);
      }
    }
    int allBits = 0;
    for (int i = 0; i < length; i++) {
      allBits |= text.charAt(i);
    }
    boolean wide = allBits > 0xff;
    putInt(length << 1 | (wide ? 1 : 0)).reserve(wide ? Math.multiplyExact(2, length) : length);
    if (wide) {
      ByteBuffer.wrap(buffer, size, 2 * length).asCharBuffer().put(text);
      size += 2 * length;
    } else {
      for (int i = 0; i < length; i++) {
        buffer[size + i] = (byte) text.charAt(i);
      }
      size += length;
    }
    return this;
  }

  /** Writes runs of equal differences, so both repeated and consecutive values are cheap. */
  public WireWriter putInts(int[] values) {
    checkArgument(
        values.length <= MAX_INTS, "%s numbers are over the limit of %s", values.length, MAX_INTS);
    putInt(values.length);
    int start = 0;
    while (start < values.length) {
      int step = values[start] - (start == 0 ? 0 : values[start - 1]);
      int end = start + 1;
      while (end < values.length && values[end] - values[end - 1] == step) {
        end++;
      }
      putInt((step << 1) ^ (step >> 31)).putInt(end - start);
      start = end;
    }
    return this;
  }

  /** Writes the fields behind their length, so that the record can gain fields later. */
  public WireWriter putRecord(Consumer<WireWriter> fields) {
    int lengthAt = beginRecord();
    fields.accept(this);
    return endRecord(lengthAt);
  }

  /** Leaves room for a length, and returns the place to give to {@link #endRecord}. */
  int beginRecord() {
    return putInt(0).size - 1;
  }

  WireWriter endRecord(int lengthAt) {
    int length = size - lengthAt - 1;
    int shift = varintSize(length) - 1;
    if (shift > 0) {
      reserve(shift);
      System.arraycopy(buffer, lengthAt + 1, buffer, lengthAt + 1 + shift, length);
      size += shift;
    }
    writeVarint(buffer, lengthAt, length);
    return this;
  }

  /** A copy of what was written. */
  public byte[] toBytes() {
    return Arrays.copyOf(buffer, size);
  }

  /**
   * What {@code putBytes} and then {@link #toBytes()} would give, but copies the last field only
   * once and leaves this writer as it is.
   */
  public byte[] toBytesEndingWith(byte[] last, int offset, int length) {
    int lastAt = size + varintSize(length);
    byte[] bytes = new byte[Math.addExact(lastAt, length)];
    System.arraycopy(last, offset, bytes, lastAt, length);
    System.arraycopy(buffer, 0, bytes, 0, size);
    writeVarint(bytes, size, length);
    return bytes;
  }

  private void reserve(int bytes) {
    if (bytes > buffer.length - size) {
      buffer = Arrays.copyOf(buffer, Math.max(Math.addExact(size, bytes), 2 * buffer.length));
    }
  }

  private static int writeVarint(byte[] into, int at, long value) {
    while ((value & ~0x7fL) != 0) {
      into[at++] = (byte) (value | 0x80);
      value >>>= 7;
    }
    into[at] = (byte) value;
    return at + 1;
  }

  private static int varintSize(int value) {
    return (Integer.SIZE - Integer.numberOfLeadingZeros(value | 1) + 6) / 7;
  }
}
