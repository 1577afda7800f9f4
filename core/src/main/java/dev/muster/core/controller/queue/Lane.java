package dev.muster.core.controller.queue;

import dev.muster.api.JobSpec;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Pending jobs that scheduling cannot tell apart, in order of submission. Only the first is ranked
 * and tried, so a pass costs as much as there are kinds of job, however many jobs there are.
 */
final class Lane {
  private static final Comparator<Applicant> BY_TURN =
      (first, second) -> Long.compare(first.turn(), second.turn());

  /** The labels are those that a host's policy may go by. */
  record Key(
      Shape.Key shape,
      Association association,
      long timeLimit,
      int priority,
      boolean deferred,
      @Nullable Throttle throttle,
      List<Object> labels) {}

  final Key key;
  final Shape shape;
  final Pool pool;
  final NavigableSet<Applicant> jobs = new TreeSet<>(BY_TURN);

  /** Shared by its jobs that are in no other lane. */
  final List<Lane> alone = List.of(this);

  /** Null while it is not in its pool's order. */
  @Nullable Rank rank;

  long rankedAt;
  long lastServed = Long.MIN_VALUE;

  /** A quota that the nodes found for it in a pass would have exceeded. */
  @Nullable Obstacle overQuota;

  Lane(Key key, Shape shape) {
    this.key = key;
    this.shape = shape;
    this.pool = shape.pool;
  }

  /** In nanoseconds; the largest long for none. */
  static long timeLimitOf(JobSpec spec) {
    return spec.timeLimit().map(Duration::toNanos).orElse(Long.MAX_VALUE);
  }

  Applicant first() {
    return jobs.first();
  }

  Window windowFrom(long start) {
    return shape.windowFrom(start, key.timeLimit);
  }
}
