package dev.muster.core.controller.queue;

import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.PriorityFactor;
import dev.muster.api.spi.QueuedJob;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** A job in a lane, as a policy sees it. The origin is the time at the monotonic clock's zero. */
record QueuedJobView(JobQueue queue, Lane lane, Applicant job, Instant origin)
    implements QueuedJob {
  @Override
  public JobId id() {
    return job.id();
  }

  @Override
  public JobSpec spec() {
    return job.spec();
  }

  @Override
  public Optional<String> partition() {
    return Optional.of(lane.pool.key.partition()).filter(name -> !name.isEmpty());
  }

  @Override
  public Optional<Duration> timeLimit() {
    return job.spec().timeLimit();
  }

  @Override
  public Instant eligibleSince() {
    return origin.plusNanos(job.eligibleSince());
  }

  @Override
  public Duration waited() {
    return Duration.ofNanos(queue.now() - job.eligibleSince());
  }

  @Override
  public long cpus() {
    return lane.shape.demand().cpus();
  }

  @Override
  public double size() {
    return lane.shape.size();
  }

  @Override
  public double fairShare() {
    return queue.accounting.factor(job.association());
  }

  @Override
  public double priority() {
    double priority = job.spec().priority();
    for (PriorityFactor factor : queue.ranking.weightedFactors) {
      priority += queue.config().weight(factor) * valueOf(factor);
    }
    return priority;
  }

  @Override
  public List<PastRun> recentRuns() {
    return job.association().recentRuns;
  }

  @Override
  public String toString() {
    return "job " + id();
  }

  private double valueOf(PriorityFactor factor) {
    return switch (factor) {
      case AGE -> Math.min(1, waited().toNanos() / (double) queue.config().maxAge().toNanos());
      case SIZE -> queue.config().favorSmall() ? 1 - size() : size();
      case PARTITION -> lane.pool.rules().priorityFactor() / queue.ranking.largestPriorityFactor;
      case FAIR_SHARE -> fairShare();
    };
  }
}
