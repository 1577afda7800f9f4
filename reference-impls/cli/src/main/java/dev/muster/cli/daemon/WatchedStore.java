package dev.muster.cli.daemon;

import dev.muster.api.spi.JobArchive;
import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.StateStore;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;

/** A store that knows for how long it has failed or hung. */
final class WatchedStore implements StateStore {
  private final StateStore store;

  /** When the first call since the last success began, by {@link System#nanoTime}. */
  private volatile OptionalLong unansweredSince = OptionalLong.empty();

  private interface Call {
    void make() throws IOException;
  }

  WatchedStore(StateStore store) {
    this.store = store;
  }

  boolean hasFailedFor(Duration time) {
    return unansweredSince.stream().anyMatch(since -> System.nanoTime() - since > time.toNanos());
  }

  @Override
  public void open(Consumer<JournalEntry> replay) throws IOException {
    store.open(replay);
  }

  @Override
  public void append(JournalEntry entry) throws IOException {
    watch(() -> store.append(entry));
  }

  @Override
  public void check() throws IOException {
    watch(store::check);
  }

  @Override
  public Optional<JobArchive> archive() {
    return store.archive();
  }

  @Override
  public String toString() {
    return store.toString();
  }

  private void watch(Call call) throws IOException {
    unansweredSince = OptionalLong.of(unansweredSince.orElseGet(System::nanoTime));
    call.make();
    unansweredSince = OptionalLong.empty();
  }
}
