package dev.muster.core.shared.loop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.spi.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A loop whose clock moves during an input, or refuses alarms. */
class AlarmTest implements Clock {
  private final List<Runnable> alarms = new ArrayList<>();
  private final List<Integer> fired = new ArrayList<>();
  private Duration now = Duration.ZERO;
  private int refusals;
  private final Loop loop = new Loop("A loop", this, Runnable::run);

  @Override
  public Duration monotonic() {
    return now;
  }

  @Override
  public Instant wall() {
    return Instant.EPOCH.plus(now);
  }

  @Override
  public Alarm schedule(Duration delay, Runnable action) {
    if (refusals-- > 0) {
      throw new IllegalStateException("refused");
    }
    alarms.add(action);
    return () -> alarms.remove(action);
  }

  private void setTimer(int seconds) {
    loop.post(() -> loop.after(Duration.ofSeconds(seconds), () -> fired.add(seconds)));
  }

  private void ringAt(int seconds) {
    now = Duration.ofSeconds(seconds);
    List.copyOf(alarms).forEach(Runnable::run);
  }

  @Test
  void bothClocksOfAnInputShowTheSameMoment() {
    List<Instant> seen = new ArrayList<>();
    loop.post(
        () -> {
          seen.add(Instant.EPOCH.plusNanos(loop.now()));
          now = Duration.ofMillis(20);
          seen.add(loop.wall());
        });
    assertThat(seen).containsExactly(Instant.EPOCH, Instant.EPOCH);
  }

  @Test
  void aRefusedAlarmIsAskedForAgain() {
    refusals = 2;
    setTimer(1);
    ringAt(1);
    assertThat(fired).containsExactly(1);
  }

  @Test
  void aLaterAlarmStaysWhileAnEarlierIsRefused() {
    setTimer(5);
    refusals = Integer.MAX_VALUE;
    setTimer(1);
    ringAt(5);
    assertThat(fired).containsExactly(1, 5);
  }
}
