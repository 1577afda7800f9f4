package dev.muster.core.controller.queue;

import dev.muster.core.controller.node.Node;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;

/**
 * Works out when a job would start if all ran to their limits and kept their order: by planning the
 * jobs ahead of it one by one, and beyond the first few by the work that they ask for.
 */
final class Estimate {
  private static final int JOBS_PLANNED = 64;
  private static final int LANES_SEEN = 10_000;
  private static final int JOBS_COUNTED = 20_000;

  private record Ahead(Lane lane, Applicant job, Rank rank) {}

  private static final Comparator<Ahead> ORDER =
      (first, second) -> {
        Pool a = first.lane.pool;
        Pool b = second.lane.pool;
        int byPool = Cursor.compare(a, a.rules().tier(), b, b.rules().tier());
        return byPool != 0 ? byPool : first.rank.compareTo(second.rank);
      };

  private final JobQueue queue;
  private final Calendar calendar;
  private final Budget budget = new Budget(Budget.PER_TURN / 2);
  private final Ahead own;
  private long jobsAhead;
  private boolean countIsExact = true;
  private double unplannedCpuNanos;
  private long lastPlannedStart;
  private Optional<Claim> claim = Optional.empty();

  Estimate(JobQueue queue, Lane lane, Applicant job, long notBefore) {
    this.queue = queue;
    this.calendar = new Calendar(queue);
    this.own =
        new Ahead(
            lane,
            job,
            lane.rank != null && lane.first() == job ? lane.rank : queue.ranking.rankOf(lane, job));
    planThoseAhead();
    claim =
        plan(
            lane,
            job,
            Math.max(notBefore, queue.ranking.backfills() ? 0 : lastPlannedStart),
            new Budget(Budget.PER_TURN));
  }

  /** Whether something else than room keeps a lane waiting. */
  static boolean isSetAside(JobQueue queue, Lane lane) {
    return lane.overQuota != null
        || queue.rules.obstacle(lane).isPresent()
        || !lane.shape.fitsNodesInService();
  }

  long jobsAhead() {
    return jobsAhead;
  }

  boolean countIsExact() {
    return countIsExact;
  }

  Optional<Claim> claim() {
    return claim;
  }

  OptionalLong start() {
    if (claim.isEmpty() || claim.get().placement.nodes().stream().anyMatch(Node::isInTransition)) {
      return OptionalLong.empty();
    }
    double cpus =
        own.lane.pool.among(queue.nodes.inService()).stream()
            .mapToLong(index -> queue.nodes.get(index).spec().cpus())
            .sum();
    long planned = claim.get().from;
    double start =
        unplannedCpuNanos == 0
            ? planned
            : Math.max(planned, lastPlannedStart) + unplannedCpuNanos / cpus;
    return start >= Booking.UNLIMITED
        ? OptionalLong.empty()
        : OptionalLong.of(unplannedCpuNanos == 0 ? planned : (long) start);
  }

  private void planThoseAhead() {
    Queue<Ahead> ahead = new PriorityQueue<>(ORDER);
    queue.activePools().stream()
        .filter(pool -> pool.nodes().intersects(own.lane.pool.nodes()))
        .flatMap(
            pool ->
                pool.order.entrySet().stream()
                    .limit(LANES_SEEN)
                    .map(
                        entry ->
                            new Ahead(entry.getValue(), entry.getValue().first(), entry.getKey())))
        .filter(first -> isAhead(first) && !isSetAside(queue, first.lane))
        .forEach(ahead::add);
    Set<Applicant> seen = new HashSet<>();
    for (Ahead next;
        calendar.claims.size() < JOBS_PLANNED
            && !budget.isSpent()
            && (next = ahead.poll()) != null; ) {
      if (seen.add(next.job)) {
        planAll(next);
      }
      Applicant following = next.lane.jobs.higher(next.job);
      if (following != null) {
        Optional.of(new Ahead(next.lane, following, queue.ranking.rankOf(next.lane, following)))
            .filter(this::isAhead)
            .ifPresent(ahead::add);
      }
    }
    ahead.forEach(rest -> countRest(rest, JOBS_COUNTED / ahead.size() + 1));
  }

  private boolean isAhead(Ahead other) {
    return other.job != own.job
        && (other.lane == own.lane
            ? other.job.turn() < own.job.turn()
            : ORDER.compare(other, own) < 0);
  }

  private void planAll(Ahead next) {
    Throttle throttle = next.lane.key.throttle();
    int count =
        Math.min(
            next.job.count(),
            throttle == null ? Integer.MAX_VALUE : throttle.limit - throttle.running);
    jobsAhead += count;
    for (; count > 0 && calendar.claims.size() < JOBS_PLANNED; count--) {
      Optional<Claim> planned =
          plan(next.lane, next.job, queue.ranking.backfills() ? 0 : lastPlannedStart, budget);
      if (planned.isEmpty()) {
        break;
      }
      calendar.claims.add(planned.get());
      lastPlannedStart = Math.max(lastPlannedStart, planned.get().from);
    }
    addWork(next.lane, count);
  }

  /** Those of a lane's later jobs that are older than this one, or all if the lane outranks it. */
  private void countRest(Ahead rest, int limit) {
    Applicant last = rest.lane.jobs.last();
    boolean all = isAhead(new Ahead(rest.lane, last, queue.ranking.rankOf(rest.lane, last)));
    long lastAhead = all ? last.turn() : Math.min(last.turn(), own.job.turn());
    long count = 0;
    int seen = 0;
    for (Applicant job : rest.lane.jobs.tailSet(rest.job, true)) {
      if (job != rest.job && !all && job.turn() >= own.job.turn()) {
        break;
      } else if (seen++ == limit) {
        // The others are taken to have arrived at an even rate.
        double part = (lastAhead - job.turn() + 1.0) / (last.turn() - job.turn() + 1);
        count += (long) (part * (rest.lane.jobs.size() - limit));
        countIsExact = false;
        break;
      }
      count += job.count();
    }
    jobsAhead += count;
    addWork(rest.lane, count);
  }

  private void addWork(Lane lane, long jobs) {
    unplannedCpuNanos += (double) jobs * lane.shape.demand().cpus() * lane.key.timeLimit();
  }

  private Optional<Claim> plan(Lane lane, Applicant job, long notBefore, Budget allowed) {
    Planner planner = new Planner(queue, calendar, lane, job, notBefore);
    return planner.advance(allowed) ? planner.claim() : Optional.empty();
  }
}
