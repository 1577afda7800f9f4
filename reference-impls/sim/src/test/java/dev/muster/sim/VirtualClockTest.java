package dev.muster.sim;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.spi.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class VirtualClockTest {
  private final VirtualClock clock = VirtualClock.seeded(1);
  private final List<String> log = new ArrayList<>();

  @Test
  void alarmsRingByTimeThenInTheOrderTheyWereSet() {
    clock.schedule(ofSeconds(2), () -> log.add("late at " + clock.monotonic()));
    clock.schedule(ofSeconds(1), () -> log.add("first"));
    clock.schedule(ofSeconds(1), () -> log.add("second"));
    clock.schedule(ofSeconds(1), () -> log.add("cancelled")).cancel();
    clock.schedule(ofSeconds(2).plusNanos(1), () -> log.add("too late"));
    clock.advance(ofSeconds(2));
    assertThat(log).containsExactly("first", "second", "late at PT2S");
  }

  @Test
  void aJumpOfTheWallClockMovesNoAlarm() {
    Instant before = clock.wall();
    clock.schedule(ofSeconds(10), () -> log.add("rang"));
    clock.jumpWall(Duration.ofHours(-1));
    assertThat(clock.runUntil(() -> !log.isEmpty(), ofMinutes(1))).isTrue();
    assertThat(clock.monotonic()).isEqualTo(ofSeconds(10));
    assertThat(clock.wall()).isEqualTo(before.minus(ofMinutes(60)).plusSeconds(10));
  }

  @Test
  void theSeedFixesTheOrderOfTasks() {
    assertThat(order(1))
        .isEqualTo(order(1))
        .isNotEqualTo(order(2))
        .hasSize(20)
        .doesNotHaveDuplicates();
  }

  @Test
  void liveAlarmsSurviveThePurgeOfCancelledOnes() {
    for (int i = 0; i < 5000; i++) {
      Clock.Alarm alarm = clock.schedule(ofSeconds(1), () -> log.add("rang"));
      if (i % 10 != 0) {
        alarm.cancel();
      }
    }
    clock.advance(ofSeconds(1));
    assertThat(log).hasSize(500);
  }

  @Test
  void aTaskCannotMoveTheClock() {
    clock.executor().execute(() -> clock.advance(ofSeconds(1)));
    assertThatThrownBy(() -> clock.advance(Duration.ZERO))
        .isInstanceOf(IllegalStateException.class);
    assertThatThrownBy(() -> clock.advance(ofSeconds(-1)))
        .isInstanceOf(IllegalArgumentException.class);
  }

  private static List<Integer> order(long seed) {
    VirtualClock clock = VirtualClock.seeded(seed);
    List<Integer> order = new ArrayList<>();
    IntStream.range(0, 20).forEach(i -> clock.executor().execute(() -> order.add(i)));
    assertThat(order).isEmpty();
    clock.advance(Duration.ZERO);
    return order;
  }
}
