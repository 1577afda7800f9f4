package dev.muster.benchmarks.compare;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** Real daemons on this machine, beside Slurm's. The same scripts run on both. */
final class DaemonRows {
  private interface Measure {
    double of(Site site) throws Exception;
  }

  private DaemonRows() {}

  static void run(Race race) throws Exception {
    Path directory = Files.createTempDirectory("muster-daemons");
    int nodes = race.size(8, 1);
    try (MusterSite muster = new MusterSite(directory, nodes)) {
      muster.up();
      reportIdleAgent(race, muster.lastAgent());
      Optional<Site> slurm = SlurmSite.ifNamed(directory);
      Map<String, Measure> rates = new LinkedHashMap<>();
      rates.put(
          "Array of `true` scripts, 4 nodes of 4 CPUs",
          site -> site.arrayTasksPerSecond(race.size(1000, 3)));
      rates.put(
          "Sequential `srun true`, 1 node", site -> site.stepsPerSecond(1, race.size(100, 2)));
      rates.put(
          "Sequential `srun true`, 8 nodes", site -> site.stepsPerSecond(nodes, race.size(40, 2)));
      for (Map.Entry<String, Measure> rate : rates.entrySet()) {
        race.run(rate.getKey(), "/s", 2, contenders(muster, slurm, rate.getValue()));
      }
      race.run(
          "Submission to first instruction",
          " ms",
          2,
          contenders(muster, slurm, site -> site.medianMillisToStart(race.size(21, 1))));
      race.run(
          "`muster nodes`, start to end",
          " ms",
          1,
          new Race.Contender("Muster", muster::millisForACommand));
    }
    MoreFiles.deleteRecursively(directory, RecursiveDeleteOption.ALLOW_INSECURE);
  }

  private static Race.Contender[] contenders(Site muster, Optional<Site> slurm, Measure measure) {
    return new Race.Contender[] {
      new Race.Contender("Muster", () -> measure.of(muster)),
      new Race.Contender(
          "Slurm", slurm.<Race.Round>map(site -> () -> measure.of(site)).orElse(null))
    };
  }

  private static void reportIdleAgent(Race race, ProcessHandle agent) throws Exception {
    Duration watched = Duration.ofMillis(race.size(10_000, 10));
    Duration before = agent.info().totalCpuDuration().orElseThrow();
    Thread.sleep(watched.toMillis());
    Duration used = agent.info().totalCpuDuration().orElseThrow().minus(before);
    String resident =
        Files.readAllLines(Path.of("/proc", Long.toString(agent.pid()), "status")).stream()
            .filter(line -> line.startsWith("VmRSS:"))
            .findFirst()
            .orElseThrow();
    race.report(
        "An idle agent",
        "Resident memory",
        Long.parseLong(resident.replaceAll("\\D", "")) / 1024.0,
        " MiB");
    race.report("", "CPU", 100.0 * used.toNanos() / watched.toNanos(), "% of a core");
  }
}
