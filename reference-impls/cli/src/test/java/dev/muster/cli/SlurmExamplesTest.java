package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.Muster.Result;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The scripts in {@code examples/slurm} write what they wrote under Slurm 22.05.8, less the line in
 * which Slurm's own daemon announces a requeue.
 */
class SlurmExamplesTest {
  private static final Path EXAMPLES = Muster.ROOT.resolve("examples/slurm");

  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(strings = {"train", "sweep", "checkpoint"})
  void theOutputIsSlurms(String name) throws Exception {
    assertThat(
            Muster.run(
                directory,
                "run",
                "--config=" + EXAMPLES + "/slurm.conf",
                EXAMPLES + "/" + name + ".sh"))
        .isEqualTo(new Result(0, "", ""));
    StringBuilder written = new StringBuilder();
    try (Stream<Path> files = Files.list(directory);
        var slurms = getClass().getResourceAsStream("/slurm-answers/examples/" + name + ".out")) {
      for (Path file :
          files.filter(each -> each.getFileName().toString().startsWith(name)).sorted().toList()) {
        written.append(Files.readString(file));
      }
      assertThat(slurms).hasContent(written.toString());
    }
  }

  @Test
  void scontrolAnswersAboutHostsAndItsOwnJob() throws Exception {
    Files.writeString(
        directory.resolve("job.sh"),
        """
        #!/bin/sh
        #SBATCH -N2 -t 1-2 -J a -a 7
        scontrol show hostnames
        srun -N1 -r1 scontrol Show hostname 'r[1-2]-ib'
        scontrol show hostlist n3,n1,n2; scontrol show hostlistsorted n3,n1,n2
        scontrol show job $SLURM_JOB_ID | grep -E 'JobId|Limit|Command'
        for refused in 'show hostnames n[1-999999999]' 'requeue 1' 'show node' 'show hostnames a b' ''; do
          scontrol $refused || echo $?
        done
        """);
    Result result = Muster.run(directory, "run", "job.sh");
    assertThat(result.out().lines())
        .containsExactly(
            "node1",
            "node2",
            "r1-ib",
            "r2-ib",
            "n[3,1-2]",
            "n[1-3]",
            "JobId=9 ArrayJobId=1 ArrayTaskId=7 JobName=a",
            "   TimeLimit=1-02:00:00",
            "   Command=" + directory.toRealPath() + "/job.sh",
            "1",
            "1",
            "1",
            "1",
            "1");
    assertThat(result.err().lines())
        .hasSize(5)
        .allMatch(line -> line.startsWith("scontrol: error: "));
    assertThat(result.err())
        .contains(
            "limit of 1048576 names",
            "on job 1_7 only",
            "\"show node\" is not supported",
            "too many arguments");
  }
}
