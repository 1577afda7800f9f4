package dev.muster.core.shared.journal;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.ArchiveRecord;
import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.PartRecord;
import dev.muster.api.spi.PartStore;
import dev.muster.api.spi.StateStore;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Collects what has changed since the last commit. With no store, it does nothing at all. */
public final class Journal {
  /** Keeps a commit quick when many jobs are due for the archive at once. */
  private static final int ARCHIVED_PER_ENTRY = 2 << 20;

  final @Nullable FactLog log;
  private final @Nullable StoreWriter writer;
  private final boolean hasArchive;
  private final Optional<PartStore> parts;
  private Set<Durable> touched = new LinkedHashSet<>();
  private Runnable onChange = () -> {};

  private Journal(@Nullable FactLog log, @Nullable StateStore store) {
    this.writer = store == null ? null : new StoreWriter(store);
    this.hasArchive = store != null && store.archive().isPresent();
    this.parts = store == null ? Optional.empty() : store.parts();
    this.log = log;
  }

  public static Journal none() {
    return new Journal(null, null);
  }

  /** Reads a store, and refuses one that is not whole. */
  public static Journal open(StateStore store) throws IOException {
    return read(store, false);
  }

  static Journal read(StateStore store, boolean again) throws IOException {
    FactLog log = new FactLog();
    Consumer<JournalEntry> replay =
        entry -> {
          try {
            log.replay(entry);
          } catch (WireException e) {
            throw new UncheckedIOException(refusal(entry, e));
          }
        };
    try {
      if (again) {
        store.reread(replay);
      } else {
        store.open(replay);
      }
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
    OptionalLong missing = log.missingStart();
    if (missing.isPresent()) {
      throw new StateStore.Damaged(
          "journal entry " + missing.getAsLong() + " is needed, and is missing");
    }
    return new Journal(log, store);
  }

  static IOException refusal(JournalEntry entry, WireException cause) {
    String message = "journal entry " + entry.sequence() + " cannot be used: " + cause.getMessage();
    return cause instanceof Seal.LaterVersion
        ? new IOException(message)
        : new StateStore.Damaged(message);
  }

  public Optional<StoreWriter> writer() {
    return Optional.ofNullable(writer);
  }

  public Recovered recovered() {
    return log == null ? new Recovered(new FactTable()) : log.snapshot();
  }

  /** Has this saved before the next commit. Saving what has not changed writes nothing. */
  public void touch(Durable changed) {
    if (log != null && touched.add(changed)) {
      onChange.run();
    }
  }

  public <T> void put(Fact fact, Codec<T> codec, T value) {
    put(fact, () -> codec.toBytes(value));
  }

  /** The value is encoded at once, and only if there is a store. */
  public void put(Fact fact, Encoding value) {
    if (log != null) {
      log.set(fact, value.toBytes(fact.kind()));
      onChange.run();
    }
  }

  /**
   * As {@link #put}, but keeps no copy: the value is encoded again whenever a snapshot needs it. It
   * must be put again whenever it changes, and is then always written.
   */
  public void putLive(Fact fact, Encoding value) {
    put(fact, value);
    restored(fact, value);
  }

  /** Lets go of the copy of such a value, which has been read back. */
  public void restored(Fact fact, Encoding value) {
    if (log != null) {
      log.dropBytesFor(fact, value);
    }
  }

  /** The value of a fact that holds. */
  public <T> T get(Fact fact, Codec<T> codec) {
    return codec.fromBytes(requireNonNull(log).find(fact).orElseThrow());
  }

  public void remove(Fact fact) {
    if (log != null) {
      log.set(fact, EntryFormat.removed());
      onChange.run();
    }
  }

  /** Whether there is a store. */
  public boolean isKept() {
    return log != null;
  }

  public boolean hasArchive() {
    return hasArchive;
  }

  /** The size of the changes that wait for the next commit. */
  public long unstoredBytes() {
    return log == null ? 0 : log.changedBytes();
  }

  public boolean hasRoomToArchive() {
    return requireNonNull(log).archivingBytes() < ARCHIVED_PER_ENTRY;
  }

  /** Adds to the archive with the next commit, and so together with the removal of its facts. */
  public void archive(ArchiveRecord record) {
    requireNonNull(log).archive(record);
    onChange.run();
  }

  /** Stores a part that a record names. It takes up the commit's room as the record would have. */
  public void archive(PartRecord part) {
    requireNonNull(log).archive(part);
    onChange.run();
  }

  public List<ArchiveRecord> unstoredRecords() {
    return requireNonNull(log).unstored();
  }

  public Optional<PartStore> parts() {
    return parts;
  }

  /** Changes a part in the store with the next commit. */
  public void change(PartRecord part) {
    requireNonNull(log).parts.add(part);
    onChange.run();
  }

  public PartChanges partChanges() {
    return requireNonNull(log).parts;
  }

  void onChange(Runnable action) {
    onChange = action;
  }

  void saveTouched() {
    if (!touched.isEmpty()) {
      Set<Durable> saving = touched;
      touched = new LinkedHashSet<>(); // Clearing costs as much as the set has ever held.
      saving.forEach(changed -> changed.save(this));
    }
  }
}
