package dev.muster.api;

import java.util.concurrent.CompletableFuture;

/** Feeds the standard input of a step's tasks. Use it from one thread at a time. */
public interface TaskInput extends AutoCloseable {
  /**
   * Sends up to 1 MiB, and completes when there is room for more: wait for that before the next
   * write. Completes with false if the step has ended, so that nobody will read any more.
   */
  CompletableFuture<Boolean> write(byte[] bytes);

  /** Ends the input after what was written. Does not wait. */
  @Override
  void close();
}
