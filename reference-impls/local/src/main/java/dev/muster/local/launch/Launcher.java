package dev.muster.local.launch;

import dev.muster.api.Signal;
import dev.muster.local.threads.Deadline;
import dev.muster.local.threads.Pool;
import dev.muster.local.threads.Stages;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.TaskListener;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts a backend's containers, and sees that a failed start or a close leaves none behind. */
public final class Launcher implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Launcher.class);
  private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(5);
  private static final Duration KILL_PAUSE = Duration.ofMillis(20);
  private static final int KILL_ATTEMPTS = 100;

  private final Backend backend;
  private final Pool workers = Pool.elastic("launcher");
  private final Set<Container> live = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean closed = new AtomicBoolean();

  /** Starts share it; closing takes it alone, to wait for them. */
  private final ReadWriteLock starting = new ReentrantReadWriteLock();

  public Launcher(Backend backend) {
    this.backend = backend;
  }

  public String name() {
    return backend.name();
  }

  /** Threads that may block, for what follows an event. */
  public Executor workers() {
    return workers;
  }

  /** As {@link ProcessTracker#start}. It blocks while it spawns, and never throws. */
  public CompletionStage<Container> start(Launch launch, TaskListener listener) {
    starting.readLock().lock();
    try {
      if (closed.get()) {
        throw StartException.nodeFault("the " + name() + " tracker is closed");
      }
      launch.checkEnvironments();
      return start(backend.create(launch, listener));
    } catch (RuntimeException e) {
      return CompletableFuture.failedStage(e);
    } finally {
      starting.readLock().unlock();
    }
  }

  private CompletionStage<Container> start(ProcessContainer container) {
    live.add(container);
    Stages.whenDone(container.destroyed(), () -> live.remove(container));
    try {
      container.start();
      return CompletableFuture.completedStage(container);
    } catch (RuntimeException e) {
      CompletableFuture<Container> failed = new CompletableFuture<>();
      Stages.whenDone(tearDown(container), () -> failed.completeExceptionally(e));
      return failed;
    }
  }

  /** Kills everything in a container, and destroys it once it is empty. */
  private CompletionStage<Void> tearDown(Container container) {
    return empty(container).thenComposeAsync(empty -> container.destroy(), workers);
  }

  /** Kills everything in a container, and completes when it is empty. Does not block. */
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

  @Override
  public synchronized void close() {
    if (closed.getAndSet(true)) {
      return;
    }
    Deadline.after(CLOSE_TIMEOUT).await(this::awaitStarts);
    Deadline.after(CLOSE_TIMEOUT).awaitDone(Stages.all(live.stream().map(this::tearDown)));
    for (Container container : live) {
      LOG.warn("Processes in {} have survived SIGKILL, and are left behind", container.handle());
      container.destroy();
    }
    workers.close();
    backend.close();
  }

  private void awaitStarts(long nanos) throws InterruptedException {
    if (starting.writeLock().tryLock(nanos, TimeUnit.NANOSECONDS)) {
      starting.writeLock().unlock();
    }
  }
}
