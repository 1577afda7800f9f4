package dev.muster.process.launch;

import dev.muster.api.NodeSpec;
import dev.muster.api.Program;
import dev.muster.api.spi.CpuTopology;
import dev.muster.process.threads.Deadline;
import dev.muster.process.threads.Pool;
import dev.muster.process.threads.Stages;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.TaskListener;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts a backend's containers, and sees that a failed start or a close leaves none behind. */
public final class Launcher implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Launcher.class);
  private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(5);

  private final Backend backend;
  private final Pool workers = Pool.elastic("launcher");
  private final Teardown teardown = new Teardown(workers);
  private final Set<Container> live = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean closed = new AtomicBoolean();

  /** The starts that are under way, which closing waits for. */
  private final Map<Object, CompletableFuture<Void>> starting = new ConcurrentHashMap<>();

  public Launcher(Backend backend) {
    this.backend = backend;
  }

  /** Whether a process can run this kind of program. */
  public static boolean runs(Program.Kind kind) {
    return kind == Program.Kind.COMMAND || kind == Program.Kind.SCRIPT || kind == Program.Kind.NONE;
  }

  public String name() {
    return backend.name();
  }

  /** Threads that may block, for what follows an event. */
  public Executor workers() {
    return workers;
  }

  /** As {@link ProcessTracker#cpus}. */
  public CompletionStage<CpuTopology> cpus(NodeSpec node) {
    return closed.get()
        ? CompletableFuture.completedFuture(CpuTopology.NONE)
        : backend.cpus(node, workers);
  }

  /** As {@link ProcessTracker#start}. It may block while it opens files, and never throws. */
  public CompletionStage<Container> start(Launch launch, TaskListener listener) {
    CompletableFuture<Container> result = new CompletableFuture<>();
    CompletableFuture<Void> over = new CompletableFuture<>();
    Object key = new Object();
    starting.put(key, over);
    Runnable end =
        () -> {
          starting.remove(key);
          over.complete(null);
        };
    try {
      if (closed.get()) {
        throw StartException.nodeFault("the " + name() + " tracker is closed");
      }
      launch.checkEnvironments();
      ProcessContainer container = backend.create(launch, listener);
      live.add(container);
      Stages.whenDone(container.destroyed(), () -> live.remove(container));
      container.start(
          failure -> {
            try {
              startEnded(container, failure, result);
            } finally {
              end.run();
            }
          });
    } catch (RuntimeException | Error e) {
      end.run();
      result.completeExceptionally(e);
    }
    return result;
  }

  private void startEnded(
      ProcessContainer container,
      @Nullable RuntimeException failure,
      CompletableFuture<Container> result) {
    if (failure == null) {
      result.complete(container);
    } else {
      Stages.whenDone(teardown.clear(container), () -> result.completeExceptionally(failure));
    }
  }

  /** Kills everything in a container, and completes when it is empty. Does not block. */
  public CompletionStage<Void> empty(Container container) {
    return teardown.empty(container);
  }

  @Override
  public void close() {
    close(true);
  }

  /** Closes the backend, and leaves the containers to it. */
  public void closeLeavingTasks() {
    close(false);
  }

  private synchronized void close(boolean kill) {
    if (closed.getAndSet(true)) {
      return;
    }
    Deadline.after(CLOSE_TIMEOUT).awaitDone(Stages.all(starting.values().stream()));
    if (kill) {
      killAll();
    }
    workers.close();
    backend.close();
  }

  private void killAll() {
    Deadline.after(CLOSE_TIMEOUT).awaitDone(Stages.all(live.stream().map(teardown::clear)));
    for (Container container : live) {
      LOG.warn("Processes in {} have survived SIGKILL, and are left behind", container.handle());
      container.destroy();
    }
  }
}
