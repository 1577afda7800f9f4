package dev.muster.sim;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Dependency;
import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobSpec;
import dev.muster.api.SchedulerException;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A dependency lets a job run, holds it back or is refused, as in Slurm. */
class SlurmDependencyTest extends ClusterStory {
  /** What Muster refuses on purpose. */
  private static final Set<String> REFUSED =
      Set.of(
          // Slurm runs the job at once if the other one never was.
          "afterany:99",
          "afterok:999999",
          "afterok:107_9",
          "afterok:101_1",
          "afterok:107_",
          "afterok:-1",
          // It takes a mixture as "any", and overlooks this delay.
          "afterok:105,afterok:101?afterok:104",
          "afterok:104?afterok:101,afterok:102",
          "afterok:104+5",
          // There are no burst buffers.
          "afterburstbuffer:101",
          "afterburstbuffer:104");

  static Stream<List<String>> rows() throws IOException {
    return SlurmAnswers.rows("dependency.tsv");
  }

  @ParameterizedTest
  @MethodSource("rows")
  void agreesWithSlurm(List<String> row) {
    start("n1", 4);
    submit(endless().held(true));
    submit(endless().held(true));
    submit(endless());
    end(submit(sleep(1)));
    end(submit(JobSpec.command("false")));
    cancel(submit(endless().held(true)));
    submit(endless().held(true).array(JobArray.range(1, 3)));

    String input = row.get(0);
    String expected =
        REFUSED.contains(input) ? "ERROR" : input.equals("after:103+0") ? "RUNS" : row.get(1);
    assertThat(outcome(ownIds(input))).isEqualTo(expected);
    if (Set.of("WAITS", "NEVER").contains(expected)) {
      assertThat(Dependency.parse(ownIds(input)).conditions())
          .containsAll(
              Dependency.parse(ownIds(row.get(2)).replaceAll("\\(\\w+\\)", "")).conditions());
    }
  }

  /** The table's jobs 101 to 107 are 1 to 7 here. */
  private static String ownIds(String text) {
    return text.replaceAll("10([1-7])", "$1");
  }

  private String outcome(String dependency) {
    try {
      Job job =
          submit(JobSpec.command("true").name("own").dependency(Dependency.parse(dependency)));
      advance(ofSeconds(10));
      return switch (info(job).state()) {
        case COMPLETED -> "RUNS";
        case PENDING -> "WAITS";
        case CANCELLED -> "NEVER";
        default -> info(job).toString();
      };
    } catch (IllegalArgumentException | SchedulerException refusal) {
      return "ERROR";
    }
  }
}
