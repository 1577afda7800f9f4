package dev.muster.local.cluster;

import dev.muster.process.threads.Pool;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * An executor for tasks that are mostly over in microseconds, but of which any may block.
 *
 * <p>Waking a thread costs more than most tasks do, so a thread that finishes one takes the next.
 * Meanwhile a standby thread polls every 50 microseconds. It joins in when no task was taken since
 * its last poll, or when tasks wait and a core is free. So a task that blocks delays the others by
 * one poll. While every core is taking tasks, a poll would only interrupt one, so the pause doubles
 * up to 0.8 ms.
 *
 * <p>An urgent task that submits itself again stays on its thread, unless others have waited for
 * long. So a busy loop keeps its core and what that has cached.
 */
public final class AdaptiveExecutor implements Executor, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(AdaptiveExecutor.class);

  private static final long POLL_NANOS = 50_000;
  private static final long LONGEST_POLL_NANOS = 16 * POLL_NANOS;
  private static final long BACKLOG_NANOS = 4 * POLL_NANOS;
  private static final long URGENT_BACKLOG_NANOS = 20_000;
  private static final int ORDINARY_PER_URGENT = 8;
  private static final long STARVATION_NANOS = 1_000_000;
  private static final int CORES = Runtime.getRuntime().availableProcessors();

  private final Pool threads;

  /** Runs the urgent tasks when the machine has no thread to give. */
  private final Pool reserve;

  private final Queue<Job> urgent = new ConcurrentLinkedQueue<>();
  private final Queue<Job> ordinary = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean hasStandby = new AtomicBoolean();
  private final AtomicReference<@Nullable Thread> dozing = new AtomicReference<>();
  private final AtomicInteger working = new AtomicInteger();

  /** When a thread last took a task, unless one has run out of work since. */
  private volatile long lastTaken = longAgo();

  private volatile boolean closed;

  private final ThreadLocal<Shift> shifts = ThreadLocal.withInitial(Shift::new);

  private record Job(Runnable task, long queuedAt) {}

  /** What a working thread runs, and whether that has asked to run again. */
  private static final class Shift {
    @Nullable Runnable task;
    boolean again;
  }

  /** The threads are called {@code muster-NAME-1} and so on. */
  public AdaptiveExecutor(String name) {
    this(name, Pool.elastic(name));
  }

  AdaptiveExecutor(String name, Pool threads) {
    this.threads = threads;
    this.reserve = Pool.fixed(name + "-reserve", 1);
    reserve.execute(() -> {}); // Starts its thread while that is possible.
  }

  @Override
  public void execute(Runnable task) {
    add(ordinary, task);
  }

  /**
   * Returns the executor for tasks that never block. They have their own queue, so no number of
   * blocked tasks holds them up.
   */
  public Executor urgently() {
    return task -> {
      Shift shift = shifts.get();
      if (shift.task == task
          && !shift.again
          && !closed
          && !isBehind(urgent, STARVATION_NANOS)
          && !isBehind(ordinary, STARVATION_NANOS)) {
        shift.again = true;
      } else {
        add(urgent, task);
      }
    };
  }

  /** As {@link Pool#close}. */
  @Override
  public void close() {
    closed = true;
    threads.close();
    reserve.close();
  }

  private void add(Queue<Job> queue, Runnable task) {
    if (closed) {
      throw new RejectedExecutionException("closed");
    }
    Job job = new Job(task, System.nanoTime());
    queue.add(job);
    try {
      ensureStandby();
    } catch (RejectedExecutionException | OutOfMemoryError noThread) {
      if ((queue != urgent || closed) && queue.remove(job)) {
        throw noThread;
      }
    }
  }

  private void ensureStandby() {
    if (!hasStandby.get() && hasStandby.compareAndSet(false, true)) {
      try {
        threads.execute(this::standBy);
      } catch (RejectedExecutionException | OutOfMemoryError noThread) {
        hasStandby.set(false);
        if (!urgent.isEmpty()) {
          reserve.execute(() -> runSome(urgent, Integer.MAX_VALUE));
        }
        throw noThread;
      }
    }
  }

  private void standBy() {
    if (!awaitNeed()) {
      return;
    }
    working.incrementAndGet();
    hasStandby.set(false);
    workUntilIdle();
    // What has just come counted on that standby, and there may be no thread for another.
    while (dismissDozingStandby() && hasTasks()) {
      working.incrementAndGet();
      workUntilIdle();
    }
  }

  /** The calling thread is counted as working, until this returns. */
  private void workUntilIdle() {
    while (runSome(urgent, 1) + runSome(ordinary, ORDINARY_PER_URGENT) > 0) {}
    working.decrementAndGet();
    lastTaken = longAgo();
  }

  /** The next task would have to wait for a standby in a long pause. Returns false if none is. */
  private boolean dismissDozingStandby() {
    if (dozing.getAndSet(null) == null) {
      return false;
    }
    hasStandby.set(false);
    return true;
  }

  private boolean hasTasks() {
    return !urgent.isEmpty() || !ordinary.isEmpty();
  }

  /** Returns false if this standby was dismissed meanwhile. */
  private boolean awaitNeed() {
    Thread self = Thread.currentThread();
    for (long pause = POLL_NANOS; System.nanoTime() - lastTaken < POLL_NANOS; ) {
      if (working.get() >= CORES) {
        dozing.set(self);
        if (working.get() >= CORES) { // Or a thread has just left, and did not see it doze.
          LockSupport.parkNanos(pause);
        }
        if (!dozing.compareAndSet(self, null)) {
          return false;
        }
        pause = Math.min(2 * pause, LONGEST_POLL_NANOS);
      } else if (isBehind(urgent, URGENT_BACKLOG_NANOS) || isBehind(ordinary, BACKLOG_NANOS)) {
        break;
      } else {
        pause = POLL_NANOS;
        LockSupport.parkNanos(pause);
      }
    }
    return true;
  }

  private void replaceStandby() {
    if (hasTasks()) {
      try {
        ensureStandby();
      } catch (RejectedExecutionException | OutOfMemoryError noThread) {
        // This thread goes on alone.
      }
    }
  }

  private int runSome(Queue<Job> queue, int most) {
    Shift shift = shifts.get();
    int count = 0;
    for (Job job; count < most && (job = queue.poll()) != null; count++) {
      lastTaken = System.nanoTime();
      replaceStandby();
      run(job.task, shift);
    }
    return count;
  }

  private static void run(Runnable task, Shift shift) {
    shift.task = task;
    do {
      shift.again = false;
      try {
        task.run();
      } catch (RuntimeException | Error e) {
        LOG.error("A task failed", e);
      }
      Thread.interrupted(); // It was not meant for the next task.
    } while (shift.again);
    shift.task = null;
  }

  private static boolean isBehind(Queue<Job> queue, long nanos) {
    Job first = queue.peek();
    return first != null && System.nanoTime() - first.queuedAt > nanos;
  }

  private static long longAgo() {
    return System.nanoTime() - POLL_NANOS;
  }
}
