package dev.muster.examples;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.muster.api.spi.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;

/** A clock on the timer that a host already has. */
record HostClock(ScheduledExecutorService timer) implements Clock {
  private static final long ORIGIN = System.nanoTime();

  @Override
  public Duration monotonic() {
    return Duration.ofNanos(System.nanoTime() - ORIGIN);
  }

  @Override
  public Instant wall() {
    return Instant.now();
  }

  @Override
  public Alarm schedule(Duration delay, Runnable action) {
    Future<?> alarm = timer.schedule(action, NANOSECONDS.convert(delay), NANOSECONDS);
    return () -> alarm.cancel(false);
  }
}
