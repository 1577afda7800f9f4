package dev.muster.core.queue;

import dev.muster.api.JobId;
import dev.muster.core.node.Node;
import dev.muster.core.placement.Area;
import dev.muster.core.placement.Demand;
import dev.muster.core.placement.Placement;
import dev.muster.core.protocol.Footprint;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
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

  private final JobQueue queue;
  private final long id;
  private final long version;
  private final Calendar calendar;
  private final Queue<Cursor> cursors = new PriorityQueue<>();
  private final Deque<Lane> unplanned = new ArrayDeque<>(2);
  private final int lowestPreemptibleTier;
  private @Nullable Planner planner;
  private long planCost;
  private boolean startedThisTurn;

  Pass(JobQueue queue, long id) {
    this.queue = queue;
    this.id = id;
    this.version = queue.version();
    this.calendar = new Calendar(queue);
    this.lowestPreemptibleTier = Preemption.lowestTier(queue);
    queue.activePools().forEach(pool -> cursors.add(new Cursor(pool)));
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
    for (Cursor cursor; (cursor = cursors.poll()) != null; ) {
      if (queue.nodes.freeCpus() == 0 && !mayPreempt(cursor)) {
        continue;
      }
      Outcome outcome = budget.isSpent() ? Outcome.PAUSED : consider(cursor, budget);
      if (outcome == Outcome.PAUSED) {
        cursors.add(cursor);
        return false;
      }
      if ((outcome == Outcome.STARTED && cursor.isStillDue())
          || (goesOn(cursor) && cursor.advance())) {
        cursors.add(cursor);
      }
    }
    return true;
  }

  private boolean goesOn(Cursor cursor) {
    return !cursor.blocked
        || (queue.ranking.backfills()
            && cursor.failures <= queue.machine.config().scheduling().backfillDepth());
  }

  private boolean mayPreempt(Cursor cursor) {
    return !cursor.blocked && cursor.pool.rules().tier() > lowestPreemptibleTier;
  }

  private Outcome consider(Cursor cursor, Budget budget) {
    Lane lane = cursor.lane();
    budget.spend(1);
    if (lane.rank == null) {
      return Outcome.WAITS;
    }
    boolean hopeless =
        lane.shape.hasFailed(id, lane.key.timeLimit())
            || lane.shape.demand().cpus() > queue.nodes.freeCpus();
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
    if (mayPreempt(cursor)) {
      if (!planAll(budget)) {
        return Outcome.PAUSED;
      }
      if (new Preemption(queue, calendar, lane).makeRoom(budget)) {
        return Outcome.WAITS;
      }
    }
    cursor.blocked = true;
    unplanned.addLast(lane);
    return Outcome.WAITS;
  }

  private Outcome tryToStart(Cursor cursor, Lane lane, Budget budget) {
    Optional<Placement> placement = place(lane, budget);
    if (placement.isPresent() && !unplanned.isEmpty()) {
      if (!planAll(budget)) {
        return Outcome.PAUSED;
      }
      placement = place(lane, budget);
    }
    if (placement.isEmpty()) {
      return Outcome.WAITS;
    }
    Footprint footprint = placement.get().footprint();
    lane.overQuota =
        queue
            .rules
            .ofQuotas(lane, 1, footprint.cpusInAll(), footprint.resourcesInAll())
            .orElse(null);
    if (lane.overQuota != null) {
      return Outcome.WAITS;
    }
    budget.spend((long) Budget.START * footprint.cpus().length);
    startedThisTurn = true;
    queue.start(lane, placement.get(), !cursor.blocked);
    return Outcome.STARTED;
  }

  private Optional<Placement> place(Lane lane, Budget budget) {
    Shape shape = lane.shape;
    Demand demand = shape.demand();
    Window window = lane.windowFrom(queue.machine.now());
    if (calendar.hasLicenses(shape, window)) {
      Area area = calendar.area(lane.pool.among(queue.nodes.withFreeCpus()), demand, window);
      Optional<Placement> first = queue.placer.place(demand, area);
      if (first.isPresent()) {
        List<Node> preferred =
            unplanned.isEmpty() ? queue.ranking.preferredNodes(lane, area) : List.of();
        return preferred.isEmpty()
            ? first
            : queue.placer.place(demand, area.preferring(preferred)).or(() -> first);
      }
      budget.spend(2L * area.nodes().cardinality());
    }
    boolean timeMatters = !calendar.claims.isEmpty() || !queue.reservations.all().isEmpty();
    shape.failed(id, timeMatters ? lane.key.timeLimit() : 0);
    return Optional.empty();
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
      if (planner == null && !plan.reuse(head, version, queue.machine.now())) {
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
      plan.claim().ifPresent(calendar.claims::add);
    }
    return true;
  }
}
