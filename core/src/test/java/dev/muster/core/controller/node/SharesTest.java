package dev.muster.core.controller.node;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SharesTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 3, 40})
  void itAgreesWithASortedMapWhileAttemptsComeAndGo(int spread) {
    var random = new Random(spread);
    var shares = new Shares();
    var expected = new TreeMap<Long, Share>();
    for (int i = 0; i < 3000; i++) {
      long attempt = i / 4L + random.nextInt(spread);
      assertThat(shares.of(attempt)).isSameAs(expected.get(attempt));
      assertThat(shares.has(attempt)).isEqualTo(expected.containsKey(attempt));
      if (random.nextBoolean()) {
        Share share = shareOf(attempt);
        shares.put(share);
        expected.put(attempt, share);
      } else {
        long gone = random.nextBoolean() || expected.isEmpty() ? attempt : expected.firstKey();
        assertThat(shares.drop(gone)).isEqualTo(expected.remove(gone) != null);
      }
      assertThat(List.copyOf(shares)).isEqualTo(List.copyOf(expected.values()));
    }
  }

  @SuppressWarnings("NullAway") // Only the attempt is read.
  private static Share shareOf(long attempt) {
    return new Share(
        attempt, null, new Share.Stored(null, 0, 1, 0, null, Set.of(), false, false, null));
  }
}
