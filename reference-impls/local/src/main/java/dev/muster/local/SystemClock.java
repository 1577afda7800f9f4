package dev.muster.local;

import dev.muster.api.spi.Clock;
import dev.muster.process.threads.DaemonThreads;
import dev.muster.process.threads.Deadline;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The machine's own time. Alarms run on one daemon thread, which starts with the first alarm. */
public final class SystemClock implements Clock, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SystemClock.class);

  private final long origin = System.nanoTime();
  private final DaemonThreads thread = new DaemonThreads("clock");
  private final ScheduledThreadPoolExecutor alarms =
      new ScheduledThreadPoolExecutor(1, thread, new ThreadPoolExecutor.DiscardPolicy());

  /** A clock whose monotonic time starts now. */
  public SystemClock() {
    alarms.setRemoveOnCancelPolicy(true);
    alarms.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
  }

  @Override
  public Duration monotonic() {
    return Duration.ofNanos(System.nanoTime() - origin);
  }

  @Override
  public Instant wall() {
    return Instant.now();
  }

  @Override
  public Alarm schedule(Duration delay, Runnable action) {
    Future<?> alarm =
        alarms.schedule(
            () -> ring(action), TimeUnit.NANOSECONDS.convert(delay), TimeUnit.NANOSECONDS);
    return () -> alarm.cancel(false);
  }

  private static void ring(Runnable action) {
    try {
      action.run();
    } catch (RuntimeException e) {
      LOG.warn("An alarm's action failed", e);
    }
  }

  /** Ends the thread. Alarms that are pending, or are set later, never run. */
  @Override
  public void close() {
    alarms.shutdown();
    thread.join(Deadline.after(Duration.ofSeconds(1)));
  }
}
