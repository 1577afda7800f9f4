package dev.muster.core.journal;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.ArchiveRecord;
import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.StateStore;
import dev.muster.core.wire.WireException;
import dev.muster.core.wire.WireWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Collects what has changed since the last commit. With no store, it does nothing at all. */
public final class Journal {
  /** Keeps a commit quick when many jobs are due for the archive at once. */
  private static final int ARCHIVED_PER_ENTRY = 2 << 20;

  final @Nullable Ledger ledger;
  private final boolean hasArchive;
  private final Set<Durable> touched = new LinkedHashSet<>();
  private Runnable onChange = () -> {};

  private Journal(@Nullable Ledger ledger, boolean hasArchive) {
    this.hasArchive = hasArchive;
    this.ledger = ledger;
  }

  public static Journal none() {
    return new Journal(null, false);
  }

  /** Reads a store, and refuses one that is not whole. */
  public static Journal open(StateStore store) throws IOException {
    Ledger ledger = new Ledger();
    try {
      store.open(
          entry -> {
            try {
              ledger.replay(entry);
            } catch (WireException e) {
              throw new UncheckedIOException(refusal(entry, e));
            }
          });
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
    OptionalLong missing = ledger.missingStart();
    if (missing.isPresent()) {
      throw new StateStore.Damaged(
          "journal entry " + missing.getAsLong() + " is needed, and is missing");
    }
    return new Journal(ledger, store.archive().isPresent());
  }

  static IOException refusal(JournalEntry entry, WireException cause) {
    String message = "journal entry " + entry.sequence() + " cannot be used: " + cause.getMessage();
    return cause instanceof Seal.LaterVersion
        ? new IOException(message)
        : new StateStore.Damaged(message);
  }

  public Recovered recovered() {
    return new Recovered(ledger == null ? new TreeMap<>() : ledger.all());
  }

  /** Has this saved before the next commit. Saving what has not changed writes nothing. */
  public void touch(Durable changed) {
    if (ledger != null && touched.add(changed)) {
      onChange.run();
    }
  }

  public void put(Fact fact, Consumer<WireWriter> value) {
    if (ledger != null) {
      WireWriter out = new WireWriter();
      value.accept(out);
      ledger.set(fact, out.toBytes());
      onChange.run();
    }
  }

  public void remove(Fact fact) {
    if (ledger != null) {
      ledger.set(fact, EntryFormat.removed());
      onChange.run();
    }
  }

  public boolean hasArchive() {
    return hasArchive;
  }

  public boolean hasRoomToArchive() {
    return requireNonNull(ledger).archivingBytes() < ARCHIVED_PER_ENTRY;
  }

  /** Adds to the archive with the next commit, and so together with the removal of its facts. */
  public void archive(ArchiveRecord record) {
    requireNonNull(ledger).archive(record);
    onChange.run();
  }

  public List<ArchiveRecord> unstoredRecords() {
    return requireNonNull(ledger).unstored();
  }

  void onChange(Runnable action) {
    onChange = action;
  }

  void saveTouched() {
    List<Durable> saving = List.copyOf(touched);
    touched.clear();
    saving.forEach(changed -> changed.save(this));
  }
}
