package dev.muster.core.controller.queue;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import java.util.List;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SortedDequeTest {
  @ParameterizedTest
  @ValueSource(ints = {3, 200, 2000})
  void itHoldsWhatASortedMapWould(int most) {
    SplittableRandom random = new SplittableRandom(most);
    List<Long> jobs = IntStream.range(0, most).mapToObj(Long::valueOf).toList();
    NavigableMap<Integer, Long> expected = new TreeMap<>();
    SortedDeque<Long> line = new SortedDeque<>(job -> job / 7, job -> job % 7);

    for (int step = 0; step < 12_000; step++) {
      boolean grows = step / (2 * most) % 2 == 0;
      boolean atAnEnd = !expected.isEmpty() && random.nextBoolean();
      if (random.nextInt(10) < (grows ? 9 : 1)) {
        int turn = atAnEnd ? Math.min(most - 1, expected.lastKey() + 1) : random.nextInt(most);
        expected.put(turn, jobs.get(turn));
        assertThat(line.add(jobs.get(turn))).isEqualTo(expected.firstKey() == turn);
        assertThat(
                Iterables.elementsEqual(
                    line.behind(jobs.get(turn)), expected.tailMap(turn, false).values()))
            .isTrue();
      } else {
        int turn = atAnEnd ? expected.firstKey() : random.nextInt(most);
        boolean isFirst = !expected.isEmpty() && expected.firstKey() == turn;
        expected.remove(turn);
        assertThat(line.remove(jobs.get(turn))).isEqualTo(isFirst);
      }
      int any = random.nextInt(most);
      Integer next = expected.higherKey(any);
      assertThat(Iterables.getFirst(line.behind(jobs.get(any)), null))
          .isEqualTo(next == null ? null : jobs.get(next));
      assertThat(line.size()).isEqualTo(expected.size());
      if (!line.isEmpty()) {
        assertThat(line.first()).isEqualTo(expected.firstEntry().getValue());
        assertThat(line.last()).isEqualTo(expected.lastEntry().getValue());
      }
    }
    assertThat(line.all()).containsExactlyElementsOf(expected.values());
  }
}
