package dev.muster.local.cluster;

import dev.muster.api.Program;
import dev.muster.api.Signal;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.process.threads.Stages;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.StartRequest;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;

/** A tracker whose containers do not outlast the boot that started them. */
record BootTracker(ProcessTracker tracker, BootResources resources, Executor workers)
    implements ProcessTracker {
  @Override
  public String name() {
    return tracker.name();
  }

  @Override
  public boolean runs(Program.Kind kind) {
    return tracker.runs(kind);
  }

  @Override
  public boolean runsAsJobUser() {
    return tracker.runsAsJobUser();
  }

  @Override
  public boolean neverBlocks() {
    return tracker.neverBlocks();
  }

  @Override
  public Duration startTimeout() {
    return tracker.startTimeout();
  }

  @Override
  public CompletionStage<List<String>> caveats() {
    return tracker.caveats();
  }

  @Override
  public CompletionStage<Container> start(StartRequest request) {
    return tracker
        .start(request)
        .thenApply(
            container -> {
              Container registered = new RegisteredContainer(container, resources);
              resources.add(registered, () -> tearDown(container));
              return registered;
            });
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

  private static final class RegisteredContainer implements Container {
    private final Container container;
    private final BootResources resources;

    RegisteredContainer(Container container, BootResources resources) {
      this.container = container;
      this.resources = resources;
    }

    @Override
    public String handle() {
      return container.handle();
    }

    @Override
    public CompletionStage<Void> signal(Signal signal) {
      return container.signal(signal);
    }

    @Override
    public CompletionStage<Void> signalTasks(Signal signal) {
      return container.signalTasks(signal);
    }

    @Override
    public CompletionStage<Void> announce(String line) {
      return container.announce(line);
    }

    @Override
    public CompletionStage<List<ProcessInfo>> inspect() {
      return container.inspect();
    }

    @Override
    public CompletionStage<Void> awaitEmpty() {
      return container.awaitEmpty();
    }

    @Override
    public CompletionStage<Void> write(byte[] bytes) {
      return container.write(bytes);
    }

    @Override
    public void closeInput() {
      container.closeInput();
    }

    @Override
    public CompletionStage<Void> destroy() {
      return resources.remove(this) ? container.destroy() : Stages.DONE;
    }
  }
}
