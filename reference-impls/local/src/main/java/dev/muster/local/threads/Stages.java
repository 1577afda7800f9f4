package dev.muster.local.threads;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.stream.Stream;

/** Helpers for completion stages. */
public final class Stages {
  /** A stage that has succeeded. */
  public static final CompletionStage<Void> DONE = CompletableFuture.completedStage(null);

  private Stages() {}

  /** Runs an action when the stage completes, in whatever way. */
  public static void whenDone(CompletionStage<?> stage, Runnable action) {
    stage.whenComplete((result, failure) -> action.run());
  }

  /** Completes when all of these have. */
  public static CompletableFuture<Void> all(Stream<? extends CompletionStage<?>> stages) {
    return CompletableFuture.allOf(
        stages.map(CompletionStage::toCompletableFuture).toArray(CompletableFuture<?>[]::new));
  }
}
