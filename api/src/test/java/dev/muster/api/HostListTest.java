package dev.muster.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;
import org.junit.jupiter.params.provider.ValueSource;

class HostListTest {
  /** The rows in which Muster differs from Slurm on purpose. */
  private static final Map<String, String> OWN_EXPANSIONS =
      Map.ofEntries(
          Map.entry("r[1-2]n1", "r1n1,r2n1"),
          Map.entry("n[1-2].example.org", "n1.example.org,n2.example.org"),
          Map.entry("n[01-02]a", "n01a,n02a"),
          Map.entry("r[1-2]n[1-2]x", "r1n1x,r1n2x,r2n1x,r2n2x"),
          Map.entry("[1-2]n", "1n,2n"),
          Map.entry("n[1, 2]", "n1,n2"),
          Map.entry("n[1 - 3]", "n1,n2,n3"),
          Map.entry("n[ 1-3]", "n1,n2,n3"),
          Map.entry("n[1-]", "ERROR"),
          Map.entry("n[1-3", "ERROR"),
          Map.entry("n1-3]", "ERROR"),
          Map.entry("n[+1-2]", "ERROR"));

  private static final Map<String, String> OWN_SHORT_FORMS =
      Map.of(
          "n1[0-2],n13", "n[10-13]",
          "n0[1-3],n04", "n[01-04]",
          "n[1-2]x", "n1x,n2x",
          "n1\\nn2\\nn3", "n[1-3]");

  @ParameterizedTest
  @CsvFileSource(
      resources = "/slurm-answers/hostlist-expand.tsv",
      delimiter = '\t',
      ignoreLeadingAndTrailingWhitespace = false)
  void expandsAsSlurmDoes(String row, String slurm) {
    String input = Objects.toString(row, "");
    String expected = OWN_EXPANSIONS.getOrDefault(input, Objects.toString(slurm, ""));
    assertThat(answer(input, list -> String.join(",", list))).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvFileSource(
      resources = "/slurm-answers/hostlist-compress.tsv",
      delimiter = '\t',
      ignoreLeadingAndTrailingWhitespace = false)
  void compressesAsSlurmDoes(String input, String slurm) {
    assertThat(answer(input, HostList::toString))
        .isEqualTo(OWN_SHORT_FORMS.getOrDefault(input, slurm));
  }

  @Test
  void theShortFormReadsBackToTheSameNames() {
    Random random = new Random(1);
    for (int round = 0; round < 5000; round++) {
      List<String> names = new ArrayList<>();
      for (int i = random.nextInt(8); i > 0; i--) {
        String prefix = List.of("", "n", "n0", "r1n", "n99999999999999999").get(random.nextInt(5));
        names.add(prefix + "0".repeat(random.nextInt(2)) + (7 + random.nextInt(5)));
      }
      assertThat(HostList.parse(HostList.of(names).toString())).isEqualTo(names);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"n[1-999999999]", "a[1-9999]b[1-9999]", "n[0-999999999999999999]"})
  void aHugeListIsRefusedWithTheLimit(String text) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> HostList.parse(text))
        .withMessageContaining("limit of 1048576");
  }

  private static String answer(String escaped, Function<HostList, String> show) {
    String text = escaped.translateEscapes();
    try {
      return show.apply(HostList.parse(text));
    } catch (IllegalArgumentException e) {
      return "ERROR";
    }
  }
}
