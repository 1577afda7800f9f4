package dev.muster.sim;

import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.StateStore;
import java.io.IOException;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Consumer;

/** A store for a simulated controller, whose content a test can see, break and damage. */
final class MemoryStore implements StateStore {
  final NavigableMap<Long, JournalEntry> entries = new TreeMap<>();
  IOException failure;

  /** Whether a failing append takes effect all the same, as when only its answer is lost. */
  boolean storesWhileFailing;

  @Override
  public void open(Consumer<JournalEntry> replay) {
    entries.values().forEach(replay);
  }

  @Override
  public void append(JournalEntry entry) throws IOException {
    if (failure == null || storesWhileFailing) {
      entries.put(entry.sequence(), entry);
      entries.headMap(entry.oldestNeeded()).clear();
    }
    if (failure != null) {
      throw failure;
    }
  }

  long bytes() {
    return entries.values().stream().mapToLong(entry -> entry.bytes().length).sum();
  }
}
