package dev.muster.core.shared.journal;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FactTableTest {
  @ParameterizedTest
  @ValueSource(ints = {3, 40, 5000})
  void itHoldsWhatALinkedMapWouldInTheSameOrder(int owners) {
    SplittableRandom random = new SplittableRandom(owners);
    FactTable table = new FactTable();
    Map<Fact, Integer> expected = new LinkedHashMap<>();

    for (int turn = 0; turn < 50_000; turn++) {
      Fact.Kind kind = random.nextBoolean() ? Fact.Kind.JOB : Fact.Kind.EVENT;
      Fact fact = kind.of(random.nextInt(-owners, owners), random.nextInt(3));
      FactTable.Row found = table.get(fact);
      assertThat(found == null ? null : found.sequence).isEqualTo(expected.remove(fact));
      if (found != null) {
        table.remove(found);
      }
      if (random.nextInt(4) > 0) {
        table.add(new FactTable.Row(fact, new byte[1], turn));
        expected.put(fact, turn);
      }
    }

    List<Fact> order = new ArrayList<>();
    table.forEach(row -> order.add(row.fact()));
    assertThat(order).isEqualTo(List.copyOf(expected.keySet()));
  }
}
