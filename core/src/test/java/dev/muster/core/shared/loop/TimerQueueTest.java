package dev.muster.core.shared.loop;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class TimerQueueTest {
  private long now;

  @Test
  void firesWhatIsNotCancelledByDeadlineThenByArrival() {
    record Planned(long deadline, int arrival) {}
    SplittableRandom random = new SplittableRandom(1);
    TimerQueue heap = new TimerQueue(() -> now);
    List<Planned> fired = new ArrayList<>();
    Map<Planned, Timer> pending = new LinkedHashMap<>();
    for (int arrival = 0; arrival < 2000; arrival++) {
      Planned planned = new Planned(random.nextInt(200), arrival);
      pending.put(planned, heap.after(planned.deadline(), () -> fired.add(planned)));
    }
    for (Planned planned : List.copyOf(pending.keySet())) {
      if (random.nextBoolean()) {
        pending.remove(planned).cancel();
      }
    }

    now = 99;
    heap.runDue(Runnable::run);
    assertThat(fired).isNotEmpty().allMatch(planned -> planned.deadline() <= 99);
    assertThat(heap.nextDeadline()).isEqualTo(100);
    now = 199;
    heap.runDue(Runnable::run);

    assertThat(fired)
        .containsExactlyElementsOf(
            pending.keySet().stream().sorted(Comparator.comparingLong(Planned::deadline)).toList());
    assertThat(heap.nextDeadline()).isEqualTo(Long.MAX_VALUE);
  }
}
