package dev.muster.cli.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/** Submits the example, as it is, to a real Slurm that has namespaces of its own. */
@Tag("slow")
class InsideSlurmTest {
  private static final Path ROOT = Path.of(System.getProperty("muster.root"));
  private static final Path SLURM_LOCAL = ROOT.resolveSibling("shared/peers/slurm-local");

  // Slurm resolves no address on a host that has only loopback, so there is a bridge to nowhere.
  private static final String SUBMIT =
      """
      set -eu
      ip link set lo up
      ip link add name nowhere type bridge
      ip addr add 10.77.0.1/24 dev nowhere
      cd "$1"
      export PATH=$1/bin:$PATH TMPDIR=$1
      exports=$("$2" up "$1/slurm" 2 4)
      eval "$exports"
      id=$(sbatch --parsable --output=out "$3")
      while [[ $(squeue --noheader) ]]; do sleep 0.2; done
      scontrol show job "$id"
      cat out
      """;

  @Test
  @Timeout(value = 10, unit = TimeUnit.MINUTES)
  void aThousandJobsRunWithinOneSlurmJob(@TempDir(cleanup = CleanupMode.ON_SUCCESS) Path home)
      throws Exception {
    Needs.needCommand("command -v slurmctld && command -v slurmd && command -v sbatch", "Slurm");
    Needs.need(Files.isExecutable(SLURM_LOCAL), SLURM_LOCAL.toString());
    Needs.needCommand(
        "unshare --net --pid --fork --mount-proc ip link set lo up",
        "root, iproute2 and namespaces");
    Path muster = Files.createDirectory(Commands.passable(home).resolve("bin")).resolve("muster");
    Files.writeString(
        muster,
        Commands.muster().stream()
            .map(word -> "'" + word.replace("'", "'\\''") + "'")
            .collect(Collectors.joining(" ", "#!/bin/sh\nexec ", " \"$@\"\n")));
    Commands.passable(muster);

    String said =
        Commands.run(
            Commands.isolated(
                List.of(
                    "bash",
                    "-c",
                    SUBMIT,
                    "bash",
                    home.toString(),
                    SLURM_LOCAL.toString(),
                    ROOT.resolve("examples/inside-slurm.sh").toString())));

    assertThat(said).contains("JobId=1 ", "JobState=COMPLETED", "1000 jobs have completed");
    Set<String> nodes = new TreeSet<>();
    for (int item = 1; item <= 1000; item++) {
      String result = Files.readString(home.resolve("results/" + item));
      assertThat(result).matches(item + " on n[12]\n");
      nodes.add(result.strip().substring(result.indexOf("on ") + 3));
    }
    assertThat(nodes).containsExactly("n1", "n2");
  }
}
