package dev.muster.core.shared.loop;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TimerQueueTest {
  private long now;

  /** The clock goes from one {@code nextDeadline} to the next, as a loop's alarm takes it. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5})
  void firesWhatIsNotCancelledOnTimeByDeadlineThenByArrival(int seed) {
    record Planned(long deadline, int arrival) {}
    SplittableRandom random = new SplittableRandom(seed);
    TimerQueue queue = new TimerQueue(() -> now);
    List<Planned> fired = new ArrayList<>();
    Map<Planned, Timer> wanted = new LinkedHashMap<>();
    int arrivals = 0;
    do {
      while (arrivals < 2000 && (wanted.size() == fired.size() || random.nextInt(3) > 0)) {
        // Few distinct deadlines, so that timers which were set far apart fall due together.
        long unit = 1L << random.nextInt(45);
        Planned planned = new Planned((now / unit + 1 + random.nextInt(3)) * unit, arrivals++);
        Runnable action =
            () -> {
              assertThat(now).isEqualTo(planned.deadline());
              fired.add(planned);
            };
        wanted.put(planned, queue.after(planned.deadline() - now, action));
        Planned victim = List.copyOf(wanted.keySet()).get(random.nextInt(wanted.size()));
        if (victim.deadline() > now && random.nextBoolean()) {
          wanted.remove(victim).cancel();
        }
      }
      now = queue.nextDeadline() == Long.MAX_VALUE ? now : queue.nextDeadline();
      queue.runDue(Runnable::run);
    } while (arrivals < 2000 || queue.nextDeadline() != Long.MAX_VALUE);

    assertThat(fired)
        .hasSizeGreaterThan(500)
        .containsExactlyElementsOf(
            wanted.keySet().stream().sorted(Comparator.comparingLong(Planned::deadline)).toList());
  }

  @Test
  void aTimerMayCancelAnotherThatIsDueWithIt() {
    TimerQueue queue = new TimerQueue(() -> now);
    List<Timer> timers = new ArrayList<>();
    List<String> fired = new ArrayList<>();
    queue.after(Duration.ofHours(1), () -> timers.forEach(Timer::cancel));
    timers.add(queue.after(Duration.ofHours(1), () -> fired.add("cancelled")));
    queue.after(Duration.ofHours(1), () -> fired.add("kept"));
    timers.add(queue.after(Long.MAX_VALUE, () -> fired.add("never")));

    now = Duration.ofDays(1).toNanos();
    queue.runDue(Runnable::run);

    assertThat(fired).containsExactly("kept");
    assertThat(queue.nextDeadline()).isEqualTo(Long.MAX_VALUE);
  }
}
