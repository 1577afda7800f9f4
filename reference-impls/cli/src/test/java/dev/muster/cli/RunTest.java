package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.muster.cli.Muster.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RunTest {
  private static final String TWO_STEPS_ON_EIGHT_NODES =
      """
      #!/bin/bash -eux
      #SBATCH -t 5 --nodes=8 --exclusive
      srun --mpi=none --ntasks="$((SLURM_JOB_NUM_NODES * 8))" --ntasks-per-node=8 -l true
      srun --mpi=none --ntasks="$((SLURM_JOB_NUM_NODES * 8))" --ntasks-per-node=8 -l echo "done"
      """;
  private static final List<String> DONE =
      IntStream.range(0, 64).mapToObj("%2d: done"::formatted).toList();

  @TempDir Path directory;

  @Test
  void helloRunsOnTwoNodesAndIsReported() throws Exception {
    Result result = run("--report", "job.json", Muster.ROOT + "/examples/hello.sh");
    assertThat(result.err()).isEmpty();
    assertThat(result.status()).isZero();
    assertThat(result.out().lines())
        .containsExactlyInAnyOrder(
            "Job 1 runs 4 tasks on node[1-2]",
            "0: Hello from node1",
            "1: Hello from node1",
            "2: Hello from node2",
            "3: Hello from node2");
    assertThat(report("id", "name", "state", "reason", "exit_code", "signal", "restarts", "nodes"))
        .isEqualTo("\"1\" \"hello\" \"COMPLETED\" null 0 null 0 \"node[1-2]\"");
    assertThat(report().get("end").asText()).matches("[-0-9]{10}T[:0-9]{8}\\.[0-9]{3}Z");
    assertThat(report().get("steps").findValuesAsText("id")).containsExactly("batch", "0");
  }

  @Test
  void eightNodesPrintSixtyFourLabelledLines() throws Exception {
    write("job.sh", TWO_STEPS_ON_EIGHT_NODES);
    Result result = run("job.sh");
    assertThat(result.out().lines()).containsExactlyInAnyOrderElementsOf(DONE);
    assertThat(result.err().lines()).hasSize(2).allMatch(line -> line.startsWith("+ srun"));
    assertThat(result.status()).isZero();
  }

  @ParameterizedTest
  @CsvSource({"node2, Alloc", "node2, DeferBatch", "node1, DeferBatch"})
  void aSlowPrologCostsOnlyItsOwnDelay(String slow, String flags) throws Exception {
    write("job.sh", TWO_STEPS_ON_EIGHT_NODES.replace("-l true", "-l sh -c 'echo >>progress'"));
    write("slurm.conf", "NodeName=node[1-8] CPUs=8\nProlog=prolog\nPrologFlags=" + flags);
    Muster.script(
        directory.resolve("prolog"),
        """
        #!/bin/sh
        cd "$SLURM_JOB_WORK_DIR"
        if [ "$SLURMD_NODENAME" = %s ]; then
          # Waits for the other prologs, and without DeferBatch for the other nodes' tasks too.
          head -n %d progress >/dev/null
          date +%%s%%3N >released
        else
          echo >>progress
        fi
        """
            .formatted(slow, flags.equals("Alloc") ? 7 + 56 : 7));
    Muster.fifo(directory.resolve("progress"));

    // The command holds the FIFO open, so that writers never wait and the reader sees no end.
    Result result =
        Muster.runFromShell(
            directory,
            "exec \"$@\" 3<>progress",
            "run",
            "--config=slurm.conf",
            "--report=job.json",
            "job.sh");

    assertThat(result.out().lines()).as(result.err()).containsExactlyInAnyOrderElementsOf(DONE);
    assertThat(result.status()).isZero();
    Instant released = Instant.ofEpochMilli(Long.parseLong(read("released").strip()));
    JsonNode steps = report().get("steps");
    assertThat(time(steps.get(1), "start").isBefore(released)).isEqualTo(flags.equals("Alloc"));
    for (JsonNode step : steps) {
      assertThat(time(step, "start")).isAfterOrEqualTo(time(report(), "start"));
      assertThat(time(step, "end")).isBetween(released, time(report(), "end"));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"INT", "TERM"})
  void anInterruptCancelsTheJobAndLeavesNothingBehind(String signal) throws Exception {
    String task = "sh -c 'setsid sleep 600 & grep ^0:: /proc/self/cgroup || echo; exec sleep 600'";
    write("job.sh", TWO_STEPS_ON_EIGHT_NODES.replace("-l echo \"done\"", task));
    try (Muster muster = Muster.start(directory, "run", "--report=job.json", "job.sh")) {
      Set<String> cgroups = new HashSet<>();
      for (int i = 0; i < 64; i++) {
        cgroups.add(muster.readLine());
      }
      muster.signal(signal);
      Result result = muster.finish();
      assertThat(result.status()).isEqualTo(143);
      assertThat(result.err()).contains("job 1 CANCELLED: muster was interrupted by SIG" + signal);
      assertThat(report("state", "signal")).isEqualTo("\"CANCELLED\" 15");
      assertRemoved(cgroups);
    }
  }

  @Test
  void aSecondInterruptCutsTheGracePeriodShort() throws Exception {
    write("slurm.conf", "NodeName=n1\nKillWait=600");
    String stubborn = "trap 'echo term' TERM; echo up; while :; do sleep 600 & wait; done";
    try (Muster muster =
        Muster.start(directory, "run", "--config=slurm.conf", "--wrap", stubborn)) {
      assertThat(muster.readLine()).isEqualTo("up");
      muster.signal("INT");
      assertThat(muster.readLine()).isEqualTo("term");
      muster.signal("INT");
      assertThat(muster.finish().status()).isEqualTo(137);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"Prolog", "Epilog"})
  void aSecondInterruptKillsAHookThatHangs(String key) throws Exception {
    Path up = directory.resolve("up");
    Muster.fifo(up);
    Muster.script(directory.resolve("hang"), "#!/bin/sh\necho >'" + up + "'; sleep 600\n");
    write("slurm.conf", "NodeName=n1\n" + key + "=hang");
    try (Muster muster = Muster.start(directory, "run", "--config=slurm.conf", "--wrap=true")) {
      assertThat(Files.readAllLines(up)).hasSize(1);
      muster.signal("INT");
      muster.signal("TERM"); // Two of a kind could arrive as one.
      assertThat(muster.finish().err()).contains("n1 is drained").doesNotContain("timed out");
    }
  }

  @Test
  void aBadOptionGetsOnePlainLine() throws Exception {
    assertThat(run("-N", "x", "--wrap=true"))
        .isEqualTo(new Result(2, "", "muster: error: --nodes: \"x\" is not a whole number\n"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          exit 137                                  | 0  | 137 | "FAILED" 137 null
          kill -KILL $$                             | 0  | 137 | "FAILED" null 9
          trap "exit 0" TERM; sleep 600 & wait      | 1s | 1   | "TIMEOUT" 0 null
          """)
  void theExitStatusIsTheJobs(String command, String limit, int status, String reported)
      throws Exception {
    Result result = run("--report=job.json", "-t", limit, "--wrap", command);
    assertThat(result.status()).isEqualTo(status);
    assertThat(report("state", "exit_code", "signal")).isEqualTo(reported);
    assertThat(result.err()).hasLineCount(1).contains(report().get("reason").asText());
  }

  @Test
  void aJobWhoseNodesAreDrainedEndsWithTheRootCause() throws Exception {
    write("slurm.conf", "NodeName=n[1-2]\nProlog=prolog");
    Muster.script(
        directory.resolve("prolog"), "#!/bin/sh\necho no disk on $SLURMD_NODENAME; exit 9");
    Result result = run("--config=slurm.conf", "--report=job.json", "--wrap=echo ran");
    assertThat(result.status()).isEqualTo(1);
    assertThat(result.out()).isEmpty();
    assertThat(result.err())
        .hasLineCount(3)
        .contains("warning: n1 is drained", "warning: n2 is drained", "error: job 1");
    assertThat(report().get("reason").asText()).contains("no disk on n");
  }

  @Test
  void aFailedEpilogIsWarnedAboutAndTheJobStillCompletes() throws Exception {
    write("slurm.conf", "NodeName=n1\nEpilog=/bin/false\nProctrackType=proctrack/pgid");
    Result result = run("--config=slurm.conf", "--wrap=true");
    assertThat(result.status()).isZero();
    assertThat(result.err()).hasLineCount(1).contains("warning: n1 is drained", "/bin/false");
  }

  @Test
  void bytesPassExactlyInTheCLocaleAndAnOuterJobDoesNotLeakIn() throws Exception {
    write(
        "job.sh",
        """
        \uFEFF#!/bin/bash -l\r
        #SBATCH -C big&fast\r
        printf '[%s]' é "$@" "$ODD" "${PWD##*/}" "${SLURM_NTASKS-unset}" "${SLURM_ARRAY_TASK_ID-unset}"\r
        srun bash -c greet\r
        """);
    Result result =
        Muster.runFromShell(
            directory,
            """
            set -o pipefail
            here=$'d\\xc3\\xa9'; mkdir "$here"; cd "$here"; cp ../job.sh $'\\xff.sh'
            greet() { echo hi; }; export -f greet
            export LC_ALL=C ODD=$'\\xfe\\n' SLURM_JOB_ID=7 SLURM_NTASKS=9 SLURM_ARRAY_TASK_ID=3
            "$@" $'\\xff.sh' '' @job.sh --help $'\\xe9' | cat -v
            cd ..; rm -r "$here"
            """,
            "run");
    assertThat(result.out())
        .as(result.err())
        .isEqualTo("[M-CM-)][][@job.sh][--help][M-i][M-~\n][dM-CM-)][unset][unset]hi\n");
  }

  @Test
  void aLongWaitIsExplainedOnce() throws Exception {
    write("slurm.conf", "NodeName=n1\nProlog=prolog");
    Muster.script(directory.resolve("prolog"), "#!/bin/sh\nread _ <\"$SLURM_JOB_WORK_DIR/notes\"");
    Muster.fifo(directory.resolve("notes"));
    // The prolog ends when the command has said something.
    String shell = "exec 3<>notes; \"$@\" 2>&1 | tee notes >&2";
    Result result =
        Muster.runFromShell(directory, shell, "run", "--config=slurm.conf", "--wrap=true");
    assertThat(result.err()).hasLineCount(1).contains("n1", "prolog");
  }

  /** Only the cgroup tracker puts tasks in cgroups other than this JVM's. */
  private static void assertRemoved(Set<String> cgroups) throws IOException {
    List<String> own = Files.readAllLines(Path.of("/proc/self/cgroup"));
    for (String mount : Files.readAllLines(Path.of("/proc/self/mounts"))) {
      String[] fields = mount.split(" ", -1);
      for (String cgroup : cgroups) {
        if (fields[2].equals("cgroup2") && !cgroup.isEmpty() && !own.contains(cgroup)) {
          assertThat(Path.of(fields[1] + cgroup.substring("0::".length()))).doesNotExist();
        }
      }
    }
  }

  private Result run(String... arguments) throws Exception {
    return Muster.run(
        directory, Stream.concat(Stream.of("run"), Stream.of(arguments)).toArray(String[]::new));
  }

  private void write(String name, String text) throws IOException {
    Files.writeString(directory.resolve(name), text);
  }

  private String read(String name) throws IOException {
    return Files.readString(directory.resolve(name));
  }

  private JsonNode report() throws IOException {
    return new ObjectMapper().readTree(read("job.json"));
  }

  private String report(String... fields) throws IOException {
    JsonNode report = report();
    return Stream.of(fields).map(f -> report.get(f).toString()).collect(Collectors.joining(" "));
  }

  private static Instant time(JsonNode record, String field) {
    return Instant.parse(record.get(field).asText());
  }
}
