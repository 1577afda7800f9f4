package dev.muster.local.cluster;

import dev.muster.api.NodeSpec;
import dev.muster.api.Program;
import dev.muster.api.Signal;
import dev.muster.api.spi.CpuTopology;
import dev.muster.process.threads.Stages;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.ForwardingContainer;
import dev.muster.spi.proctrack.ForwardingTracker;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.StartRequest;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;

/** A tracker whose containers do not outlast the boot that started them. */
final class BootTracker extends ForwardingTracker {
  private static final CpuTopology SHARED =
      CpuTopology.unbound("the node shares its machine with others");

  private final ProcessTracker inner;
  private final BootResources resources;
  private final Executor workers;
  private final BooleanSupplier isOnlyNode;

  BootTracker(
      ProcessTracker tracker,
      BootResources resources,
      Executor workers,
      BooleanSupplier isOnlyNode) {
    super(tracker);
    inner = tracker;
    this.resources = resources;
    this.workers = workers;
    this.isOnlyNode = isOnlyNode;
  }

  @Override
  public boolean mayConfine() {
    return inner.mayConfine();
  }

  @Override
  public CompletionStage<CpuTopology> cpus(NodeSpec node) {
    return isOnlyNode.getAsBoolean() || !runs(Program.Kind.COMMAND)
        ? super.cpus(node)
        : CompletableFuture.completedFuture(SHARED);
  }

  @Override
  public CompletionStage<Container> start(StartRequest request) {
    return super.start(request)
        .thenApply(
            container ->
                new RegisteredContainer(container, resources.add(() -> tearDown(container))));
  }

  /**
   * Kills a container without waiting, since a process may survive SIGKILL. It is destroyed once
   * empty.
   */
  private void tearDown(Container container) {
    Stages.whenDone(
        container
            .signal(Signal.KILL)
            .thenCompose(killed -> container.awaitEmpty())
            .thenComposeAsync(empty -> container.destroy(), workers),
        () -> {});
  }

  private static final class RegisteredContainer extends ForwardingContainer {
    private final Roster<BootResources.Cleanup>.Place place;

    RegisteredContainer(Container container, Roster<BootResources.Cleanup>.Place place) {
      super(container);
      this.place = place;
    }

    @Override
    public CompletionStage<Void> destroy() {
      return place.leave() ? super.destroy() : Stages.DONE;
    }
  }
}
