package dev.muster.core.shared.journal;

import dev.muster.api.spi.ArchiveRecord;
import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.PartRecord;
import dev.muster.api.spi.PartStore;
import dev.muster.api.spi.StateStore;
import dev.muster.core.shared.wire.WireException;
import java.io.IOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/** Writes a set of facts, and records for the archive, as a new journal. */
public final class JournalCopy {
  private static final int BYTES_PER_ENTRY = 4 << 20;

  private final StateStore store;
  private final FactLog log = new FactLog();

  private JournalCopy(StateStore store) {
    this.store = store;
  }

  public static JournalCopy into(StateStore empty) throws IOException {
    AtomicBoolean used = new AtomicBoolean();
    empty.open(entry -> used.set(true));
    if (used.get()) {
      throw new IOException(empty + " is not empty");
    }
    return new JournalCopy(empty);
  }

  /** A store that holds just these facts, and keeps nothing. Its table of parts is empty. */
  public static StateStore inMemory(Map<Fact, byte[]> facts) {
    return new StateStore() {
      @Override
      public void open(Consumer<JournalEntry> replay) {
        replay.accept(EntryFormat.encode(1, 1, facts));
      }

      @Override
      public void append(JournalEntry entry) {}

      @Override
      public Optional<PartStore> parts() {
        return Optional.of(
            new PartStore() {
              @Override
              public Map<UUID, byte[]> read(Set<UUID> ids) {
                return Map.of();
              }

              @Override
              public boolean expire(Instant lastUsedBefore) {
                return false;
              }
            });
      }
    };
  }

  /** Applies a whole entry to the facts, or else says what is wrong with it. */
  public static Optional<String> replay(JournalEntry entry, Map<Fact, byte[]> facts)
      throws IOException {
    Map<Fact, byte[]> changes = new HashMap<>();
    try {
      EntryFormat.decode(entry, changes::put);
    } catch (Seal.LaterVersion e) {
      throw Journal.refusal(entry, e);
    } catch (WireException e) {
      return Optional.of(String.valueOf(e.getMessage()));
    }
    changes.forEach(
        (fact, value) -> facts.compute(fact, (key, old) -> value.length == 0 ? null : value));
    return Optional.empty();
  }

  /** Returns false if the store has no archive. */
  public boolean archive(ArchiveRecord record) throws IOException {
    if (store.archive().isPresent()) {
      log.archive(record);
      appendIfOver(BYTES_PER_ENTRY);
    }
    return store.archive().isPresent();
  }

  public boolean hasParts() {
    return store.parts().isPresent();
  }

  /** Returns false if the store has no place for parts. */
  public boolean change(PartRecord part) throws IOException {
    if (hasParts()) {
      log.parts.add(part);
      appendIfOver(BYTES_PER_ENTRY);
    }
    return hasParts();
  }

  public void finish(Map<Fact, byte[]> facts) throws IOException {
    for (Map.Entry<Fact, byte[]> fact : facts.entrySet()) {
      log.set(fact.getKey(), fact.getValue());
      appendIfOver(BYTES_PER_ENTRY);
    }
    appendIfOver(0);
  }

  private void appendIfOver(long bytes) throws IOException {
    if (log.changedBytes() + log.archivingBytes() > bytes) {
      store.append(log.nextEntry());
    }
  }
}
