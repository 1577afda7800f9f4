package dev.muster.core.agent.work;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Signal;
import dev.muster.api.Usage;
import dev.muster.api.spi.HookActivity;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.TaskListener;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The processes of one task epilog, from their start until their container is gone. Any thread. */
final class EpilogTasks implements TaskListener, HookActivity {
  private final String name;
  private final AtomicInteger running;

  /** Completes when all have exited, or when they are to be killed. */
  private final CompletableFuture<Void> over = new CompletableFuture<>();

  private volatile @Nullable Container container;
  private volatile String failure = "";

  EpilogTasks(String name, int count) {
    this.name = name;
    this.running = new AtomicInteger(count);
  }

  /** Whatever they leave running is killed. The stage fails if one of them has. */
  CompletionStage<Void> awaitEnd(Container started, Executor pluginThreads) {
    container = started;
    return over.thenComposeAsync(unused -> started.signal(Signal.KILL), pluginThreads)
        .thenComposeAsync(unused -> started.awaitEmpty(), pluginThreads)
        .thenComposeAsync(unused -> started.destroy(), pluginThreads)
        .thenRun(
            () -> {
              if (!failure.isEmpty()) {
                throw new IllegalStateException(failure);
              }
            });
  }

  @Override
  public void exited(int rank, ExitStatus status, Usage usage) {
    if (!status.succeeded() && failure.isEmpty()) {
      failed(rank, "it ended with " + status);
    }
    if (running.decrementAndGet() == 0) {
      over.complete(null);
    }
  }

  @Override
  public void failed(int rank, String reason) {
    failure = name + " for task " + rank + ": " + reason;
  }

  @Override
  public CompletionStage<Void> output(int rank, Channel channel, byte[] bytes) {
    return CompletableFuture.completedStage(null);
  }

  @Override
  public void outputEnded(int rank, Channel channel) {}

  @Override
  public String name() {
    return name;
  }

  @Override
  public List<ProcessInfo> inspect() {
    Container started = container;
    return started == null ? List.of() : started.inspect().toCompletableFuture().join();
  }

  @Override
  public void kill() {
    over.complete(null);
  }
}
