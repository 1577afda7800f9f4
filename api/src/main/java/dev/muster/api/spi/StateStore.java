package dev.muster.api.spi;

import java.io.IOException;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Keeps a controller's journal: numbered entries of opaque bytes. The controller confirms nothing
 * to a client and orders nothing on a node before the entry that records it has been appended. It
 * checks each entry's integrity itself, and keeps the journal short by writing what still holds
 * into later entries.
 *
 * <p><b>Threading.</b> {@link #open} is called once, on the thread that starts the controller.
 * {@link #append} is called on the plugin executor, one call at a time. Both may block. Whoever
 * made the store closes it, after the controller.
 */
public interface StateStore {
  /**
   * Becomes the journal's only writer, and hands over its entries in order. It may wait for an
   * earlier writer to go; from its return on, that writer's appends must fail.
   *
   * @throws IOException if the store is in use, damaged or of a later version, saying where. What
   *     it holds is left as it is, also when {@code replay} throws.
   */
  void open(Consumer<JournalEntry> replay) throws IOException;

  /**
   * Adds an entry, whole or not at all, and returns when it would survive a power cut. Entries
   * below its {@link JournalEntry#oldestNeeded()} may be deleted with it or later, oldest first.
   *
   * <p>After a failure, or {@link dev.muster.api.ClusterConfig#pluginTimeout()} without an answer,
   * the controller refuses changes. It repeats a failed call with the same entry until it succeeds,
   * so an entry that is already there is no error.
   *
   * @throws Deposed if another writer has opened the store. The controller then closes.
   */
  void append(JournalEntry entry) throws IOException;

  /**
   * Checks that an append could be expected to work. The controller calls it in place of one when
   * it has had nothing to store for a {@link dev.muster.api.ClusterConfig#retryInterval()}, and
   * takes a failure the same way.
   *
   * @throws Deposed if another writer has opened the store
   */
  default void check() throws IOException {}

  /** Where ended jobs go. Without it they are forgotten when they leave the controller's memory. */
  default Optional<JobArchive> archive() {
    return Optional.empty();
  }

  /** Another controller has taken the store over. */
  final class Deposed extends IOException {
    private static final long serialVersionUID = 1;

    /** An exception that says who took over, or how that was noticed. */
    public Deposed(String message) {
      super(message);
    }
  }
}
