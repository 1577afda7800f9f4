package dev.muster.slurm;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.api.Distribution;
import dev.muster.api.JobSpec;
import dev.muster.api.OsText;
import dev.muster.api.Redirect;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SbatchTest {
  private static final Map<String, String> ENVIRONMENT = Map.of("A", "1", "B", "2", "HOME", "/h");

  @TempDir Path directory;

  @Test
  void theCommandLineBeatsTheHeader() throws IOException {
    script("#SBATCH -N2 -t 1:30 --mem=1G --no-requeue -J header");
    JobSpec spec = read("-N3-5", "--mem-per-cpu", "2G", "--requeue", "job.sh", "-N", "").spec();
    assertThat(spec.minNodes()).hasValue(3);
    assertThat(spec.maxNodes()).hasValue(5);
    assertThat(spec.memoryPerNodeMb()).isEmpty();
    assertThat(spec.memoryPerCpuMb()).hasValue(2048);
    assertThat(spec.requeue()).hasValue(true);
    assertThat(spec.timeLimit()).hasValue(ofSeconds(90));
    assertThat(spec.name()).isEqualTo("header");
    assertThat(spec.program().arguments()).containsExactly("-N", "");
  }

  @Test
  void optionsReachTheSpec() throws IOException {
    script(
        """
        #SBATCH -p gpu -A lab --comment='a b' -C 'x&y' --exclusive -O -m plane=2 -x n[1-2]
        #SBATCH -D sub -o o -e e -i i --open-mode=append --wait-all-nodes=1
        #SBATCH --priority=500 --nice""");
    JobSpec spec = read("job.sh").spec();
    assertThat(spec.attributes())
        .containsAllEntriesOf(Map.of("partition", "gpu", "account", "lab", "comment", "a b"));
    assertThat(spec.constraint().features()).containsExactly("x", "y");
    assertThat(List.of(spec.exclusive(), spec.overcommit(), spec.waitAllNodes()))
        .containsOnly(true);
    assertThat(spec.distribution()).hasValue(Distribution.plane(2));
    assertThat(spec.excludedNodes()).containsExactly("n1", "n2");
    assertThat(spec.directory()).hasValue(directory + "/sub");
    assertThat(spec.input()).isEqualTo(Redirect.file("i"));
    assertThat(spec.output()).isEqualTo(Redirect.append("o"));
    assertThat(spec.error()).hasValue(Redirect.append("e"));
    assertThat(spec.priority()).isEqualTo(400);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          ALL               | {A=1, B=2, HOME=/h}
          all,A=x=y         | {A=x=y, B=2, HOME=/h}
          B,MISSING,C='3,4' | {B=2, C=3,4, HOME=/h}
          NONE              | {HOME=/h}
          NIL               | {}
          """)
  void exportChoosesTheEnvironment(String export, String expected) {
    JobSpec spec = read("--export=" + export, "--wrap=true").spec();
    assertThat(new TreeMap<>(spec.environment())).hasToString(expected);
    assertThat(spec.inheritsEnvironment()).isFalse();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --array=1-3           | --array is not supported
          -d afterok:1          | --dependency is not supported
          --gres=gpu:1          | --gres: "gpu:1" is not supported
          --sig=B:USR1@60       | --signal is not supported
          hetjob                | heterogeneous jobs are not supported
          --tiem=2              | did you mean --time?
          --ntask-per-node=2    | did you mean --ntasks-per-node?
          --tim=5               | --tim is ambiguous: --time, --time-min
          -time=5               | needs two dashes: --time
          -n 99999999           | --ntasks: the number of tasks must be between 1 and 16777216
          -w n[1-999999999]     | limit of 1048576 names
          --overcommit=1        | --overcommit takes no value
          """)
  void anErrorNamesTheFileTheLineAndTheCause(String directive, String cause) throws IOException {
    script("#SBATCH " + directive);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read("job.sh"))
        .withMessageStartingWith("job.sh:2: ")
        .withMessageContaining(cause);
  }

  @Test
  void whatHasNoEffectIsWarnedAbout() throws IOException {
    script("#SBATCH --mail-type=END\n #SBATCH -N2\ntrue\n#SBATCH -N3");
    assertThat(read("job.sh").warnings())
        .containsExactly(
            "job.sh:2: --mail-type has no effect here, and is ignored",
            "job.sh:3: this line has no effect: #SBATCH must start the line, in capitals",
            "job.sh:5: this line has no effect: it comes after the first command");
  }

  @Test
  void aScriptFromWindowsIsRepairedButOneWithABinaryPayloadIsNot() throws IOException {
    Files.writeString(directory.resolve("job.sh"), "\uFEFF#!/bin/sh\r\ntrue\r\n");
    assertThat(read("job.sh").spec().program().bytes()).asString().isEqualTo("#!/bin/sh\ntrue\n");

    byte[] archive = OsText.encode("#!/bin/sh\nexit\n\0\r\n\uDCFF");
    Files.write(directory.resolve("job.sh"), archive);
    assertThat(read("job.sh").spec().program().bytes()).isEqualTo(archive);
  }

  @Test
  void aHugeOrEndlessScriptIsRefusedWithTheLimit() throws IOException {
    try (RandomAccessFile sparse = new RandomAccessFile(directory + "/huge.sh", "rw")) {
      sparse.setLength(1L << 30);
    }
    for (String file : List.of("huge.sh", "/dev/zero")) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> read(file))
          .withMessage(file + " is larger than the limit of 4 MiB");
    }
  }

  @Test
  void aHostsOptionsAreFoundOnlyWhereAnOptionCanStand() {
    Sbatch sbatch =
        Sbatch.parse(
            List.of("-J", "--json", "--config", "c", "-N2", "--json", "job.sh", "--config=d"),
            Set.of("--json"),
            Set.of("--config"));
    assertThat(sbatch.hostArguments()).containsExactly("--config", "c", "--json");
  }

  private void script(String header) throws IOException {
    Files.writeString(directory.resolve("job.sh"), "#!/bin/sh\n" + header + "\n");
  }

  private BatchJob read(String... arguments) {
    return Sbatch.parse(List.of(arguments)).read(directory, ENVIRONMENT);
  }
}
