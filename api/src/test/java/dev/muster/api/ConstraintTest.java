package dev.muster.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.api.Constraint.Choice;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ConstraintTest {
  private static final List<Set<String>> NODES =
      List.of(
          Set.of("intel", "skylake", "ib", "rack1"),
          Set.of("intel", "skylake", "ib", "gpu", "rack1"),
          Set.of("intel", "icelake", "eth", "rack1"),
          Set.of("intel", "icelake", "ib", "gpu", "bigmem", "rack2"),
          Set.of("amd", "rome", "ib", "rack2"),
          Set.of("amd", "rome", "eth", "gpu", "rack3"));

  /** The rows in which Muster differs from Slurm on purpose. */
  private static final Map<String, String> OWN_ANSWERS =
      Map.of(
          "((intel))", "n1 n2 n3 n4",
          "((intel&ib)|amd)&gpu", "n2 n4 n6",
          "intel & ib", "n1 n2 n4",
          " intel", "n1 n2 n3 n4",
          "intel&", "ERROR",
          "intel|", "ERROR");

  static Stream<String[]> singleNodeRows() throws IOException {
    try (var in = ConstraintTest.class.getResourceAsStream("/slurm-answers/constraint.tsv")) {
      return new String(in.readAllBytes(), UTF_8)
          .lines()
          .filter(line -> !line.startsWith("#"))
          .map(line -> line.split("\t", -1))
          .filter(row -> row[1].equals("1"))
          .map(row -> new String[] {row[0], row[2]});
    }
  }

  @ParameterizedTest
  @MethodSource("singleNodeRows")
  void admitsTheNodesThatSlurmDoes(String input, String slurm) {
    assertThat(eligible(input)).isEqualTo(OWN_ANSWERS.getOrDefault(input, slurm));
  }

  @Test
  void bracketsMakeOneChoiceForAllNodes() {
    assertThat(Constraint.parse("ib&[rack1|rack2]").choices())
        .extracting(choice -> choice.everyNode().alternatives())
        .containsExactly(List.of(Set.of("ib", "rack1")), List.of(Set.of("ib", "rack2")));
  }

  @Test
  void anExpressionThatExplodesIsRefusedWithTheLimit() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Constraint.parse("(a|b)&".repeat(40) + "c"))
        .withMessageContaining("limit of 256");
  }

  private static String eligible(String input) {
    List<Choice> choices;
    try {
      choices = Constraint.parse(input).choices();
    } catch (IllegalArgumentException e) {
      return "ERROR";
    }
    StringJoiner names = new StringJoiner(" ").setEmptyValue("ERROR");
    for (int i = 0; i < NODES.size(); i++) {
      Set<String> features = NODES.get(i);
      if (choices.stream().anyMatch(choice -> satisfiesAlone(features, choice))) {
        names.add("n" + (i + 1));
      }
    }
    return names.toString();
  }

  private static boolean satisfiesAlone(Set<String> features, Choice choice) {
    return choice.everyNode().admits(features)
        && choice.countedNodes().stream().allMatch(f -> f.count() == 1 && f.admits(features));
  }
}
