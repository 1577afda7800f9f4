package dev.muster.process.launch;

import dev.muster.api.Signal;
import dev.muster.process.threads.Stages;
import dev.muster.spi.proctrack.Container;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;

/** Ends containers that no agent will. Nothing here blocks. */
public record Teardown(Executor workers) {
  private static final Duration KILL_PAUSE = Duration.ofMillis(20);
  private static final int KILL_ATTEMPTS = 100;

  /** Kills everything in a container, and destroys it once it is empty. */
  public CompletionStage<Void> clear(Container container) {
    return empty(container).thenComposeAsync(empty -> container.destroy(), workers);
  }

  /** Kills everything in a container, and completes when it is empty. */
  public CompletionStage<Void> empty(Container container) {
    return empty(container, KILL_ATTEMPTS);
  }

  /** A kill needs descriptors, which may be lacking until the first tasks have died. */
  private CompletionStage<Void> empty(Container container, int attempts) {
    CompletionStage<Void> empty =
        Stages.DONE
            .thenComposeAsync(ready -> container.signal(Signal.KILL), workers)
            .thenCompose(killed -> container.awaitEmpty());
    if (attempts == 1) {
      return empty;
    }
    return empty.exceptionallyComposeAsync(
        failure -> {
          LockSupport.parkNanos(KILL_PAUSE.toNanos());
          return empty(container, attempts - 1);
        },
        workers);
  }
}
