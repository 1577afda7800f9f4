package dev.muster.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.Allocation;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.SchedulerException;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A constraint admits exactly the sets of nodes that Slurm grants for it. */
class SlurmConstraintTest extends ClusterStory {
  private static final List<String> FEATURES =
      List.of(
          "intel skylake ib rack1",
          "intel skylake ib gpu rack1",
          "intel icelake eth rack1",
          "intel icelake ib gpu bigmem rack2",
          "amd rome ib rack2",
          "amd rome eth gpu rack3");

  /** The eligible nodes where Muster's notation differs from Slurm's on purpose. */
  private static final Map<String, String> OWN_ANSWERS =
      Map.ofEntries(
          // Muster takes spaces, nested parentheses, several brackets, and a choice of counts.
          Map.entry("intel & ib", "n1 n2 n4"),
          Map.entry(" intel", "n1 n2 n3 n4"),
          Map.entry("((intel))", "n1 n2 n3 n4"),
          Map.entry("((intel&ib)|amd)&gpu", "n2 n4 n6"),
          Map.entry("[rack1|rack2]&[skylake|rome]", "n1,n2"),
          Map.entry(
              "[amd*1|bigmem*1]",
              "n1,n4 n1,n5 n1,n6 n2,n4 n2,n5 n2,n6 n3,n4 n3,n5 n3,n6 n4,n5 n4,n6 n5,n6"),
          // Nodes come and go, so a feature that none has now is no error if the job can do
          // without.
          Map.entry("[rack1|nosuch]", "n1,n2 n1,n3 n2,n3"),
          // Slurm overlooks a trailing operator.
          Map.entry("intel&", "ERROR"),
          Map.entry("intel|", "ERROR"),
          // Beside a count, Slurm overlooks a feature that every node should have.
          Map.entry("ib&amd*1", "n1,n5 n2,n5 n4,n5"),
          Map.entry("ib&[rack1*2&rack2*1]", "n1,n2,n4 n1,n2,n5"));

  static Stream<List<String>> rows() throws IOException {
    return SlurmAnswers.rows("constraint.tsv");
  }

  @ParameterizedTest
  @MethodSource("rows")
  void agreesWithSlurm(List<String> row) {
    for (int i = 0; i < FEATURES.size(); i++) {
      parts.node(NodeSpec.named("n" + (i + 1)).features(FEATURES.get(i).split(" ", -1)).build());
    }
    start();
    int count = Integer.parseInt(row.get(1));
    Supplier<JobSpec.Builder> spec = () -> JobSpec.allocation().nodes(count).constraint(row.get(0));
    String answer = OWN_ANSWERS.getOrDefault(row.get(0), row.get(2));
    if (answer.equals("ERROR")) {
      assertThatThrownBy(() -> submit(spec.get()))
          .isInstanceOfAny(IllegalArgumentException.class, SchedulerException.class);
      return;
    }
    List<String> eligible = List.of(answer.split(" ", -1));
    assertThat(grant(spec.get())).isIn(eligible);
    assertThat(
            IntStream.range(0, 1 << FEATURES.size())
                .filter(set -> Integer.bitCount(set) == count)
                .mapToObj(set -> grant(spec.get().excludeNodes(allBut(set))))
                .filter(nodes -> !nodes.isEmpty()))
        .containsExactlyInAnyOrderElementsOf(eligible);
  }

  /** The nodes that a job gets on the idle cluster, or nothing if it is refused. */
  private String grant(JobSpec.Builder spec) {
    try (Allocation allocation = allocate(spec)) {
      return allocation.nodes().stream().sorted().collect(Collectors.joining(","));
    } catch (SchedulerException refusal) {
      assertThat(refusal.code()).isEqualTo(SchedulerException.Code.UNSATISFIABLE);
      return "";
    }
  }

  private static String allBut(int set) {
    return IntStream.range(0, FEATURES.size())
        .filter(i -> (set >> i & 1) == 0)
        .mapToObj(i -> "n" + (i + 1))
        .collect(Collectors.joining(","));
  }
}
