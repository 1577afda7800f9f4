package dev.muster.testkit;

import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.spi.QueuedJob;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** A job as a policy sees it, and what sets it apart, in words. */
record SampleQueuedJob(
    String trait,
    JobSpec spec,
    Duration waited,
    double size,
    double fairShare,
    List<QueuedJob.PastRun> recentRuns)
    implements QueuedJob {
  private static final Instant NOW = Instant.parse("2030-01-01T00:00:00Z");
  private static final Duration HOUR = Duration.ofHours(1);

  private record Run(long cpus, Optional<Duration> timeLimit, Duration runTime)
      implements PastRun {}

  /** An ordinary job first, and then one at each edge of what Muster gives. */
  static List<SampleQueuedJob> all() {
    List<PastRun> runs = List.of(new Run(2, Optional.of(HOUR), Duration.ofMinutes(5)));
    List<PastRun> instant = Collections.nCopies(8, new Run(1, Optional.empty(), Duration.ZERO));
    JobSpec usual = usual().build();
    return List.of(
        new SampleQueuedJob("that is ordinary", usual, HOUR, 0.25, 0.5, runs),
        new SampleQueuedJob("that has not waited yet", usual, Duration.ZERO, 0.25, 0.5, runs),
        new SampleQueuedJob("that has waited a year", usual, Duration.ofDays(365), 0.25, 0.5, runs),
        new SampleQueuedJob("that needs the whole cluster", usual, HOUR, 1, 1, runs),
        new SampleQueuedJob("whose user has no share left", usual, Duration.ZERO, 1e-6, 0, runs),
        new SampleQueuedJob("whose user has run nothing yet", usual, HOUR, 0.25, 1, List.of()),
        new SampleQueuedJob("whose user's last jobs took no time", usual, HOUR, 0.25, 1, instant),
        new SampleQueuedJob(
            "with a negative priority", usual().priority(-1000).build(), HOUR, 0.25, 1, runs),
        new SampleQueuedJob(
            "with no user, partition, time limit or attribute",
            JobSpec.allocation().build(),
            HOUR,
            0.25,
            1,
            runs));
  }

  private static JobSpec.Builder usual() {
    return JobSpec.command("true").user("ann").partitions("batch").tasks(2).timeLimit(HOUR);
  }

  @Override
  public JobId id() {
    return JobId.of(42);
  }

  @Override
  public Optional<String> partition() {
    return spec.partitions().stream().findFirst();
  }

  @Override
  public Optional<Duration> timeLimit() {
    return spec.timeLimit();
  }

  @Override
  public Instant eligibleSince() {
    return NOW.minus(waited);
  }

  @Override
  public long cpus() {
    return spec.tasks().orElse(1);
  }

  @Override
  public double priority() {
    return spec.priority();
  }

  @Override
  public String toString() {
    return "a job " + trait;
  }
}
