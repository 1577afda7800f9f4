package dev.muster.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobState;
import dev.muster.api.SchedulerException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Compares jobs with what Slurm did for the same. */
@OnPresets
@Tag("slow")
class SlurmTablesTest {
  /** What Muster has no use for: ports, pids, and what stands for them. */
  private static final Pattern NOT_SET =
      Pattern.compile(
          "SLURM_(CONF|NODE_ALIASES|WORKING_CLUSTER|TASK_PID|SRUN_COMM_.*|.*_PORT|.*_GROUP_0)");

  Story story;
  private Path directory;

  @BeforeEach
  void useTheNodesThatSlurmHad() {
    directory = story.directory();
    story.configure("NodeName=n[1-4] CPUs=4 Features=intel\nProlog=hook Epilog=hook\n");
    story.siteFile(
        "hook",
        """
        #!/bin/sh
        [ -z "$SLURM_JOB_COMMENT" ] || env >"$SLURM_JOB_WORK_DIR/${SLURM_SCRIPT_CONTEXT%_*}.$SLURMD_NODENAME"
        """);
  }

  static Stream<Object[]> layouts() throws IOException {
    return rows("distribution.tsv").map(row -> new Object[] {row.get(0), row.get(1), row});
  }

  @ParameterizedTest(name = "sbatch {0}, srun {1}")
  @MethodSource("layouts")
  void tasksAreLaidOutAsInSlurm(String job, String step, List<String> row) throws Exception {
    String script =
        """
        echo "$SLURM_JOB_NODELIST"; echo "$SLURM_JOB_CPUS_PER_NODE"; echo "$SLURM_TASKS_PER_NODE"
        if srun -l %s sh -c 'echo $SLURM_STEP_TASKS_PER_NODE $SLURMD_NODENAME' >tasks; then
          awk 'NR == 1 {print $2}' tasks; sort -n tasks | awk '{print $3}' | paste -sd,
        else
          echo ERROR; echo ERROR
        fi"""
            .formatted(step);
    // A range of nodes is filled from the first, as a fixed number is.
    List<String> expected =
        job.equals("-N1-3 -n6")
            ? List.of("n[1-3]", "4,1(x2)", "4,1(x2)", "4,1(x2)", "n1,n1,n1,n1,n2,n3")
            : row.subList(2, 7);
    if (Set.of("ERROR", "PENDS").contains(expected.get(0))) {
      assertThatThrownBy(() -> run(job, script)).hasCauseInstanceOf(SchedulerException.class);
    } else {
      run(job + " -o out -e err", script);
      assertThat(Files.readAllLines(directory.resolve("out")))
          .as(Files.readString(directory.resolve("err")))
          .isEqualTo(expected);
    }
  }

  static Stream<Object[]> patterns() throws IOException {
    // "muster run" has no default file, and takes "all.out" for a name. Slurm 22.05 had no %b,
    // and made no directories.
    return rows("output-pattern.tsv")
        .filter(row -> !Set.of("", "all.out", "%b.out", "missing/%j.out").contains(row.get(1)))
        .map(row -> new Object[] {row.get(0), row.get(1).translateEscapes(), row});
  }

  @ParameterizedTest(name = "{0} {1}")
  @MethodSource("patterns")
  void filesAreNamedAsInSlurm(String context, String pattern, List<String> row) throws Exception {
    String files = row.get(5);
    JobInfo job =
        switch (context) {
          case "batch" -> run(List.of("-J", "demo", "-w", "n1", "-o", pattern), "true");
          case "array" -> run(List.of("-J", "demo", "--array=7", "-o", pattern), "true");
          default -> run("-J demo -N2 -n3", "srun true; srun -J inner -o '" + pattern + "' true");
        };
    assertThat(job.state()).isEqualTo(JobState.COMPLETED);

    // Only Slurm's job ids have four digits, and the pattern's width is what pads them.
    Matcher width = Pattern.compile("%(\\d+)[jJA]").matcher(pattern);
    int digits = width.find() ? Math.min(10, Integer.parseInt(width.group(1))) : 1;
    JobId id =
        context.equals("array") && pattern.matches(".*%[jJ].*") ? job.id().task(7) : job.id();
    String slurmId = row.get(context.equals("array") && pattern.contains("A") ? 3 : 2);
    String ownId =
        "0".repeat(Math.max(0, digits - Long.toString(id.value()).length())) + id.value();
    String names =
        files.replaceAll("0*" + slurmId, ownId).replace("root", System.getProperty("user.name"));
    Set<String> expected =
        files.equals("NO_FILE")
            ? Set.of()
            : new HashSet<>(
                context.equals("step") ? List.of(names.split(" ", -1)) : List.of(names));
    assertThat(directory.toFile().list()).containsExactlyInAnyOrderElementsOf(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "plain, --mem-per-cpu=100",
    "array, --array=2-6:2 --ntasks-per-node=2 --mem-per-cpu=200",
    "full, -J demo -N2 -n3 -c2 --mem=1G -t 5 -C intel -A proj --comment=note"
  })
  void variablesAreSlurms(String name, String options) throws Exception {
    JobInfo job =
        run(
            options,
            "[ ${SLURM_ARRAY_TASK_ID-2} = 2 ] || exit; env >batch; srun sh -c 'env >task.$SLURM_PROCID'; exit 3");
    Map<String, String> files =
        Map.of("batch", "batch", "task", "task.2", "prolog", "prolog.n2", "epilog", "epilog.n2");
    List<List<String>> rows =
        rows("environment.tsv")
            .filter(row -> row.get(0).equals(name) && files.containsKey(row.get(1)))
            .filter(row -> !NOT_SET.matcher(row.get(2)).matches())
            .toList();
    assertThat(rows).hasSizeGreaterThan(15);
    for (List<String> row : rows) {
      assertThat(Files.readAllLines(directory.resolve(files.get(row.get(1)))))
          .as(row.toString())
          .contains(row.get(2) + "=" + here(row.get(2), row.get(3), job));
    }
  }

  /** What Slurm's value is for this job on this machine. */
  private String here(String variable, String value, JobInfo job) throws IOException {
    return switch (variable) {
      case "SLURM_ARRAY_JOB_ID" -> job.id().toString();
      case "SLURM_JOB_ID", "SLURM_JOBID" ->
          Long.toString((job.array().isEmpty() ? job.id() : job.id().task(2)).value());
      case "SLURM_JOB_NAME" -> value.equals("job.sh") ? "wrap" : value;
      case "SLURM_JOB_UID", "SLURM_UID" -> Files.getAttribute(directory, "unix:uid").toString();
      case "SLURM_JOB_GID" -> Files.getAttribute(directory, "unix:gid").toString();
      case "SLURM_JOB_USER" -> System.getProperty("user.name");
      case "SLURM_SUBMIT_HOST" -> Files.readString(Path.of("/proc/sys/kernel/hostname")).strip();
      default -> value.replace("<DIR>/w", directory.toString());
    };
  }

  private JobInfo run(String options, String script) throws Exception {
    return run(Stream.of(options.split(" ", -1)).filter(word -> !word.isEmpty()).toList(), script);
  }

  private JobInfo run(List<String> options, String script) throws Exception {
    List<String> arguments = new ArrayList<>(options);
    arguments.add("--wrap=" + script);
    return story.submit(arguments.toArray(String[]::new)).completion().get();
  }

  private static Stream<List<String>> rows(String table) throws IOException {
    try (var in = SlurmTablesTest.class.getResourceAsStream("/slurm-answers/" + table)) {
      return new String(in.readAllBytes(), UTF_8)
          .lines()
          .filter(line -> !line.startsWith("#"))
          .map(line -> List.of(line.split("\t", -1)));
    }
  }
}
