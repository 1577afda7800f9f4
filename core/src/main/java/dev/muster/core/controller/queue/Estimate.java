package dev.muster.core.controller.queue;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import dev.muster.api.JobId;
import dev.muster.core.controller.node.Node;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Works out when a job would start if all ran to their limits and kept their order: by planning the
 * jobs ahead of it one by one, and beyond the first few by the work that they ask for.
 */
final class Estimate {
  private static final int JOBS_PLANNED = 64;
  private static final int LANES_SEEN = 10_000;
  private static final int JOBS_COUNTED = 20_000;
  private static final int LANES_COUNTED = 500;
  private static final int SAMPLE = 31;
  private static final int LONG_LANE = 1000;

  private record Ahead(Lane lane, Applicant job, Rank rank) {}

  private static final Comparator<Ahead> ORDER =
      Comparator.comparing((Ahead ahead) -> ahead.lane.pool, Pool::compare)
          .thenComparing(Ahead::rank);

  private final JobQueue queue;
  private final Calendar calendar;
  private final Budget budget = new Budget(Budget.PER_QUERY / 4);

  /** The job in question, or null if the whole queue is planned. */
  private final @Nullable Ahead own;

  /** The first jobs of lanes that stand for {@link #SAMPLE} lanes each. */
  private final Queue<Ahead> sample = new ArrayDeque<>();

  private double unplannedCpuNanos;
  private long lastPlannedStart;
  long jobsAhead;
  boolean countIsExact = true;
  final Optional<Claim> claim;

  Estimate(JobQueue queue, Lane lane, Applicant job, long notBefore) {
    this.queue = queue;
    this.calendar = new Calendar(queue);
    Rank ranked = lane.rank;
    this.own =
        ranked != null && lane.first() == job ? new Ahead(lane, job, ranked) : rank(lane, job);
    Queue<Ahead> rest = planThoseAhead(lane.pool.overlapping());
    countRest(rest);
    this.claim = plan(own, notBefore, new Budget(Budget.PER_QUERY));
  }

  private Estimate(JobQueue queue) {
    this.queue = queue;
    this.calendar = new Calendar(queue);
    this.own = null;
    this.claim = Optional.empty();
  }

  /** The claims of the queue's first jobs, from one plan. An array has that of its next task. */
  static Map<JobId, Claim> ofFirstJobs(JobQueue queue) {
    Estimate all = new Estimate(queue);
    all.planThoseAhead(queue.activePools.stream());
    Map<JobId, Claim> claims = new HashMap<>();
    all.calendar.claims.forEach(claim -> claims.putIfAbsent(claim.job, claim));
    claims.values().removeIf(claim -> !hasKnownStart(claim));
    return claims;
  }

  private static boolean hasKnownStart(Claim claim) {
    return claim.from < Booking.UNLIMITED
        && claim.placement.nodes().stream().noneMatch(Node::isInTransition);
  }

  OptionalLong start() {
    if (claim.isEmpty() || !hasKnownStart(claim.get())) {
      return OptionalLong.empty();
    }
    long start = claim.get().from;
    if (unplannedCpuNanos != 0) {
      double cpus = queue.capacity.cpusOf(requireNonNull(own).lane.shape.inService());
      start = (long) (Math.max(start, lastPlannedStart) + unplannedCpuNanos / cpus);
    }
    return start >= Booking.UNLIMITED ? OptionalLong.empty() : OptionalLong.of(start);
  }

  /** Returns the first job that was not planned, of each lane that has one. */
  private Queue<Ahead> planThoseAhead(Stream<Pool> pools) {
    Queue<Ahead> ahead = new PriorityQueue<>(ORDER);
    pools.forEach(pool -> collect(pool, ahead));
    Set<Applicant> seen = new HashSet<>();
    while (!ahead.isEmpty() && calendar.claims.size() < JOBS_PLANNED && !budget.isSpent()) {
      Ahead next = ahead.remove();
      if (seen.add(next.job)) {
        planAll(next);
      }
      Optional.ofNullable(Iterables.getFirst(next.lane.jobs.behind(next.job), null))
          .map(following -> rank(next.lane, following))
          .filter(this::isAhead)
          .ifPresent(ahead::add);
    }
    return ahead;
  }

  /** Looking into a lane costs a dozen cache misses, so behind the first hundreds only some are. */
  private void collect(Pool pool, Queue<Ahead> ahead) {
    int seen = 0;
    int taken = 0;
    for (Lane lane : pool.order.values()) {
      if (++seen > LANES_SEEN || (taken >= LANES_COUNTED && own == null)) {
        return;
      }
      boolean sampled = taken >= LANES_COUNTED && isShort(lane) && lane != requireNonNull(own).lane;
      if ((sampled && seen % SAMPLE != 0) || queue.rules.setsAside(lane)) {
        continue;
      }
      taken++;
      Ahead first = new Ahead(lane, lane.first(), requireNonNull(lane.rank));
      if (isAhead(first)) {
        (sampled ? sample : ahead).add(first);
      }
    }
  }

  private static boolean isShort(Lane lane) {
    return (lane.hadArray ? lane.size() : lane.jobs.size()) <= LONG_LANE;
  }

  private boolean isAhead(Ahead other) {
    return own == null
        || (other.job != own.job
            && (other.lane == own.lane
                ? other.job.turn() < own.job.turn()
                : ORDER.compare(other, own) < 0));
  }

  private void planAll(Ahead next) {
    Throttle throttle = next.lane.key.throttle();
    int allowed = throttle == null ? Integer.MAX_VALUE : throttle.limit - throttle.running;
    int count = Math.min(next.job.count(), allowed);
    jobsAhead += count;
    for (; count > 0 && calendar.claims.size() < JOBS_PLANNED; count--) {
      Optional<Claim> planned = plan(next, 0, budget);
      if (planned.isEmpty()) {
        break;
      }
      calendar.claims.add(planned.get());
      lastPlannedStart = Math.max(lastPlannedStart, planned.get().from);
    }
    addWork(next.lane, count);
  }

  /** Among thousands of lanes, a sample of the short ones stands for them all. */
  private void countRest(Queue<Ahead> lanes) {
    int limit = JOBS_COUNTED / Math.max(1, lanes.size() + SAMPLE * sample.size()) + 1;
    int stride = lanes.size() / LANES_COUNTED + 1;
    int skipped = 0;
    for (Ahead rest : lanes) {
      if (stride == 1 || !isShort(rest.lane)) {
        countRest(rest, limit, 1);
      } else if (++skipped == stride) {
        countRest(rest, limit, stride);
        skipped = 0;
      }
    }
    sample.forEach(rest -> countRest(rest, limit, SAMPLE));
    countIsExact &= stride == 1 && sample.isEmpty();
  }

  /** Counts a lane's later jobs that are older than this one, or all if the lane outranks it. */
  private void countRest(Ahead rest, int limit, int weight) {
    Applicant last = rest.lane.jobs.last();
    boolean all = isAhead(rank(rest.lane, last));
    long ownTurn = requireNonNull(own).job.turn();
    long lastAhead = all ? last.turn() : Math.min(last.turn(), ownTurn);
    long count = 0;
    int seen = 0;
    for (Applicant job : rest.lane.jobs.from(rest.job)) {
      if (job != rest.job && !all && job.turn() >= ownTurn) {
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
    jobsAhead += weight * count;
    addWork(rest.lane, weight * count);
  }

  private void addWork(Lane lane, long jobs) {
    unplannedCpuNanos += (double) jobs * lane.shape.demand().cpus() * lane.key.timeLimit();
  }

  private Ahead rank(Lane lane, Applicant job) {
    return new Ahead(lane, job, queue.ranking.rankOf(lane, job));
  }

  private Optional<Claim> plan(Ahead next, long notBefore, Budget allowed) {
    long earliest = Math.max(notBefore, queue.ranking.backfills() ? 0 : lastPlannedStart);
    Planner planner = new Planner(queue, calendar, next.lane, next.job, earliest);
    return planner.advance(allowed) ? planner.claim() : Optional.empty();
  }
}
