package dev.muster.process.threads;

import java.time.Duration;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * The end of a bounded wait during clean-up. An interrupt does not cut such a wait short, since
 * that would leak what is being cleaned up; it is kept for the caller.
 */
public final class Deadline {
  /** A wait that takes its limit in nanoseconds. */
  @FunctionalInterface
  public interface TimedWait {
    void await(long nanos) throws InterruptedException;
  }

  private final long atNanos;

  private Deadline(long atNanos) {
    this.atNanos = atNanos;
  }

  public static Deadline after(Duration time) {
    return new Deadline(System.nanoTime() + time.toNanos());
  }

  public boolean hasPassed() {
    return atNanos - System.nanoTime() <= 0;
  }

  public Duration left() {
    return Duration.ofNanos(Math.max(0, atNanos - System.nanoTime()));
  }

  /** Waits for a stage to complete in any way, and says whether it did. */
  public boolean awaitDone(CompletionStage<?> stage) {
    CountDownLatch done = new CountDownLatch(1);
    Stages.whenDone(stage, done::countDown);
    await(nanos -> done.await(nanos, TimeUnit.NANOSECONDS));
    return done.getCount() == 0;
  }

  /** Runs a wait with the time that is left. */
  public void await(TimedWait wait) {
    boolean interrupted = false;
    while (true) {
      try {
        wait.await(Math.max(0, atNanos - System.nanoTime()));
        break;
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
