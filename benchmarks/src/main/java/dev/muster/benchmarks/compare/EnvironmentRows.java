package dev.muster.benchmarks.compare;

import static com.google.common.base.Preconditions.checkState;

import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Page;
import dev.muster.api.Step;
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
import java.util.function.Supplier;

/**
 * The cluster and the jobs of {@link ScaleRows}, but no two pending jobs have the same environment.
 * Those that fill the nodes share theirs as they do there, since a running job has its own in
 * memory.
 */
final class EnvironmentRows {
  /** The environments that are shared have lower numbers. */
  private static final long FIRST_OWN = 1 << 20;

  private static final int SUBMITTED_AT_ONCE = 1000;

  private final JobMix mix;
  private final int nodes;
  private final MeteredCluster cluster;
  private final Race race;
  private long submitted;
  private JobId last = JobId.of(1);

  private long waitedForStore;

  private EnvironmentRows(MeteredCluster cluster, int nodes, Race race) {
    this.mix = new JobMix(nodes);
    this.nodes = nodes;
    this.cluster = cluster;
    this.race = race;
  }

  static void run(Race race) throws IOException {
    int nodes = Integer.getInteger("muster.nodes", race.size(100_000, 200));
    if (!race.isBrief()) {
      measure(race.muted(), nodes / 50);
    }
    measure(race, nodes);
  }

  private static void measure(Race race, int nodes) throws IOException {
    try (MeteredCluster cluster = MeteredCluster.onDisk(nodes, JobMix.CPUS)) {
      // A handle would keep the first controller in memory after the restart.
      JobId spare =
          cluster.await(cluster.scheduler().allocate(JobSpec.allocation().tasks(1).build())).id();
      EnvironmentRows rows = new EnvironmentRows(cluster, nodes, race);
      rows.fillNodes();
      rows.fillQueue(10 * nodes);
      rows.snapshot(spare);
      rows.restart();
      rows.launches(nodes / 40);
    }
  }

  /** It takes a queue for backfill to leave no gaps. That is cancelled afterwards, from its end. */
  private void fillNodes() {
    while (pending() < nodes / 10) {
      submit(Math.min(nodes / 10, SUBMITTED_AT_ONCE), mix::next);
    }
    JobQuery waiting = JobQuery.all().inState(JobState.PENDING).newestFirst();
    while (pending() > 0) {
      Page<JobInfo> latest = cluster.await(cluster.scheduler().jobs(waiting));
      // A page may be empty though more follow, since it looks at only so many jobs.
      while (latest.items().isEmpty()) {
        latest =
            cluster.await(cluster.scheduler().jobs(waiting.after(latest.next().orElseThrow())));
      }
      latest.items().stream()
          .map(job -> cluster.scheduler().cancel(job.id()))
          .toList()
          .forEach(cluster::await);
    }
  }

  private void fillQueue(int pending) {
    cluster.resetMeters();
    for (long lacking; (lacking = pending - submitted + cluster.tasksStarted) > 0; ) {
      submit(
          (int) Math.min(lacking, SUBMITTED_AT_ONCE),
          () -> mix.next(Environment.of(FIRST_OWN + ++submitted)));
    }
    double longestTurn = cluster.longestTurnNanos;
    double perJob = (double) cluster.controllerNanos / submitted;
    checkState(pending() == pending, "%s jobs are pending", pending());
    race.report(
        String.format(
            Locale.ROOT, "%,d nodes, %,d pending, each with its own environment", nodes, pending),
        "Per submission",
        perJob / 1e3,
        " µs");
    race.report("", "Longest turn (target: 50 ms)", longestTurn / 1e6, " ms");
    race.report("", "Live heap, simulated agents included", MeteredCluster.heapMib(), " MiB");
  }

  /** Bulky steps stand in for hours of history, until every stored fact has been written anew. */
  private void snapshot(JobId spare) {
    StepSpec bulky = StepSpec.command("sleep", "0", "x".repeat(64 << 10)).build();
    cluster.resetMeters();
    for (long before = cluster.lastEntry; cluster.oldestEntry <= before; ) {
      Step step = cluster.await(cluster.scheduler().start(spare, bulky));
      checkState(cluster.await(step.completion()).state() == StepState.COMPLETED, "a step failed");
    }
    race.report("", "Longest turn of a whole snapshot", cluster.longestTurnNanos / 1e6, " ms");
  }

  private void restart() {
    long before = pending();
    cluster.stopController();
    System.gc();
    long start = System.nanoTime();
    cluster.startController();
    long restored = pending();
    race.report("", "Restart, until it answers", (System.nanoTime() - start) / 1e9, " s");
    checkState(restored == before, "%s of %s jobs were restored", restored, before);
    JobSpec spec = cluster.await(cluster.scheduler().job(last)).spec();
    checkState(
        spec.environment().equals(Environment.of(FIRST_OWN + submitted)),
        "an environment has changed");
    race.report("", "Live heap after it", MeteredCluster.heapMib(), " MiB");
  }

  /** The first jobs of the queue had their environments in memory, so they are not measured. */
  private void launches(int jobs) {
    Subscription events = cluster.scheduler().subscribe(this::count);
    runUntilStarted(jobs);
    runUntilStarted(jobs);
    events.close();
    long started = cluster.tasksStarted;
    race.report("", "Per job ended and replaced", cluster.controllerNanos / 1e3 / started, " µs");
    race.report("", "Starts that waited for the store", 100.0 * waitedForStore / started, "%");
  }

  private void runUntilStarted(int jobs) {
    cluster.resetMeters();
    waitedForStore = 0;
    checkState(
        cluster.clock.runUntil(() -> cluster.tasksStarted >= jobs, Duration.ofDays(1)),
        "no job starts");
  }

  private void count(Event event) {
    if (event.type() == Event.Type.JOB_STATE && event.state().equals(Optional.of("CONFIGURING"))) {
      waitedForStore++;
    }
  }

  private long pending() {
    return cluster.await(cluster.scheduler().statistics()).jobs(JobState.PENDING);
  }

  private void submit(int count, Supplier<JobSpec> specs) {
    List<CompletableFuture<Job>> answers = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      answers.add(cluster.scheduler().submit(specs.get()));
    }
    answers.forEach(answer -> last = cluster.await(answer).id());
  }
}
