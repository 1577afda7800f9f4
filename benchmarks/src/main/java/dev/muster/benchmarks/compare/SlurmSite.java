package dev.muster.benchmarks.compare;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The idle Slurm whose {@code slurm.conf} is named by {@code MUSTER_BENCHMARK_SLURM}, which needs
 * eight nodes of four CPUs.
 */
final class SlurmSite extends Site {
  private static final Duration POLL = Duration.ofMillis(50);

  private final List<String> nodes;

  private SlurmSite(Path directory, String conf) throws IOException, InterruptedException {
    super(directory, Map.of("SLURM_CONF", conf));
    nodes =
        command(List.of("sinfo", "--noheader", "--Node", "--format=%N"))
            .lines()
            .distinct()
            .toList();
  }

  /** Never the machine's own Slurm by default, since it would be flooded with jobs. */
  static Optional<Site> ifNamed(Path directory) throws IOException, InterruptedException {
    String conf = System.getenv("MUSTER_BENCHMARK_SLURM");
    return conf == null ? Optional.empty() : Optional.of(new SlurmSite(directory, conf));
  }

  @Override
  void batch(int count, String script, String... options) throws Exception {
    List<String> sbatch =
        new ArrayList<>(List.of("sbatch", "--parsable", "--output=/dev/null", "--wrap", script));
    if (count < nodes.size()) {
      sbatch.add("--exclude=" + String.join(",", nodes.subList(count, nodes.size())));
    }
    command(words(sbatch, options));
    // Its own --wait polls only every few seconds.
    while (!command(List.of("squeue", "--noheader", "--format=%i")).isEmpty()) {
      Thread.sleep(POLL.toMillis());
    }
  }

  @Override
  long firstInstruction() throws Exception {
    return Long.parseLong(command(List.of("srun", "--quiet", "date", "+%s%N")));
  }
}
