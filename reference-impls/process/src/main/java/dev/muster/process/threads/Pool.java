package dev.muster.process.threads;

import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An executor on daemon threads. It throws {@link RejectedExecutionException} once closed. */
public final class Pool implements Executor, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Pool.class);
  private static final Duration TIMEOUT = Duration.ofSeconds(1);
  private static final long IDLE_SECONDS = 30;

  private final String name;
  private final DaemonThreads threads;
  private final ThreadPoolExecutor executor;

  private Pool(String name, int least, int most, long idleSeconds, BlockingQueue<Runnable> queue) {
    this.name = name;
    threads = new DaemonThreads(name);
    executor = new ThreadPoolExecutor(least, most, idleSeconds, TimeUnit.SECONDS, queue, threads);
  }

  /** Makes a pool for work that may block. A task that finds no idle thread gets a new one. */
  public static Pool elastic(String name) {
    return new Pool(name, 0, Integer.MAX_VALUE, IDLE_SECONDS, new SynchronousQueue<>());
  }

  /**
   * As {@link #elastic}, with threads that last until it is closed. To Linux a child's parent is a
   * thread, and programs such as bwrap and Apptainer ask to be killed when that ends.
   */
  public static Pool forParents(String name) {
    return new Pool(name, 0, Integer.MAX_VALUE, Long.MAX_VALUE, new SynchronousQueue<>());
  }

  /** Makes a pool of a fixed size, for work that never blocks. */
  public static Pool fixed(String name, int size) {
    return new Pool(name, size, size, IDLE_SECONDS, new LinkedBlockingQueue<>());
  }

  @Override
  public void execute(Runnable task) {
    executor.execute(task);
  }

  /** Waits for work, whatever interrupts the caller, and throws what it threw. */
  public <T> T call(Supplier<T> work) {
    try {
      return CompletableFuture.supplyAsync(work, executor).join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  /** Gives accepted tasks a second to finish, then interrupts them and waits as long again. */
  @Override
  public void close() {
    executor.shutdown();
    if (!threads.join(Deadline.after(TIMEOUT))) {
      executor.shutdownNow();
      if (!threads.join(Deadline.after(TIMEOUT))) {
        LOG.warn("A muster-{} thread ignores interruption, and is left running", name);
      }
    }
  }
}
