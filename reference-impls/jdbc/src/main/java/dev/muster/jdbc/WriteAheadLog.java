package dev.muster.jdbc;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.OptionalLong;

/**
 * Tells damage in SQLite's log from a write that a crash has torn. SQLite stops at the first bad
 * frame in both cases, and would drop acknowledged commits without a word.
 *
 * <p>A commit is synced before the next one begins, so only the last can be torn. Each frame's
 * checksum continues that of the frame before (sqlite.org/fileformat2.html, section 4). A frame
 * that continues a commit frame thus proves that all before it was once whole.
 */
final class WriteAheadLog {
  private static final int HEADER = 32;
  private static final int FRAME_HEADER = 24;
  private static final int BIG_ENDIAN_MAGIC = 0x377f0683;

  private WriteAheadLog() {}

  /** Where the first bad part starts, unless there is none or it may be a torn tail. */
  static OptionalLong damageIn(Path log, int pageSize) throws IOException {
    try (InputStream in = new BufferedInputStream(Files.newInputStream(log))) {
      ByteBuffer header = ByteBuffer.wrap(in.readNBytes(HEADER));
      return header.limit() < HEADER ? OptionalLong.empty() : scan(in, header, pageSize);
    } catch (NoSuchFileException closedCleanly) {
      return OptionalLong.empty();
    }
  }

  private static OptionalLong scan(InputStream in, ByteBuffer header, int pageSize)
      throws IOException {
    ByteOrder order =
        header.getInt(0) == BIG_ENDIAN_MAGIC ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
    long previous = header.getLong(24);
    boolean headerIsWhole = header.getInt(0) != 0 && checksum(0, header, order, 0, 24) == previous;
    long firstBad = headerIsWhole ? -1 : 0;
    boolean afterCommit = false;
    ByteBuffer frame = ByteBuffer.allocate(FRAME_HEADER + pageSize);
    for (long at = HEADER;
        in.readNBytes(frame.array(), 0, frame.limit()) == frame.limit();
        at += frame.limit()) {
      // Frames with another salt are left over from before the log was last restarted.
      boolean whole =
          frame.getInt(0) != 0
              && (!headerIsWhole || frame.getLong(8) == header.getLong(16))
              && frame.getLong(16)
                  == checksum(
                      checksum(previous, frame, order, 0, 8),
                      frame,
                      order,
                      FRAME_HEADER,
                      frame.limit());
      if (firstBad >= 0 && whole && afterCommit) {
        return OptionalLong.of(firstBad);
      }
      if (firstBad < 0 && !whole) {
        firstBad = at;
      }
      afterCommit = frame.getInt(4) != 0;
      previous = frame.getLong(16);
    }
    return OptionalLong.empty();
  }

  private static long checksum(long start, ByteBuffer bytes, ByteOrder order, int from, int to) {
    ByteBuffer words = bytes.duplicate().order(order);
    int first = (int) (start >>> 32);
    int second = (int) start;
    for (int i = from; i < to; i += 8) {
      first += words.getInt(i) + second;
      second += words.getInt(i + 4) + first;
    }
    return (long) first << 32 | Integer.toUnsignedLong(second);
  }
}
