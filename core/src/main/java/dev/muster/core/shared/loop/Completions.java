package dev.muster.core.shared.loop;

import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Completes the futures that one turn has answered, several in each task of the executor.
 *
 * <p>What follows a future is the host's code, and may block. So a task first queues the next, and
 * that takes over whatever has not been begun.
 */
final class Completions implements Runnable {

  /** Few enough that the executor's other tasks get their turns. */
  private static final int PER_TASK = 64;

  private final List<Runnable> all;
  private final Executor executor;
  private final AtomicInteger begun = new AtomicInteger();

  /** The list is kept. */
  Completions(List<Runnable> all, Executor executor) {
    this.all = all;
    this.executor = executor;
  }

  @Override
  public void run() {
    int most = all.size() - begun.get() <= 1 || queueNext() ? PER_TASK : Integer.MAX_VALUE;
    for (int done = 0, next; done < most && (next = begun.getAndIncrement()) < all.size(); done++) {
      all.get(next).run();
      Thread.interrupted(); // It was not meant for another future's code.
    }
  }

  private boolean queueNext() {
    Next next = new Next();
    try {
      executor.execute(next);
      return !next.handedBack;
    } catch (RejectedExecutionException | OutOfMemoryError noThread) {
      return false;
    } finally {
      next.submitter = null;
    }
  }

  /** A pool that is full may run this within {@code execute}, which must not recur for ever. */
  private final class Next implements Runnable {
    @Nullable Thread submitter = Thread.currentThread();
    boolean handedBack;

    @Override
    public void run() {
      if (submitter == Thread.currentThread()) {
        handedBack = true;
      } else {
        Completions.this.run();
      }
    }
  }
}
