package dev.muster.core.controller.queue;

import dev.muster.api.JobId;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.placement.Area;
import dev.muster.core.controller.placement.Demand;
import dev.muster.core.controller.placement.Placement;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One walk through the queue, which can pause and resume.
 *
 * <p>Jobs start in order until one must wait. The first such job of each pool gets a claim on the
 * earliest time at which it fits, and a later job starts only where it leaves every claim intact.
 * Claims are planned when a later job could start, which on a full cluster is seldom.
 */
final class Pass {
  private enum Outcome {
    STARTED,
    WAITS,
    PAUSED
  }

  private static final int CLAIMS_BEYOND_RESERVATIONS = 4;

  private final JobQueue queue;
  private final long id;
  private final long version;
  private final Calendar calendar;
  private final Queue<Cursor> cursors = new PriorityQueue<>();
  private final Deque<Lane> unplanned = new ArrayDeque<>(2);

  /** The jobs with several partitions that have had to wait in one of them. */
  private final Set<Applicant> waiting = new HashSet<>();

  private final int lowestPreemptibleTier;
  private @Nullable Planner planner;
  private long planCost;
  private int shutOut;
  private boolean startedThisTurn;

  /** The lane whose job has just started, and the first nodes that fitted it; or else null. */
  private @Nullable Lane lastServed;

  private @Nullable Placement lastFit;

  Pass(JobQueue queue, long id) {
    this.queue = queue;
    this.id = id;
    this.version = queue.version();
    this.calendar = new Calendar(queue);
    this.lowestPreemptibleTier = Preemption.lowestTier(queue);
    queue.activePools.forEach(pool -> cursors.add(new Cursor(pool)));
  }

  /** Whether it should go on after a pause, although a new pass is wanted. */
  boolean isWorthFinishing() {
    return planner != null || !startedThisTurn;
  }

  /** Whether the nodes and rules are as they were when it began. */
  boolean isCurrent() {
    return version == queue.version();
  }

  /** Returns whether it is done. */
  boolean run(Budget budget) {
    startedThisTurn = false;
    lastServed = null;
    for (Cursor cursor; (cursor = cursors.poll()) != null; ) {
      if (queue.nodes.freeCpus() == 0 && !mayPreempt(cursor)) {
        continue;
      }
      Outcome outcome = budget.isSpent() ? Outcome.PAUSED : consider(cursor, budget);
      if (outcome == Outcome.PAUSED) {
        cursors.add(cursor);
        return false;
      }
      lastServed = outcome == Outcome.STARTED ? cursor.lane() : null;
      if (outcome == Outcome.WAITS && cursor.lane().rank != null) {
        noteWaiting(cursor.lane().first());
      }
      if ((outcome == Outcome.STARTED && cursor.isStillDue())
          || (goesOn(cursor, budget) && cursor.advance())) {
        cursors.add(cursor);
      }
    }
    return true;
  }

  private void noteWaiting(Applicant job) {
    if (job.lanes.size() > 1) {
      waiting.add(job);
    }
  }

  /** Trying each shape with its shortest time limit shows whose jobs may start at all. */
  private List<Shape> shapesThatFit(Pool pool, Budget budget) {
    List<Shape> fitting = new ArrayList<>();
    for (Shape shape : pool.shapes.values()) {
      long shortest = shape.shortestLimit();
      budget.spend(1);
      if (!isHopeless(shape, shortest) && place(shape, shortest, budget).isPresent()) {
        fitting.add(shape);
      }
    }
    return fitting;
  }

  private boolean isHopeless(Shape shape, long timeLimit) {
    return shape.hasFailed(id, timeLimit) || shape.demand().cpus() > queue.nodes.freeCpus();
  }

  private boolean goesOn(Cursor cursor, Budget budget) {
    if (!cursor.blocked) {
      return true;
    }
    if (!queue.ranking.backfills() || cursor.failures > queue.config().backfillDepth()) {
      return false;
    }
    // Asked after as many failures as it costs, it at most doubles the work of a walk that goes on.
    if (!cursor.isNarrowed()
        && cursor.failures > cursor.pool.shapes.size()
        && cursor.pool.order.size() > 4 * cursor.pool.shapes.size()) {
      cursor.narrowTo(shapesThatFit(cursor.pool, budget), id);
    }
    return true;
  }

  private boolean mayPreempt(Cursor cursor) {
    return !cursor.blocked && cursor.pool.tier > lowestPreemptibleTier;
  }

  private Outcome consider(Cursor cursor, Budget budget) {
    Lane lane = cursor.lane();
    budget.spend(1);
    if (lane.rank == null || lane.shape.nodes().isEmpty()) {
      return Outcome.WAITS;
    }
    boolean hopeless = isHopeless(lane.shape, lane.key.timeLimit());
    if (hopeless && cursor.blocked) {
      cursor.failures++;
      return Outcome.WAITS;
    }
    budget.spend(4);
    lane.overQuota = null;
    if (queue.rules.obstacle(lane).isPresent()) {
      return Outcome.WAITS;
    }
    if (!hopeless) {
      Outcome outcome = tryToStart(cursor, lane, budget);
      if (outcome != Outcome.WAITS || lane.overQuota != null) {
        return outcome;
      }
    }
    if (cursor.blocked) {
      cursor.failures++;
      return Outcome.WAITS;
    }
    // One that needs nodes that are out of service has no time to be promised, and blocks nobody.
    return lane.shape.fitsNodesInService() ? waitFirst(cursor, lane, budget) : Outcome.WAITS;
  }

  private Outcome waitFirst(Cursor cursor, Lane lane, Budget budget) {
    budget.spend(queue.reservations.all().size());
    if (calendar.isShutOutByReservations(lane)) {
      // It may be weeks from starting. With the pool's one claim, it would starve wide jobs.
      if (shutOut++ < CLAIMS_BEYOND_RESERVATIONS) {
        unplanned.addLast(lane);
      }
      return Outcome.WAITS;
    }
    if (mayPreempt(cursor)) {
      if (!planAll(budget)) {
        return Outcome.PAUSED;
      }
      Preemption preemption = new Preemption(queue, calendar, lane);
      if (preemption.makeRoom(budget)) {
        return Outcome.WAITS;
      }
      preemption.nextExemption().ifPresent(exemption -> queue.wantPassAt(exemption.until()));
    }
    cursor.blocked = true;
    unplanned.addLast(lane);
    return Outcome.WAITS;
  }

  private Outcome tryToStart(Cursor cursor, Lane lane, Budget budget) {
    Optional<Placement> placement =
        fitsAgain(lane)
            ? Optional.ofNullable(lastFit)
            : withoutOwnClaims(lane, () -> place(lane, budget));
    if (placement.isPresent() && !unplanned.isEmpty()) {
      if (!planAll(budget)) {
        return Outcome.PAUSED;
      }
      placement = withoutOwnClaims(lane, () -> place(lane, budget));
    }
    if (placement.isEmpty()) {
      return Outcome.WAITS;
    }
    Placement chosen = placement.get();
    lastFit = chosen;
    if (lane.key.association().hasQuotas()) {
      Placement first = chosen;
      chosen = withoutOwnClaims(lane, () -> withinQuotas(lane, first, budget));
      lane.overQuota = queue.rules.ofQuotas(lane, chosen).orElse(null);
      if (lane.overQuota != null) {
        return Outcome.WAITS;
      }
    }
    budget.spend((long) Budget.START * chosen.nodes().size());
    startedThisTurn = true;
    if (!waiting.isEmpty() && waiting.remove(lane.first())) {
      queue.wantPass(); // Those that it has held up in another partition may start now.
    }
    if (lane == lastServed) {
      queue.readAhead.next(lane.jobs);
    }
    queue.start(lane, chosen, !cursor.blocked);
    return Outcome.STARTED;
  }

  /**
   * Whether a search would find what it did for the job before. Since then room has only been
   * taken, so the nodes that it passed over still have too little.
   */
  private boolean fitsAgain(Lane lane) {
    Placement last = lastFit;
    if (lane != lastServed
        || last == null
        || lane.first().lanes.size() > 1
        || queue.ranking.choosesNodes()) {
      return false;
    }
    Node node = last.nodes().get(0);
    Demand demand = lane.shape.demand();
    Window window = lane.windowFrom(queue.now());
    return queue.nodes.withFreeCpus().get(node.index())
        && !calendar.isClaimedWhole(node, window)
        && demand.fitsAgain(last, calendar.room(node, demand, window, null))
        && calendar.hasLicenses(lane.shape, window);
  }

  /** What a job has claimed in one of its partitions must not keep it from starting in another. */
  private <T> T withoutOwnClaims(Lane lane, Supplier<T> search) {
    if (lane.first().lanes.size() == 1) {
      return search.get();
    }
    JobId job = lane.first().id();
    List<Claim> own = calendar.claims.stream().filter(claim -> claim.job.equals(job)).toList();
    calendar.claims.removeAll(own);
    T found = search.get();
    calendar.claims.addAll(own);
    return found;
  }

  /** Another placement, if the first would exceed a quota and that one would not. */
  private Placement withinQuotas(Lane lane, Placement first, Budget budget) {
    List<QuotaCounter> counters = lane.key.association().counters;
    QuotaFit fit = new QuotaFit(queue.nodes, counters, lane.shape.demand(), queue.placer::place);
    if (fit.allows(first)) {
      return first;
    }
    Area area = areaFor(lane.shape, lane.windowFrom(queue.now()));
    Optional<Placement> within = fit.within(area);
    budget.spend(4L * area.nodes().cardinality() * fit.searches());
    return within.orElse(first);
  }

  private Optional<Placement> place(Lane lane, Budget budget) {
    Optional<Placement> first = place(lane.shape, lane.key.timeLimit(), budget);
    if (first.isEmpty() || !unplanned.isEmpty() || !queue.ranking.choosesNodes()) {
      return first;
    }
    Area area = areaFor(lane.shape, lane.windowFrom(queue.now()));
    List<Node> preferred = queue.ranking.preferredNodes(lane, area);
    return preferred.isEmpty()
        ? first
        : queue.placer.place(lane.shape.demand(), area.preferring(preferred)).or(() -> first);
  }

  private Optional<Placement> place(Shape shape, long timeLimit, Budget budget) {
    Window window = shape.windowFrom(queue.now(), timeLimit);
    boolean timeMatters = !calendar.claims.isEmpty() || !queue.reservations.all().isEmpty();
    if (calendar.hasLicenses(shape, window)) {
      Area area = calendar.area(shape.candidates(queue.searched), shape.demand(), window, null);
      Optional<Placement> placement =
          area.nodes().isEmpty() ? Optional.empty() : queue.placer.place(shape.demand(), area);
      if (placement.isPresent()) {
        return placement;
      }
      int tried = area.nodes().cardinality();
      budget.spend(4L * tried);
      shape.triedInVain(area.nodes(), tried);
      timeMatters &= !shape.isKnownNotToFit();
    }
    shape.failed(id, timeMatters ? timeLimit : 0);
    return Optional.empty();
  }

  private Area areaFor(Shape shape, Window window) {
    return calendar.area(shape.candidates(), shape.demand(), window, null);
  }

  /** Returns whether every job that is owed a claim has had one planned. */
  private boolean planAll(Budget budget) {
    for (Lane lane; (lane = unplanned.peekFirst()) != null; unplanned.removeFirst()) {
      if (lane.rank == null) {
        planner = null;
        continue;
      }
      Plan plan = lane.pool.plan;
      JobId head = lane.first().id();
      if (planner == null && !plan.reuse(head, version, queue.now())) {
        planner = new Planner(queue, calendar, lane, lane.first(), 0);
        planCost = 0;
      }
      if (planner != null) {
        long before = budget.spent();
        boolean done = planner.advance(budget);
        planCost += budget.spent() - before;
        if (!done) {
          return false;
        }
        plan.keep(head, planner.claim(), version, planCost);
        planner = null;
      }
      plan.claim.ifPresent(calendar.claims::add);
    }
    return true;
  }
}
