package dev.muster.process.threads;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.RejectedExecutionException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Helpers for completion stages. */
public final class Stages {
  /** A stage that has succeeded. */
  public static final CompletionStage<Void> DONE = CompletableFuture.completedStage(null);

  private static final Logger LOG = LoggerFactory.getLogger(Stages.class);

  private Stages() {}

  /** Runs an action when the stage completes, in whatever way. */
  public static void whenDone(CompletionStage<?> stage, Runnable action) {
    stage.whenComplete((result, failure) -> runLogged(action));
  }

  /** An exception would otherwise vanish into a stage that nobody looks at. */
  private static void runLogged(Runnable action) {
    try {
      action.run();
    } catch (RejectedExecutionException closing) {
      LOG.debug("An action came after its pool had closed", closing);
    } catch (RuntimeException | Error e) {
      LOG.error("An action failed", e);
    }
  }

  /**
   * Runs work, and returns what it threw, or null. An error is wrapped, so that it too ends the
   * work for those who wait.
   */
  public static @Nullable RuntimeException failureOf(Runnable work) {
    try {
      work.run();
      return null;
    } catch (RuntimeException e) {
      return e;
    } catch (Error e) {
      return new IllegalStateException(e.toString(), e);
    }
  }

  /** Completes when all of these have. */
  public static CompletableFuture<Void> all(Stream<? extends CompletionStage<?>> stages) {
    return CompletableFuture.allOf(
        stages.map(CompletionStage::toCompletableFuture).toArray(CompletableFuture<?>[]::new));
  }
}
