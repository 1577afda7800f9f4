package dev.muster.core.shared.journal;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Maps;
import com.google.common.primitives.Longs;
import dev.muster.api.spi.ArchiveRecord;
import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.PartRecord;
import dev.muster.core.shared.wire.WireException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * The facts that hold, in the order they were last written, and the changes since the last entry.
 *
 * <p>The snapshot is a rolling one. While the journal is more than twice the size of what holds,
 * each entry also repeats some of the oldest facts, and the entries that they came from can go. So
 * no commit pauses for long, and a restart reads about twice the live state at most.
 */
final class FactLog {
  /** A journal smaller than this is not worth shortening. */
  private static final long SLACK = 1 << 20;

  private static final long LEAST_REPEATED = 64 * 1024;
  private static final long MOST_REPEATED = 32 << 20;
  private static final int OVERHEAD = 16;

  /** An entry is likely to have as many changes as the last, up to so many. */
  private static final int USUAL_CHANGES = 1 << 14;

  final PartChanges parts = new PartChanges();
  private final FactTable facts = new FactTable();
  private final Deque<Integer> entrySizes = new ArrayDeque<>();
  private Map<Fact, byte[]> changes = new LinkedHashMap<>();
  private Map<List<Object>, ArchiveRecord> archiving = new LinkedHashMap<>();
  private List<ArchiveRecord> lastArchived = List.of();
  private long archivingBytes;
  private long lastSequence;
  private long neededByLast;
  private long changedBytes;
  private long liveBytes;
  private long journalBytes;

  void replay(JournalEntry entry) {
    if (lastSequence != 0 && entry.sequence() != lastSequence + 1) {
      throw new WireException("it follows entry " + lastSequence);
    }
    facts.loading(true);
    neededByLast =
        EntryFormat.decode(
            entry, (fact, value) -> replace(facts.get(fact), fact, value, entry.sequence()));
    count(entry);
    facts.loading(false);
  }

  /**
   * After the replay: the entry that should have been the first, if the journal starts too late.
   */
  OptionalLong missingStart() {
    return lastSequence != 0 && firstSequence() > neededByLast
        ? OptionalLong.of(neededByLast)
        : OptionalLong.empty();
  }

  Recovered snapshot() {
    return new Recovered(facts);
  }

  Optional<byte[]> find(Fact fact) {
    int row = facts.get(fact);
    return row == FactTable.NONE ? Optional.empty() : Optional.of(facts.bytes(row));
  }

  void set(Fact fact, byte[] value) {
    int old = facts.get(fact);
    int oldLength = old == FactTable.NONE ? 0 : facts.length(old);
    if (value.length != oldLength || (oldLength > 0 && !facts.isKnownToHold(old, value))) {
      replace(old, fact, value, lastSequence + 1);
      byte[] replaced = changes.put(fact, value);
      changedBytes += sizeOf(value.length) - (replaced == null ? 0 : sizeOf(replaced.length));
    }
  }

  void dropBytesFor(Fact fact, Encoding encoding) {
    int row = facts.get(fact);
    checkState(row != FactTable.NONE, "%s is not stored", fact);
    facts.dropBytesFor(row, encoding);
  }

  void archive(ArchiveRecord record) {
    archiving.put(List.of(record.job(), record.step()), record);
    archivingBytes += sizeOf(record.bytes().length);
  }

  void archive(PartRecord part) {
    parts.add(part);
    archivingBytes += sizeOf(part.bytes().orElseThrow().length);
  }

  /** The records that the archive may not have yet, oldest first. */
  List<ArchiveRecord> unstored() {
    return archiving.isEmpty()
        ? lastArchived
        : ImmutableList.<ArchiveRecord>builder()
            .addAll(lastArchived)
            .addAll(archiving.values())
            .build();
  }

  void lastEntryIsStored() {
    lastArchived = List.of();
    parts.lastEntryIsStored();
  }

  long archivingBytes() {
    return archivingBytes;
  }

  long changedBytes() {
    return changedBytes + parts.bytes();
  }

  boolean hasChanges() {
    return !changes.isEmpty() || !archiving.isEmpty() || parts.bytes() > 0;
  }

  JournalEntry nextEntry() {
    facts.unpin();
    if (journalBytes > 2 * liveBytes + SLACK) {
      repeatOldest(Longs.constrainToRange(2 * changedBytes, LEAST_REPEATED, MOST_REPEATED));
    }
    long sequence = lastSequence + 1;
    int oldest = facts.oldest();
    long oldestNeeded = oldest == FactTable.NONE ? sequence : sequenceOf(oldest);
    lastArchived = List.copyOf(archiving.values());
    JournalEntry entry =
        EntryFormat.encode(sequence, oldestNeeded, changes)
            .archiving(lastArchived)
            .withParts(parts.takeForEntry());
    archiving = new LinkedHashMap<>();
    archivingBytes = 0;
    changes = Maps.newLinkedHashMapWithExpectedSize(Math.min(changes.size(), USUAL_CHANGES));
    changedBytes = 0;
    count(entry);
    while (firstSequence() < oldestNeeded) {
      journalBytes -= entrySizes.removeFirst();
    }
    return entry;
  }

  private void repeatOldest(long budget) {
    for (long left = budget; left > 0; ) {
      int oldest = facts.oldest();
      if (oldest == FactTable.NONE || sequenceOf(oldest) > lastSequence) {
        return;
      }
      byte[] value = facts.bytes(oldest);
      changes.put(facts.fact(oldest), value);
      liveBytes += value.length - facts.length(oldest);
      facts.renew(oldest, value.length, lastSequence + 1);
      left -= sizeOf(value.length);
    }
  }

  private void replace(int old, Fact fact, byte[] value, long sequence) {
    if (old != FactTable.NONE) {
      liveBytes -= sizeOf(facts.length(old));
      facts.remove(old);
    }
    if (value.length > 0) {
      facts.add(fact, value, sequence);
      liveBytes += sizeOf(value.length);
    }
  }

  private long sequenceOf(int row) {
    int ahead = facts.sequence(row) - (int) lastSequence;
    return lastSequence + ahead;
  }

  private void count(JournalEntry entry) {
    lastSequence = entry.sequence();
    entrySizes.addLast(entry.bytes().length);
    journalBytes += entry.bytes().length;
  }

  private long firstSequence() {
    return lastSequence - entrySizes.size() + 1;
  }

  private static long sizeOf(int length) {
    return (long) length + OVERHEAD;
  }
}
