package dev.muster.benchmarks.compare;

import static com.google.common.base.Preconditions.checkState;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Resource;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;

/** A full cluster with ten pending jobs of mixed shapes for each node, at two sizes. */
final class ScaleRows {
  private static final int CPUS = 16;
  private static final int USERS = 50;

  private final SplittableRandom random = new SplittableRandom(1);
  private final MeteredCluster cluster;
  private final int nodes;
  private long completed;

  private ScaleRows(int nodes) {
    this.nodes = nodes;
    this.cluster = new MeteredCluster(nodes, CPUS, ClusterConfig.defaults());
    cluster.scheduler.subscribe(
        event ->
            completed +=
                event.type() == Event.Type.JOB_STATE
                        && event.state().equals(Optional.of("COMPLETED"))
                    ? 1
                    : 0);
  }

  static void run(Race race) {
    int nodes = Integer.getInteger("muster.nodes", race.size(100_000, 200));
    int jobs = race.size(20_000, 20);
    double small = new ScaleRows(nodes / 10).measure(race, jobs);
    double large = new ScaleRows(nodes).measure(race, jobs);
    race.report("Scale", "Cost per job, large / small", large / small, "");
  }

  /** Returns the controller's microseconds for each job that ends. */
  private double measure(Race race, int jobs) {
    String work = String.format(Locale.ROOT, "%,d nodes, %,d pending", nodes, 10 * nodes);
    cluster.resetMeters();
    Duration beat = ClusterConfig.defaults().nodeTimeout().dividedBy(3);
    cluster.clock.advance(beat.multipliedBy(3));
    race.report(
        work, "Controller's time per heartbeat", cluster.controllerNanos / 3e3 / nodes, " µs");

    cluster.resetMeters();
    long submitted = 0;
    for (; submitted - cluster.tasksStarted < 10L * nodes; submitted += nodes / 10) {
      submit(nodes / 10);
    }
    race.report("", "Per submission", cluster.controllerNanos / 1e3 / submitted, " µs");
    long longestTurn = cluster.longestTurnNanos;
    turnOver(jobs);
    cluster.resetMeters();
    long ended = turnOver(jobs);
    double perJob = cluster.controllerNanos / 1e3 / ended;
    race.report("", "Per job ended and replaced", perJob, " µs");
    race.report("", "Longest turn", Math.max(longestTurn, cluster.longestTurnNanos) / 1e6, " ms");
    System.gc();
    long used = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    race.report("", "Heap, agents included", used / 1048576.0, " MiB");
    checkState(
        !cluster
            .await(cluster.scheduler.jobs(JobQuery.all().inState(JobState.PENDING).limit(1)))
            .items()
            .isEmpty(),
        "the queue is empty");
    return perJob;
  }

  /** Lets at least so many jobs end, and submits one for each. */
  private long turnOver(int jobs) {
    long before = completed;
    while (completed - before < jobs) {
      long seen = completed;
      checkState(cluster.clock.runUntil(() -> completed > seen, Duration.ofDays(1)), "no job ends");
      submit((int) (completed - seen));
    }
    return completed - before;
  }

  private void submit(int count) {
    List<CompletableFuture<Job>> answers = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      answers.add(cluster.scheduler.submit(nextJob()));
    }
    answers.forEach(cluster::await);
  }

  /** Most take part of a node, a tenth several, and one in 10,000 a hundredth of the cluster. */
  private JobSpec nextJob() {
    Duration limit = Duration.ofMinutes(15L << random.nextInt(6));
    JobSpec.Builder job =
        MeteredCluster.sleeping(Duration.ofMillis(1 + random.nextLong(limit.toMillis() - 1)))
            .timeLimit(limit)
            .user("user" + random.nextInt(USERS))
            .memoryPerCpuMb(1024 << random.nextInt(3));
    int kind = random.nextInt(10_000);
    if (kind == 0) {
      job.nodes(Math.max(1, nodes / 100)).exclusive(true);
    } else if (kind < 1000) {
      job.nodes(2 << random.nextInt(4)).tasksPerNode(CPUS);
    } else if (kind < 2000) {
      job.cpusPerTask(4).resourcePerNode(Resource.gpus(1 << random.nextInt(3)));
    } else {
      job.cpusPerTask(1 << random.nextInt(5));
    }
    return job.build();
  }
}
