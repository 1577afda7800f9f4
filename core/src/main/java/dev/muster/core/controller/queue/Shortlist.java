package dev.muster.core.controller.queue;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Merges the orders of a few shapes. The jobs that fit a gap are the ones that backfill keeps
 * taking, so their lanes lie behind thousands of others, which this never looks at.
 */
final class Shortlist {
  private record Next(Rank rank, Lane lane) {}

  private final Queue<Next> nextOfEach = new PriorityQueue<>(Comparator.comparing(Next::rank));
  private final long pass;
  private @Nullable Shape visited;

  Shortlist(List<Shape> shapes, long pass, Rank passed) {
    this.pass = pass;
    shapes.forEach(shape -> lookAhead(shape, passed));
  }

  /** The first lane after this rank that may still fit. */
  @Nullable Lane after(Rank passed) {
    if (visited != null) {
      lookAhead(visited, passed);
    }
    for (Next next; (next = nextOfEach.poll()) != null; ) {
      if (next.rank.equals(next.lane.rank)) {
        visited = next.lane.shape;
        return next.lane;
      }
      lookAhead(next.lane.shape, passed);
    }
    return null;
  }

  private void lookAhead(Shape shape, Rank passed) {
    if (shape.order.isEmpty() || shape.hasFailed(pass, shape.shortestLimit())) {
      return;
    }
    for (Map.Entry<Rank, Lane> entry : shape.order.tailMap(passed, false).entrySet()) {
      if (!shape.hasFailed(pass, entry.getValue().key.timeLimit())) {
        nextOfEach.add(new Next(entry.getKey(), entry.getValue()));
        return;
      }
    }
  }
}
