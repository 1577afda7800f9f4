package dev.muster.local;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class SystemClockTest {
  @Test
  void ringsAfterTheDelayEvenIfAnEarlierActionThrew() {
    try (SystemClock clock = new SystemClock()) {
      CompletableFuture<Duration> rang = new CompletableFuture<>();
      Duration set = clock.monotonic();
      clock.schedule(
          Duration.ZERO,
          () -> {
            throw new IllegalStateException("expected by the test");
          });
      clock.schedule(ofMillis(20), () -> rang.complete(clock.monotonic()));
      assertThat(rang.join().minus(set)).isGreaterThanOrEqualTo(ofMillis(20));
    }
  }

  @Test
  void aCancelledAlarmDoesNotRing() {
    try (SystemClock clock = new SystemClock()) {
      AtomicBoolean rang = new AtomicBoolean();
      CompletableFuture<Void> later = new CompletableFuture<>();
      clock.schedule(
          Duration.ZERO,
          () -> {
            clock.schedule(Duration.ZERO, () -> rang.set(true)).cancel();
            clock.schedule(ofMillis(1), () -> later.complete(null));
          });
      later.join();
      assertThat(rang).isFalse();
    }
  }

  @Test
  void takesAnyDelayAndClosesWithoutWaitingForIt() {
    SystemClock clock = new SystemClock();
    clock.schedule(ofSeconds(Long.MAX_VALUE), () -> {});
    assertThat(Machine.threads()).singleElement().matches(Thread::isDaemon);
    clock.close();
    clock.schedule(Duration.ZERO, () -> {}).cancel();
    assertThat(Machine.threads()).isEmpty();
  }
}
