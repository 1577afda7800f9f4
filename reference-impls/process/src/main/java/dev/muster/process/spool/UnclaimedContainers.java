package dev.muster.process.spool;

import dev.muster.process.keeper.detached.KeeperLink;
import dev.muster.process.keeper.detached.Keepers;
import dev.muster.process.launch.Grant;
import dev.muster.process.launch.ProcessContainer;
import dev.muster.process.launch.Teardown;
import dev.muster.process.threads.Stages;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.RecoverRequest;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.TaskListener;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The containers that earlier agents left, until this one asks for them or they are cleared. */
final class UnclaimedContainers {
  private static final Logger LOG = LoggerFactory.getLogger(UnclaimedContainers.class);

  private final Map<String, ContainerRecord> records = new LinkedHashMap<>();

  /** The names of the containers whose tasks may have run before the spool was opened. */
  private final List<String> begun;

  private final Containers containers;
  private final Keepers keepers;
  private final ContainerRegistry registry;
  private final Teardown teardown;

  UnclaimedContainers(
      List<ContainerRecord> found,
      Containers containers,
      Keepers keepers,
      ContainerRegistry registry,
      Executor workers) {
    found.forEach(record -> records.put(record.name(), record));
    begun = found.stream().filter(ContainerRecord::begun).map(ContainerRecord::name).toList();
    this.containers = containers;
    this.keepers = keepers;
    this.registry = registry;
    teardown = new Teardown(workers);
  }

  /** As {@link ProcessTracker#recover}. Blocks, and may throw. */
  CompletionStage<Optional<Container>> recover(RecoverRequest request, TaskListener listener) {
    Grant grant = Grant.of(request.step());
    ContainerRecord record;
    Optional<KeeperLink> keeper;
    synchronized (this) {
      Optional<String> name =
          request
              .handle()
              .map(ContainerNames::inHandle)
              .or(
                  () ->
                      ContainerNames.latest(
                          records.keySet(), request.step().id().toString(), grant));
      record = name.map(records::get).orElse(null);
      if (record == null) {
        if (name.filter(registry::has).isPresent()) {
          throw new IllegalStateException(
              name.get() + " is already claimed, or is being cleared away");
        }
        return CompletableFuture.completedStage(Optional.empty());
      }
      keeper = keepers.find(record.parent());
      records.remove(record.name());
    }
    if (!record.begun() && !record.taskList().ranks().isEmpty()) {
      return clear(record).thenApply(cleared -> Optional.empty());
    }
    ProcessContainer container = containers.rebuild(record, keeper, Optional.of(grant), listener);
    try {
      container.start();
      return CompletableFuture.completedStage(Optional.of(container));
    } catch (StartException failed) {
      LOG.info("The start of {} had failed: {}", record.name(), failed.getMessage());
      return teardown.clear(container).thenApply(cleared -> Optional.empty());
    }
  }

  /** As {@link ProcessTracker#neverStarted}. */
  boolean neverStarted(RecoverRequest request) {
    String prefix = ContainerNames.prefix(request.step().id().toString(), Grant.of(request.step()));
    return request.handle().isEmpty()
        && begun.stream().noneMatch(name -> name.startsWith(prefix))
        && !registry.mayHaveSpent(prefix);
  }

  /** Kills and removes the containers whose names pass a test. Does not block. */
  synchronized CompletionStage<Void> clear(Predicate<String> which) {
    List<ContainerRecord> toKill =
        records.values().stream().filter(record -> which.test(record.name())).toList();
    toKill.forEach(record -> records.remove(record.name()));
    return Stages.all(
        toKill.stream()
            .map(
                record ->
                    Stages.DONE
                        .thenComposeAsync(ready -> clear(record), teardown.workers())
                        .whenComplete(
                            (done, failure) -> {
                              if (failure != null) {
                                LOG.warn(
                                    "Cannot clear {} away: {}", record.name(), failure.toString());
                              }
                            })));
  }

  private CompletionStage<Void> clear(ContainerRecord record) {
    LOG.info(
        "Clearing away {}, which an earlier agent left and this one does not take over",
        record.name());
    ProcessContainer container =
        containers.rebuild(
            record, keepers.reachable(record.parent()), Optional.empty(), Containers.IGNORE_EVENTS);
    try {
      container.start();
    } catch (StartException failed) {
      // Some of its tasks may have run, and are killed like any others.
    }
    return teardown.clear(container);
  }
}
