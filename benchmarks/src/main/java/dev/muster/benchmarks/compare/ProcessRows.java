package dev.muster.benchmarks.compare;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.collect.ImmutableMap;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.sun.jna.StringArray;
import dev.muster.api.JobSpec;
import dev.muster.api.Redirect;
import dev.muster.local.LocalCluster;
import dev.muster.local.LocalTracker;
import dev.muster.local.ProcessTrackers;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** {@code true} as a job of an embedded cluster, beside what the machine can spawn at all. */
final class ProcessRows {
  /**
   * Until then a tracker may hold files of spare cgroups, which a bare spawn would have to copy.
   */
  private static final long SPARES_GONE_MILLIS = 2100;

  private ProcessRows() {}

  static void run(Race race) throws Exception {
    int count = race.size(3000, 20);
    // A host that runs many like jobs builds their spec once, as the other side does its vector.
    JobSpec job =
        JobSpec.command("/bin/true")
            .clearEnvironment()
            .environment(Environment.TYPICAL)
            .output(Redirect.discard())
            .build();
    Supplier<JobSpec> spec = () -> job;
    Map<String, Supplier<LocalTracker>> trackers =
        ImmutableMap.of("pgid", ProcessTrackers::processGroup, "cgroup", ProcessTrackers::cgroup);
    for (Map.Entry<String, Supplier<LocalTracker>> kind : trackers.entrySet()) {
      String work = "`true` on `LocalCluster`, " + kind.getKey();
      long pause = kind.getKey().equals("cgroup") && !race.isBrief() ? SPARES_GONE_MILLIS : 0;
      Race.Contender floor =
          new Race.Contender(
              "posix_spawn",
              () -> {
                Thread.sleep(pause);
                return Race.perSecond(count, () -> spawnOnEachCore(count));
              });
      LocalTracker tracker;
      try {
        tracker = kind.getValue().get();
      } catch (UnsupportedOperationException e) {
        race.run(work, "/s", 0, new Race.Contender("Muster (" + e.getMessage() + ")", null));
        continue;
      }
      try (tracker;
          LocalCluster cluster =
              LocalCluster.builder()
                  .nodes("node[1-4]", node -> node.cpus(4))
                  .tracker(tracker)
                  .start()) {
        race.run(
            work,
            "/s",
            9,
            new Race.Contender(
                "Muster", () -> Batch.jobsPerSecond(cluster.scheduler(), spec, count)),
            floor.target(0.9));
      }
    }
  }

  private static void spawnOnEachCore(int count) {
    AtomicInteger left = new AtomicInteger(count);
    IntStream.range(0, Runtime.getRuntime().availableProcessors())
        .parallel()
        .forEach(
            core -> {
              Pointer arguments = new StringArray(new String[] {"true"});
              Pointer environment =
                  new StringArray(
                      Environment.TYPICAL.entrySet().stream()
                          .map(variable -> variable.getKey() + "=" + variable.getValue())
                          .toArray(String[]::new));
              int[] pid = new int[1];
              int[] status = new int[1];
              while (left.getAndDecrement() > 0) {
                checkState(
                    C.posix_spawn(pid, "/bin/true", 0, 0, arguments, environment) == 0,
                    "true did not start");
                checkState(C.waitpid(pid[0], status, 0) == pid[0] && status[0] == 0, "true failed");
              }
            });
  }

  private static final class C {
    static {
      Native.register(C.class, "c");
    }

    static native int posix_spawn(
        int[] pid,
        String path,
        long actions,
        long attributes,
        Pointer arguments,
        Pointer environment);

    static native int waitpid(int pid, int[] status, int options);
  }
}
