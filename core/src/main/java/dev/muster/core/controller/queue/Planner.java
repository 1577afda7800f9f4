package dev.muster.core.controller.queue;

import com.google.common.primitives.Longs;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.placement.Area;
import dev.muster.core.controller.placement.Demand;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the earliest time at which a job fits, by going through the ends of running jobs, claims
 * and reservations in order. It can pause, provided that no job starts meanwhile.
 */
final class Planner {
  private final JobQueue queue;
  private final Calendar calendar;
  private final Lane lane;
  private final Applicant job;
  private final Demand demand;
  private final BitSet nodes;
  private final Deque<Opening> openings;

  /** The nodes whose room may have grown since it was measured. */
  private final BitSet changed;

  private final BitSet withRoom = new BitSet();
  private final Map<Node, Integer> capacities = new HashMap<>();

  /** Nodes that are busy now, the last to come free first: claiming those leaves idle ones free. */
  private final Deque<Node> freed = new ArrayDeque<>();

  private long time;
  private @Nullable Booking lastEnded;
  private long freedCpus;
  private long tasksInAll;
  private int mostOnOne;
  private int changesBeforeNextTry;
  private boolean paused;
  private Optional<Claim> claim = Optional.empty();

  /** At this time a claim or a reservation on these nodes ends. */
  private record Opening(long time, Supplier<Stream<Node>> nodes) {}

  Planner(JobQueue queue, Calendar calendar, Lane lane, Applicant job, long notBefore) {
    this.queue = queue;
    this.calendar = calendar;
    this.lane = lane;
    this.job = job;
    this.demand = lane.shape.demand();
    this.nodes = lane.shape.inService();
    this.changed = lane.shape.mayHaveRoom();
    Reserved inside = lane.pool.reserved();
    long licensed = queue.licenses.earliest(lane.shape.licenses());
    this.time = Longs.max(queue.now() + 1, notBefore, inside == null ? 0 : inside.from, licensed);
    this.openings =
        Stream.concat(
                calendar.claims.stream()
                    .map(other -> new Opening(other.to, other.placement.nodes()::stream)),
                queue.reservations.all().stream()
                    .map(
                        other ->
                            new Opening(other.to, () -> queue.nodesOf(other.nodes(queue.nodes)))))
            .filter(opening -> opening.time < Long.MAX_VALUE)
            .sorted(Comparator.comparingLong(Opening::time))
            .collect(Collectors.toCollection(ArrayDeque::new));
  }

  /** The result, once {@link #advance} has returned true; empty if no time can be named. */
  Optional<Claim> claim() {
    return claim;
  }

  /** Returns whether it is done. */
  boolean advance(Budget budget) {
    Iterator<Booking> ends = queue.timeline.behind(lastEnded);
    Booking next = ends.hasNext() ? ends.next() : null;
    while (true) {
      long nextTime =
          Math.min(
              next == null ? Long.MAX_VALUE : next.end,
              openings.isEmpty() ? Long.MAX_VALUE : openings.getFirst().time);
      boolean last = nextTime == Long.MAX_VALUE;
      if (last && paused) {
        // Jobs that ended during a pause were never seen to.
        paused = false;
        changed.or(nodes);
      }
      if (nextTime > time && (last || queue.nodes.freeCpus() + freedCpus >= demand.cpus())) {
        if (!measure(budget)) {
          paused = !last;
          return false;
        }
        if (tryNow(budget, last) || last) {
          return true;
        }
      }
      time = Math.max(time, nextTime);
      if (next != null && next.end == nextTime) {
        end(next, budget);
        next = ends.hasNext() ? ends.next() : null;
      } else {
        openings.removeFirst().nodes.get().forEach(this::mark);
      }
      if (budget.isSpent()) {
        paused = true;
        return false;
      }
    }
  }

  private void end(Booking booking, Budget budget) {
    lastEnded = booking;
    freedCpus += booking.cpus;
    booking.holder.shares().forEach(share -> mark(share.node()));
    budget.spend(4L + booking.holder.shares().size());
  }

  private void mark(Node node) {
    if (nodes.get(node.index()) && queue.nodes.find(node.index()) == node) {
      changed.set(node.index());
      freed.addFirst(node);
      changesBeforeNextTry--;
    }
  }

  private boolean measure(Budget budget) {
    Window window = lane.windowFrom(time);
    for (int i = changed.nextSetBit(0); i >= 0; i = changed.nextSetBit(i + 1)) {
      if (budget.isSpent()) {
        return false;
      }
      changed.clear(i);
      Node node = queue.nodes.get(i);
      int capacity = demand.capacity(node, calendar.room(node, demand, window, null));
      Integer before = capacity > 0 ? capacities.put(node, capacity) : capacities.remove(node);
      tasksInAll += capacity - (before == null ? 0 : before);
      mostOnOne = Math.max(mostOnOne, capacity);
      withRoom.set(i, capacity > 0);
      budget.spend(4L + node.shares().size() / 4);
    }
    return true;
  }

  private boolean tryNow(Budget budget, boolean last) {
    Window window = lane.windowFrom(time);
    if (window.to() <= time
        || (changesBeforeNextTry > 0 && !last)
        || !demand.mayFit(capacities.size(), tasksInAll, mostOnOne)
        || !calendar.hasLicenses(lane.shape, window)) {
      return false;
    }
    budget.spend(4L * capacities.size());
    // A try costs as much as there are nodes with room, so among many it is repeated less often.
    changesBeforeNextTry = capacities.size() / 64;
    Area area = calendar.area((BitSet) withRoom.clone(), demand, window, null).preferring(freed);
    claim = queue.placer.plan(demand, area).map(placement -> new Claim(job, placement, window));
    return claim.isPresent();
  }
}
