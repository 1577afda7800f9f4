package dev.muster.sim;

import dev.muster.api.StepId;
import dev.muster.api.spi.StepContext;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.RecoverRequest;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** Starts one machine's tasks and remembers what they have told, for whichever agent asks. */
final class Keeper {
  private record Key(StepId step, int restarts) {
    static Key of(StepContext step) {
      return new Key(step.id(), step.job().restarts());
    }
  }

  final Workspace workspace;

  /** From the request to start until the container is destroyed. */
  private final Map<Key, Kept> steps = new LinkedHashMap<>();

  private final Set<Key> failed = new HashSet<>();

  private record Kept(TaskRecord record, CompletableFuture<Container> started) {}

  Keeper(Workspace workspace) {
    this.workspace = workspace;
  }

  void keep(StepContext step, TaskRecord record, CompletableFuture<Container> started) {
    steps.put(Key.of(step), new Kept(record, started));
  }

  void forget(StepContext step) {
    steps.remove(Key.of(step));
  }

  void startFailed(StepContext step) {
    forget(step);
    failed.add(Key.of(step));
  }

  boolean neverStarted(StepContext step) {
    return !failed.contains(Key.of(step));
  }

  CompletionStage<Optional<Container>> recover(RecoverRequest request) {
    Kept kept = steps.get(Key.of(request.step()));
    if (kept == null) {
      return CompletableFuture.completedStage(Optional.empty());
    }
    kept.record.replayTo(request.listener());
    return kept.started.handle((container, failure) -> Optional.ofNullable(container));
  }

  /** The tasks live on in their containers, but nobody will learn how they end. */
  void crash() {
    steps.values().forEach(kept -> kept.record.lose());
  }
}
