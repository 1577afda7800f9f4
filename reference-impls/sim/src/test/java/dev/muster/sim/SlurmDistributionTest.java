package dev.muster.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Allocation;
import dev.muster.api.Distribution;
import dev.muster.api.HostList;
import dev.muster.api.JobSpec;
import dev.muster.api.SchedulerException;
import dev.muster.api.StepSpec;
import dev.muster.api.WorkSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Jobs get the nodes and CPUs, and ranks land on the nodes, that Slurm gives them. */
class SlurmDistributionTest extends ClusterStory {
  private static final Pattern OPTION = Pattern.compile("(--[a-z-]+|-[A-Za-z])[= ]?([^- ]\\S*)?");
  private static final Pattern REPEATED = Pattern.compile("(\\d+)(?:\\(x(\\d+)\\))?");

  /** Where Muster differs on purpose, as job and step options. */
  private static final Set<List<String>> DIFFERENT =
      Set.of(
          // Muster packs 4,1,1 here, as both do when the number of nodes is fixed.
          List.of("-N1-3 -n6", ""),
          // srun reads the job's task count from its environment; a step with a size of its own
          // does not.
          List.of("-N4 -n16", "-N2"),
          List.of("-N4 -n16", "--ntasks-per-node=1"));

  /** Pack and NoPack cannot be said in the API. */
  static Stream<List<String>> rows() throws IOException {
    return SlurmAnswers.rows("distribution.tsv")
        .filter(row -> !row.get(0).contains("Pack") && !DIFFERENT.contains(row.subList(0, 2)));
  }

  @ParameterizedTest
  @MethodSource("rows")
  void agreesWithSlurm(List<String> row) {
    start("n[1-4]", 4);
    String nodes = row.get(2);
    // Slurm queues a job that is too large for the cluster. Muster refuses it.
    if (nodes.equals("ERROR") || nodes.equals("PENDS")) {
      assertRefused(
          scheduler.submit(apply(row.get(0), JobSpec.allocation().exclusive(false)).build()),
          SchedulerException.Code.UNSATISFIABLE);
      return;
    }
    Allocation job = allocate(apply(row.get(0), JobSpec.allocation().exclusive(false)));
    assertThat(job.nodes()).isEqualTo(HostList.parse(nodes));
    assertThat(info(job).cpusPerNode()).isEqualTo(counts(row.get(3)));

    StepSpec.Builder step = apply(row.get(1), StepSpec.command("true"));
    if (row.get(5).equals("ERROR")) {
      assertRefused(job.start(step.build()), SchedulerException.Code.UNSATISFIABLE);
      return;
    }
    assertThat(run(job, step).tasksPerNode()).isEqualTo(counts(row.get(5)));
    List<Observation> tasks = seen(Observation.Kind.TASK_STARTED);
    assertThat(tasks.get(0).job().orElseThrow().tasksPerNode()).isEqualTo(counts(row.get(4)));
    assertThat(
            tasks.stream()
                .sorted(Comparator.comparing(task -> task.rank().orElseThrow()))
                .map(Observation::machine))
        .containsExactly(row.get(6).split(",", -1));
  }

  private static <B extends WorkSpec.Builder<B>> B apply(String options, B spec) {
    for (Matcher option = OPTION.matcher(options); option.find(); ) {
      String value = option.group(2);
      switch (option.group(1)) {
        case "-N" -> {
          String[] bounds = value.split("-", -1);
          spec.nodes(Integer.parseInt(bounds[0]), Integer.parseInt(bounds[bounds.length - 1]));
        }
        case "-n" -> spec.tasks(Integer.parseInt(value));
        case "-c" -> spec.cpusPerTask(Integer.parseInt(value));
        case "--ntasks-per-node" -> spec.tasksPerNode(Integer.parseInt(value));
        case "-m" -> spec.distribution(distribution(value));
        case "-O" -> spec.overcommit(true);
        case "-w" -> spec.requireNodes(value);
        case "-x" -> spec.excludeNodes(value);
        case "--exclusive" -> ((JobSpec.Builder) spec).exclusive(true);
        case "-r" -> ((StepSpec.Builder) spec).skipNodes(Integer.parseInt(value));
        default -> throw new IllegalArgumentException(option.group());
      }
    }
    return spec;
  }

  private static Distribution distribution(String text) {
    if (text.startsWith("plane=")) {
      return Distribution.plane(Integer.parseInt(text.substring("plane=".length())));
    }
    return text.startsWith("cyclic") ? Distribution.CYCLIC : Distribution.BLOCK;
  }

  private static List<Integer> counts(String text) {
    List<Integer> counts = new ArrayList<>();
    for (Matcher item = REPEATED.matcher(text); item.find(); ) {
      counts.addAll(
          Collections.nCopies(
              item.group(2) == null ? 1 : Integer.parseInt(item.group(2)),
              Integer.valueOf(item.group(1))));
    }
    return counts;
  }
}
