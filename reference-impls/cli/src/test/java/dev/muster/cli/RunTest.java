package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.muster.cli.Muster.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What is particular to {@code muster run}: nodes that fit the job, interrupts and warnings. */
class RunTest {
  private static final String TWO_STEPS_ON_EIGHT_NODES =
      """
      #!/bin/bash -eux
      #SBATCH -t 5 --nodes=8 --exclusive -C big&fast
      srun --mpi=none --ntasks="$((SLURM_JOB_NUM_NODES * 8))" --ntasks-per-node=8 -l true
      srun --mpi=none --ntasks="$((SLURM_JOB_NUM_NODES * 8))" --ntasks-per-node=8 -l echo "done"
      """;
  private static final List<String> DONE =
      IntStream.range(0, 64).mapToObj("%2d: done"::formatted).toList();

  @TempDir Path directory;

  @Test
  void eightNodesPrintSixtyFourLabelledLines() throws Exception {
    write("job.sh", TWO_STEPS_ON_EIGHT_NODES);
    Result result = run("job.sh");
    assertThat(result.out().lines()).containsExactlyInAnyOrderElementsOf(DONE);
    assertThat(result.err().lines()).hasSize(2).allMatch(line -> line.startsWith("+ srun"));
    assertThat(result.status()).isZero();
  }

  @Test
  void withoutNativeCodeItWarnsThatProcessesCanLeakAndSaysWhy() throws Exception {
    String shell = Muster.withJvmOptions("-Djna.nounpack=true -Djna.nosys=true");
    Result result = Muster.runFromShell(directory, shell, "run", "--wrap=echo ran");
    assertThat(result.out()).isEqualTo("ran\n");
    assertThat(result.err())
        .containsOnlyOnce("what a task leaves in the background outlives its job")
        .contains("UnsatisfiedLinkError");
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
  void aJobWhoseNodesAreDrainedEndsWithTheRootCause() throws Exception {
    write("slurm.conf", "NodeName=n1\nProlog=prolog");
    Muster.script(
        directory.resolve("prolog"), "#!/bin/sh\necho no disk on $SLURMD_NODENAME; exit 9");
    Result result = run("--config=slurm.conf", "--report=job.json", "--wrap=echo ran");
    assertThat(result.status()).isEqualTo(1);
    assertThat(result.out()).isEmpty();
    assertThat(result.err()).hasLineCount(2).contains("warning: n1 is drained", "error: job 1");
    assertThat(report().get("reason").asText()).contains("no disk on n");
  }

  @Test
  void anArrayThatIsHeldForItsEpilogsIsCancelled() throws Exception {
    write("slurm.conf", "NodeName=n[1-4]\nEpilog=/bin/false");
    Result result = run("--config=slurm.conf", "--array=1-9%1", "--wrap=echo ran");
    assertThat(result.out()).isEqualTo("ran\nran\n");
    assertThat(result.err()).contains("nobody can release it", "held for leaving n[1-2] drained");
    assertThat(result.status()).isNotZero();
  }

  @Test
  void aJobThatIsHeldForItsExitCodeIsCancelled() throws Exception {
    write("slurm.conf", "NodeName=n1\nRequeueExitHold=7");
    Result result = run("--config=slurm.conf", "--requeue", "--wrap=exit 7");
    assertThat(result.err()).contains("nobody can release it", "exited with code 7");
    assertThat(result.status()).isNotZero();
  }

  @Test
  void aFailedEpilogIsWarnedAboutAndTheJobStillCompletes() throws Exception {
    write("slurm.conf", "NodeName=n1\nEpilog=/bin/false\nProctrackType=proctrack/pgid");
    Result result = run("--config=slurm.conf", "--wrap=true");
    assertThat(result.status()).isZero();
    assertThat(result.err()).hasLineCount(1).contains("warning: n1 is drained", "/bin/false");
  }

  @Test
  void aLongWaitIsExplainedOnce() throws Exception {
    write("slurm.conf", "NodeName=n1\nProlog=prolog");
    Muster.script(directory.resolve("prolog"), "#!/bin/sh\nread _ <\"$SLURM_JOB_WORK_DIR/notes\"");
    Muster.fifo(directory.resolve("notes"));
    // The prolog ends when the command has said something.
    String shell = "exec 3<>notes; \"$@\" 2>&1 | grep --line-buffered -v Caveats | tee notes >&2";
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
}
