package dev.muster.core.agent.work;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.LongPredicate;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AttemptSetTest {
  private static final int RANGE = 300;

  @ParameterizedTest
  @ValueSource(longs = {0, -100, (7L << 40) - 100, Long.MAX_VALUE - RANGE + 1})
  void itHoldsWhatAPlainSetWould(long first) {
    AttemptSet set = new AttemptSet();
    Set<Long> plain = new HashSet<>();
    SplittableRandom random = new SplittableRandom(first);
    for (int divisor : new int[] {2, 3, 64, 1, 5}) {
      for (int i = 0; i < RANGE; i++) {
        long attempt = first + random.nextInt(RANGE);
        assertThat(set.add(attempt)).isEqualTo(plain.add(attempt));
      }
      LongPredicate gone = attempt -> attempt % divisor == 0;
      List<Long> asked = new ArrayList<>();

      set.removeIf(attempt -> asked.add(attempt) && gone.test(attempt));

      assertThat(asked).containsExactlyInAnyOrderElementsOf(plain);
      plain.removeIf(gone::test);
      for (int i = 0; i < RANGE; i++) {
        assertThat(set.contains(first + i)).isEqualTo(plain.contains(first + i));
      }
    }
  }
}
