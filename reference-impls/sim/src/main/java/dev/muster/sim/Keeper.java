package dev.muster.sim;

import dev.muster.api.StepId;
import dev.muster.api.spi.StepContext;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.RecoverRequest;
import dev.muster.spi.proctrack.StartException;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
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

  private final Set<Key> unlaunched = new HashSet<>();

  private record Kept(StepContext step, TaskRecord record, CompletableFuture<Container> started) {}

  Keeper(Workspace workspace) {
    this.workspace = workspace;
  }

  void keep(StepContext step, TaskRecord record, CompletableFuture<Container> started) {
    steps.put(Key.of(step), new Kept(step, record, started));
    unlaunched.add(Key.of(step));
  }

  /** From now on the step's tasks may run. */
  void launching(StepContext step) {
    unlaunched.remove(Key.of(step));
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
    for (Kept kept : List.copyOf(steps.values())) {
      if (unlaunched.remove(Key.of(kept.step))) {
        workspace.recorder.container(Observation.Kind.LAUNCH_LOST, kept.step, "");
        forget(kept.step);
        kept.started.completeExceptionally(StartException.passingFault("its keeper died"));
      } else {
        kept.record.lose();
      }
    }
  }
}
