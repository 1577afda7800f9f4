package dev.muster.benchmarks.compare;

import static com.google.common.base.Preconditions.checkState;

import dev.muster.api.Allocation;
import dev.muster.api.ClusterConfig;
import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Scheduler;
import dev.muster.api.Statistics;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.Subscription;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * A full, durable cluster with ten pending jobs of mixed shapes for each node, at two sizes. They
 * have one environment for every hundred nodes between them.
 */
final class ScaleRows {

  private final MeteredCluster cluster;
  private final int nodes;
  private final JobMix mix;
  private long completed;
  private long submitted;

  private ScaleRows(MeteredCluster cluster, int nodes) {
    this.nodes = nodes;
    this.cluster = cluster;
    this.mix = new JobMix(nodes);
  }

  static void run(Race race) throws IOException {
    int nodes = Integer.getInteger("muster.nodes", race.size(100_000, 200));
    if (!race.isBrief()) {
      measure(race.muted(), nodes / 50);
    }
    double small = measure(race, nodes / 10);
    double large = measure(race, nodes);
    race.report("Scale", "Cost per job, large / small", large / small, "");
  }

  static void runRestart(Race race) throws IOException {
    int nodes = Integer.getInteger("muster.nodes", race.size(100_000, 200));
    try (MeteredCluster cluster = MeteredCluster.durable(nodes, JobMix.CPUS)) {
      ScaleRows rows = new ScaleRows(cluster, nodes);
      rows.fill();
      rows.restart(race);
    }
  }

  /** Returns the controller's microseconds for each job that ends. */
  private static double measure(Race race, int nodes) throws IOException {
    try (MeteredCluster cluster = MeteredCluster.durable(nodes, JobMix.CPUS)) {
      ScaleRows rows = new ScaleRows(cluster, nodes);
      rows.heartbeats(race);
      Allocation spare =
          cluster.await(cluster.scheduler().allocate(JobSpec.allocation().tasks(1).build()));
      double perJob = rows.jobs(race);
      rows.snapshot(race, spare);
      rows.queries(race);
      return perJob;
    }
  }

  private String size() {
    return String.format(Locale.ROOT, "%,d nodes, %,d pending", nodes, 10 * nodes);
  }

  private void heartbeats(Race race) {
    cluster.resetMeters();
    cluster.clock.advance(ClusterConfig.defaults().nodeTimeout());
    race.report(
        size(),
        "Per heartbeat, before any job",
        cluster.controllerNanos / 1e3 / cluster.heartbeats,
        " µs");
  }

  private double jobs(Race race) {
    int jobs = race.size(20_000, 20);
    Subscription ends = cluster.scheduler().subscribe(this::count);
    cluster.resetMeters();
    fill();
    race.report("", "Per submission", cluster.controllerNanos / 1e3 / submitted, " µs");
    turnOver(jobs);
    long longestTurn = cluster.longestTurnNanos;

    cluster.resetMeters();
    long ended = turnOver(jobs);
    double perJob = cluster.controllerNanos / 1e3 / ended;
    ends.close();
    longestTurn = Math.max(longestTurn, cluster.longestTurnNanos);
    for (long lacking; (lacking = 10L * nodes - pending()) > 0; ) {
      submit((int) Math.min(lacking, 1000));
    }
    race.report("", "Per job ended and replaced", perJob, " µs");
    race.report("", "Longest turn (target: 50 ms)", longestTurn / 1e6, " ms");
    race.report("", "Live heap, simulated agents included", MeteredCluster.heapMib(), " MiB");
    return perJob;
  }

  private void fill() {
    while (submitted - cluster.tasksStarted < 10L * nodes) {
      submit(Math.min(nodes / 10, 1000));
    }
  }

  private void count(Event event) {
    if (event.type() == Event.Type.JOB_STATE && event.state().equals(Optional.of("COMPLETED"))) {
      completed++;
    }
  }

  /** Bulky steps stand in for hours of history, until every stored fact has been written anew. */
  private void snapshot(Race race, Allocation spare) {
    StepSpec bulky = StepSpec.command("sleep", "0", "x".repeat(64 << 10)).build();
    cluster.resetMeters();
    for (long before = cluster.lastEntry; cluster.oldestEntry <= before; ) {
      checkState(cluster.await(spare.run(bulky)).state() == StepState.COMPLETED, "a step failed");
    }
    race.report("", "Longest turn of a whole snapshot", cluster.longestTurnNanos / 1e6, " ms");
  }

  private void queries(Race race) {
    Scheduler scheduler = cluster.scheduler();
    cluster.resetMeters();
    Job last = cluster.await(scheduler.submit(mix.next()));
    checkState(!cluster.await(scheduler.why(last.id())).waits().isEmpty(), "it has no reason");
    checkState(
        !cluster.await(scheduler.jobs(JobQuery.all())).items().isEmpty(), "the queue is empty");
    checkState(!cluster.await(scheduler.waits(Duration.ZERO)).isEmpty(), "nothing waits");
    checkState(pending() > 0, "nothing is pending");
    race.report(
        "",
        "Longest turn of why, jobs, waits and statistics (target: 50 ms)",
        cluster.longestTurnNanos / 1e6,
        " ms");
  }

  private void restart(Race race) {
    cluster.clock.advance(Duration.ofSeconds(10)); // Filling it has taken no time on this clock.
    long before = unfinished();
    cluster.stopController();
    System.gc();

    long start = System.nanoTime();
    cluster.startController();
    long restored = unfinished();
    race.report(
        "Restart with " + size(),
        "Until it answers (target: 10 s)",
        (System.nanoTime() - start) / 1e9,
        " s");
    checkState(restored == before, "%s of %s jobs were restored", restored, before);
    race.report("", "Live heap after it", MeteredCluster.heapMib(), " MiB");
  }

  private long unfinished() {
    Statistics now = cluster.await(cluster.scheduler().statistics());
    return Stream.of(JobState.values())
        .filter(state -> !state.isEnded())
        .mapToLong(now::jobs)
        .sum();
  }

  private long pending() {
    return cluster.await(cluster.scheduler().statistics()).jobs(JobState.PENDING);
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
      answers.add(cluster.scheduler().submit(mix.next()));
    }
    submitted += count;
    answers.forEach(cluster::await);
  }
}
