package dev.muster.benchmarks.compare;

import dev.muster.benchmarks.compare.Race.Contender;
import dev.muster.local.ProcessTrackers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Real daemons on this machine, beside Slurm's. The same scripts run on both. */
final class DaemonRows {
  private static final int WARM_UPS = 4;

  /** A cluster counts as warm after so many jobs. */
  private static final int FIRST_JOBS = 10_000;

  private static final int SINGLE_JOBS = 2000;

  /** Wide nodes and cgroups are meant to cost at most so many times as much. */
  private static final double ALLOWED_COST = 1.3;

  /** Does so much work, and gives its rate. */
  private interface Measure {
    double of(int count) throws Exception;
  }

  private DaemonRows() {}

  /** An array and separate jobs, each beside Slurm's array. */
  static void array(Race race) throws Exception {
    try (MusterSite muster = MusterSite.start(race.size(4, 1), "pgid");
        SlurmSite slurm = SlurmSite.start(muster.nodes)) {
      Contender peer = slurm("Slurm", slurm, site -> arrays(race, site));
      race.run(
          "Array of `true` scripts, 4 nodes of 4 CPUs",
          "/s",
          WARM_UPS,
          new Contender("Muster", warmArrays(race, muster)),
          peer.target(10));
      race.run(
          "Separate jobs, one submission each",
          "/s",
          WARM_UPS,
          new Contender("Muster", lasting(race, 4, muster::jobsPerSecond)),
          slurm("Slurm's array", slurm, site -> arrays(race, site)).target(6));
    }
  }

  /** Each of Muster's rounds has new daemons. Slurm compiles nothing, so its daemons stay. */
  static void cold(Race race) throws Exception {
    int nodes = race.size(4, 1);
    Race.Round afterStart =
        () -> {
          try (MusterSite muster = MusterSite.start(nodes, "pgid")) {
            return muster.arrayTasksPerSecond(race.size(FIRST_JOBS, 2));
          }
        };
    try (SlurmSite slurm = SlurmSite.start(nodes)) {
      race.run(
          "Array, the first 10,000 jobs after a start",
          "/s",
          1,
          new Contender("Muster", afterStart),
          slurm("Slurm", slurm, site -> arrays(race, site)).target(5));
    }
  }

  static void wide(Race race) throws Exception {
    try (MusterSite wide = MusterSite.start(race.size(4, 1), 128, "pgid")) {
      besidePlainArray(race, "Array, 4 nodes of 128 CPUs", wide, "Muster with 4 CPUs");
    }
  }

  static void cgroups(Race race) throws Exception {
    String work = "Array with cgroups";
    try (MusterSite contained = contained(race.size(4, 1))) {
      if (contained == null) {
        race.run(work, "/s", 0, new Contender("Muster", null));
      } else {
        besidePlainArray(race, work, contained, "Muster with `pgid`");
      }
    }
  }

  private static void besidePlainArray(Race race, String work, MusterSite site, String plainName)
      throws Exception {
    try (MusterSite plain = MusterSite.start(site.nodes, "pgid")) {
      race.run(
          work,
          "/s",
          1,
          new Contender("Muster", warmArrays(race, site)),
          new Contender(plainName, warmArrays(race, plain)).target(1 / ALLOWED_COST));
    }
  }

  static void srun(Race race) throws Exception {
    int nodes = race.size(8, 1);
    try (MusterSite muster = MusterSite.start(nodes, "pgid");
        MusterSite contained = race.isBrief() ? null : contained(nodes);
        SlurmSite slurm = SlurmSite.start(nodes)) {
      for (boolean one : List.of(true, false)) {
        Function<Site, Race.Round> steps =
            site ->
                lasting(race, one ? 2 : 3, count -> site.stepsPerSecond(one ? 1 : nodes, count));
        race.run(
            "Sequential `srun true`, " + (one ? "1 node" : "8 nodes"),
            "/s",
            WARM_UPS,
            new Contender("Muster", steps.apply(muster)),
            slurm("Slurm", slurm, steps).target(5),
            new Contender(
                "Muster with cgroups", contained == null ? null : steps.apply(contained)));
      }
    }
  }

  /** On warm daemons, as a cluster's are after its first hour. */
  static void delay(Race race) throws Exception {
    int nodes = race.size(4, 1);
    try (MusterSite muster = MusterSite.start(nodes, "pgid");
        MusterSite contained = race.isBrief() ? null : contained(nodes);
        SlurmSite slurm = SlurmSite.start(nodes)) {
      warmForSingleJobs(race, muster);
      if (contained != null) {
        warmForSingleJobs(race, contained);
      }
      Function<Site, Race.Round> delays = site -> () -> site.medianMillisToStart(race.size(21, 1));
      race.run(
          "Submission to first instruction",
          " ms",
          WARM_UPS,
          new Contender("Muster", delays.apply(muster)),
          slurm("Slurm", slurm, delays).target(8),
          new Contender("Muster with cgroups", contained == null ? null : delays.apply(contained)));
    }
  }

  /** A burst shares each turn among many jobs, and leaves a turn's own code to be compiled. */
  private static void warmForSingleJobs(Race race, MusterSite site) throws Exception {
    site.jobsPerSecond(race.size(FIRST_JOBS, 1));
    for (int left = race.size(SINGLE_JOBS, 1); left > 0; left--) {
      site.delayToStart();
    }
  }

  /** A listing shows ten held jobs, and a submission adds a held one. */
  static void commands(Race race) throws Exception {
    String job = " --hold --output=/dev/null job.sh";
    int count = race.size(200, 2);
    try (MusterSite muster = MusterSite.start(race.size(4, 1), "pgid");
        SlurmSite slurm = SlurmSite.start(muster.nodes)) {
      for (List<String> calls :
          List.of(List.of("squeue", "muster queue", ""), List.of("sbatch", "muster submit", job))) {
        String slurms = calls.get(0) + calls.get(2);
        String own = calls.get(1) + calls.get(2);
        for (String call : List.of(slurms, own)) {
          race.run(
              "`" + call.replace(job, "") + "`, start to end",
              " ms",
              WARM_UPS,
              new Contender("Muster", () -> muster.millisForACall(call, count)),
              slurm(
                      "Slurm's `" + calls.get(0) + "`",
                      slurm,
                      site -> () -> site.millisForACall(slurms, count))
                  .target(1 / 3.0));
        }
      }
    }
  }

  static void idle(Race race) throws Exception {
    try (MusterSite muster = MusterSite.start(race.size(4, 1), "pgid")) {
      reportIdleAgent(race, muster.lastAgent());
    }
  }

  private static Contender slurm(
      String name, @Nullable SlurmSite site, Function<Site, Race.Round> rounds) {
    return site == null
        ? new Contender("Slurm (needs its programs, and root)", null)
        : new Contender(name, rounds.apply(site));
  }

  /** Null if this user can make no cgroups. */
  private static @Nullable MusterSite contained(int nodes)
      throws IOException, InterruptedException {
    try {
      ProcessTrackers.cgroup().close();
    } catch (UnsupportedOperationException e) {
      return null;
    }
    return MusterSite.start(nodes, "cgroup");
  }

  private static Race.Round warmArrays(Race race, MusterSite site) throws Exception {
    site.arrayTasksPerSecond(race.size(FIRST_JOBS, 1));
    return arrays(race, site);
  }

  private static Race.Round arrays(Race race, Site site) {
    return lasting(race, 4, site::arrayTasksPerSecond);
  }

  /** Each round is as much work as was done in so many seconds of the last. */
  private static Race.Round lasting(Race race, int seconds, Measure measure) {
    AtomicInteger count = new AtomicInteger(race.size(40 * seconds, 2));
    return () -> {
      double rate = measure.of(count.get());
      count.set((int) Math.ceil(rate * seconds));
      return rate;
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
