package dev.muster.core.shared.tree;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class LongMapTest {
  @Test
  void behavesLikeAHashMap() {
    Random random = new Random(4);
    long[] keys = random.longs(200).toArray();
    LongMap<Integer> map = new LongMap<>();
    Map<Long, Integer> model = new HashMap<>();
    for (int step = 0; step < 50_000; step++) {
      long key = keys[random.nextInt(1 + step / 250)];
      assertThat(map.get(key)).isEqualTo(model.get(key));
      if (random.nextBoolean()) {
        map.remove(key);
        model.remove(key);
      } else if (model.putIfAbsent(key, step) == null) {
        map.add(key, step);
      }
    }
    assertThat(map.values()).containsExactlyInAnyOrderElementsOf(model.values());
  }
}
