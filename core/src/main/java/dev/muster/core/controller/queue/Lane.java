package dev.muster.core.controller.queue;

import static java.util.Objects.requireNonNull;

import dev.muster.api.JobSpec;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Pending jobs that scheduling cannot tell apart, in order of submission. Only the first is ranked
 * and tried, so a pass costs as much as there are kinds of job, however many jobs there are.
 */
final class Lane {
  /** The labels are those that a host's policy may go by. */
  record Key(
      Shape shape,
      Association association,
      long timeLimit,
      int priority,
      boolean deferred,
      boolean requeued,
      @Nullable Throttle throttle,
      List<Object> labels) {

    static Key of(Shape shape, Applicant job, List<Object> labels) {
      JobSpec spec = job.spec();
      return new Key(
          shape,
          job.association(),
          timeLimitOf(spec),
          spec.priority(),
          job.wasDeferred(),
          job.wasRequeued(),
          job.throttle(),
          labels);
    }
  }

  final Key key;
  final Shape shape;
  final Pool pool;
  final SortedDeque<Applicant> jobs = new SortedDeque<>(Applicant::turn);

  /** This list is shared by those of its jobs that are in no other lane. */
  final List<Lane> alone = List.of(this);

  /** The rank is null while the lane is not in its pool's order. */
  @Nullable Rank rank;

  /** Its key in the orders of its pool and shape, which equals its rank while it has one. */
  final Rank place = new Rank(false, 0, 0);

  /** Without one, it has as many jobs as entries. */
  boolean hadArray;

  long rankedAt;
  long lastServed = Long.MIN_VALUE;

  /** A quota that the nodes found for it in a pass would have exceeded. */
  @Nullable Obstacle overQuota;

  /** Null until one of its jobs has started while it was deep. */
  @Nullable Feed feed;

  Lane(Key key) {
    this.key = key;
    this.shape = key.shape;
    this.pool = shape.pool;
  }

  /** Returns the time limit in nanoseconds, or the largest long if there is none. */
  static long timeLimitOf(JobSpec spec) {
    Duration limit = spec.timeLimit().orElse(null);
    return limit == null ? Long.MAX_VALUE : limit.toNanos();
  }

  Applicant first() {
    return jobs.first();
  }

  /** How many jobs it has at least. Only an array at either end counts as more than one. */
  long size() {
    int entries = jobs.size();
    return entries <= 1
        ? (entries == 0 ? 0 : first().count())
        : entries - 2L + first().count() + jobs.last().count();
  }

  /** Whether a pass comes to it first. Both must be in their pools' orders. */
  boolean comesBefore(Lane other) {
    int byPool = Pool.compare(pool, other.pool);
    return (byPool != 0 ? byPool : requireNonNull(rank).compareTo(requireNonNull(other.rank))) < 0;
  }

  Window windowFrom(long start) {
    return shape.windowFrom(start, key.timeLimit);
  }
}
