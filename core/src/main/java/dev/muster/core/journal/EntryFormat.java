package dev.muster.core.journal;

import com.google.common.hash.Hashing;
import com.google.common.primitives.Bytes;
import dev.muster.api.spi.JournalEntry;
import dev.muster.core.wire.WireException;
import dev.muster.core.wire.WireReader;
import dev.muster.core.wire.WireWriter;
import java.util.Arrays;
import java.util.Map;
import java.util.function.BiConsumer;

/** An entry is a version, its own numbers, facts that were set or removed, and a checksum. */
final class EntryFormat {
  private static final int VERSION = 1;
  private static final byte[] REMOVED = {};

  private EntryFormat() {}

  /** A value of no bytes means that the fact is removed. */
  static byte[] removed() {
    return REMOVED;
  }

  static JournalEntry encode(long sequence, long oldestNeeded, Map<Fact, byte[]> changes) {
    WireWriter out =
        new WireWriter()
            .putInt(VERSION)
            .putLong(sequence)
            .putLong(oldestNeeded)
            .putInt(changes.size());
    changes.forEach(
        (fact, value) ->
            out.putInt(fact.kind().code)
                .putLong(fact.owner())
                .putLong(fact.item())
                .putBytes(value));
    byte[] content = out.toBytes();
    return JournalEntry.of(
        sequence, oldestNeeded, Bytes.concat(content, checksum(content, content.length)));
  }

  /** Returns the oldest entry that was needed when this one was written. */
  static long decode(JournalEntry entry, BiConsumer<Fact, byte[]> change) {
    byte[] bytes = entry.bytes();
    int length = bytes.length - Integer.BYTES;
    if (length < 1
        || !Arrays.equals(checksum(bytes, length), 0, Integer.BYTES, bytes, length, bytes.length)) {
      throw new WireException("its checksum does not match its " + bytes.length + " bytes");
    }
    WireReader in = new WireReader(bytes, 0, length);
    int version = in.getInt();
    if (version != VERSION) {
      throw new WireException(
          "it has format version " + version + ", and this Muster reads up to " + VERSION);
    }
    long sequence = in.getLong();
    if (sequence != entry.sequence()) {
      throw new WireException("it was written as entry " + sequence);
    }
    long oldestNeeded = in.getLong();
    for (int i = in.getCount(); i > 0; i--) {
      change.accept(Fact.Kind.withCode(in.getInt()).of(in.getLong(), in.getLong()), in.getBytes());
    }
    return oldestNeeded;
  }

  private static byte[] checksum(byte[] bytes, int length) {
    return Hashing.crc32c().hashBytes(bytes, 0, length).asBytes();
  }
}
