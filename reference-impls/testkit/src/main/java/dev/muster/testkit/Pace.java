package dev.muster.testkit;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** How a contract waits: for how long, and by which clock. */
record Pace(Duration patience, Optional<Consumer<Duration>> virtualTime) {
  private static final Duration FIRST_PAUSE = Duration.ofNanos(100_000);
  private static final Duration LONGEST_PAUSE = Duration.ofMillis(20);

  boolean isVirtual() {
    return virtualTime.isPresent();
  }

  /** Whether the condition came to hold within the limit. */
  boolean waitFor(BooleanSupplier condition, Duration limit) {
    long start = System.nanoTime();
    Duration waited = Duration.ZERO;
    for (Duration pause = FIRST_PAUSE; !condition.getAsBoolean(); pause = longer(pause)) {
      if (waited.compareTo(limit) >= 0) {
        return false;
      }
      pass(pause);
      waited = isVirtual() ? waited.plus(pause) : Duration.ofNanos(System.nanoTime() - start);
    }
    return true;
  }

  private void pass(Duration time) {
    if (virtualTime.isPresent()) {
      virtualTime.get().accept(time);
    } else if (Thread.currentThread().isInterrupted()) {
      throw new AssertionError("The check was interrupted");
    } else {
      LockSupport.parkNanos(time.toNanos());
    }
  }

  private Duration longer(Duration pause) {
    return isVirtual() || pause.compareTo(LONGEST_PAUSE) < 0 ? pause.multipliedBy(2) : pause;
  }

  @Override
  public String toString() {
    long millis = patience.toMillis();
    return millis % 1000 == 0 ? millis / 1000 + " s" : millis + " ms";
  }
}
