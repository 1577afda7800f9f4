package dev.muster.core.shared.journal;

import dev.muster.api.spi.JournalEntry;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Map;
import java.util.function.BiConsumer;

/** An entry is a version, its own numbers, facts that were set or removed, and a checksum. */
final class EntryFormat {

  private static final byte[] REMOVED = {};

  /** The numbers before a fact or an entry seldom take more. */
  private static final int HEAD_BYTES = 16;

  private EntryFormat() {}

  /** A value of no bytes means that the fact is removed. */
  static byte[] removed() {
    return REMOVED;
  }

  static JournalEntry encode(long sequence, long oldestNeeded, Map<Fact, byte[]> changes) {
    long size = HEAD_BYTES;
    for (byte[] value : changes.values()) {
      size += HEAD_BYTES + value.length;
    }
    WireWriter out =
        Seal.begin(Math.toIntExact(size))
            .putLong(sequence)
            .putLong(oldestNeeded)
            .putInt(changes.size());
    changes.forEach(
        (fact, value) ->
            out.putInt(fact.kind().code)
                .putLong(fact.owner())
                .putLong(fact.item())
                .putBytes(value));

    return JournalEntry.of(sequence, oldestNeeded, Seal.end(out));
  }

  /** Returns the oldest entry that was needed when this one was written. */
  static long decode(JournalEntry entry, BiConsumer<Fact, byte[]> change) {
    WireReader in = Seal.open(entry.bytes());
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
}
