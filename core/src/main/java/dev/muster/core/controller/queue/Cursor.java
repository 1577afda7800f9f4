package dev.muster.core.controller.queue;

import static java.util.Objects.requireNonNull;

import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** A walk through one pool's order, which may change on the way. Cursors compare by their lanes. */
final class Cursor implements Comparable<Cursor> {
  private record Next(Rank rank, Lane lane) {}

  final Pool pool;

  /** The lanes after the present one. It is null where the order has just changed. */
  private @Nullable Iterator<Lane> rest;

  private long changes;
  private long pass;

  /** Once the walk is narrowed, this holds the next lane of each shape that may still fit. */
  private @Nullable Queue<Next> shortlist;

  private @Nullable Shape visited;
  private Lane lane;
  private Rank rank;

  /** Whether a job of the pool has had to wait, so that those behind it can only be backfilled. */
  boolean blocked;

  int failures;

  /** The pool must have a lane. */
  Cursor(Pool pool) {
    this.pool = pool;
    this.changes = pool.changes;
    this.lane = pool.order.firstEntry().getValue();
    this.rank = requireNonNull(lane.rank);
  }

  /** The lane may have lost all its jobs during a pause. */
  Lane lane() {
    return lane;
  }

  /** Whether the lane's next job is due no later than the one that has just started was. */
  boolean isStillDue() {
    return lane.rank != null && lane.rank.compareTo(rank) <= 0;
  }

  boolean isNarrowed() {
    return shortlist != null;
  }

  /**
   * From here on it visits only the lanes of these shapes that have not failed in this pass. The
   * jobs that fit a gap are the ones that backfill keeps taking, so their lanes lie behind
   * thousands of others, which it then never looks at.
   */
  void narrowTo(List<Shape> shapes, long pass) {
    this.pass = pass;
    shortlist = new PriorityQueue<>(Comparator.comparing(Next::rank));
    for (Shape shape : shapes) {
      lookAhead(shape, shortlist);
    }
  }

  /** Returns whether there is another lane. */
  boolean advance() {
    Lane next = shortlist != null ? nextOf(shortlist) : nextInOrder();
    if (next != null) {
      lane = next;
      rank = requireNonNull(lane.rank);
    }
    return next != null;
  }

  private @Nullable Lane nextInOrder() {
    if (changes != pool.changes) {
      changes = pool.changes;
      rest = null;
      Map.Entry<Rank, Lane> next = pool.order.higherEntry(rank);
      return next == null ? null : next.getValue();
    }
    if (rest == null) {
      rest = pool.order.tailMap(rank, false).values().iterator();
    }
    return rest.hasNext() ? rest.next() : null;
  }

  private @Nullable Lane nextOf(Queue<Next> shortlist) {
    if (visited != null) {
      lookAhead(visited, shortlist);
    }
    for (Next next; (next = shortlist.poll()) != null; ) {
      if (next.rank.equals(next.lane.rank)) {
        visited = next.lane.shape;
        return next.lane;
      }
      lookAhead(next.lane.shape, shortlist);
    }
    return null;
  }

  private void lookAhead(Shape shape, Queue<Next> shortlist) {
    if (shape.order.isEmpty() || shape.hasFailed(pass, shape.shortestLimit())) {
      return;
    }
    for (Lane later : shape.order.tailMap(rank, false).values()) {
      if (!shape.hasFailed(pass, later.key.timeLimit())) {
        shortlist.add(new Next(requireNonNull(later.rank), later));
        return;
      }
    }
  }

  @Override
  public int compareTo(Cursor other) {
    int byPool = Pool.compare(pool, other.pool);
    return byPool != 0 ? byPool : rank.compareTo(other.rank);
  }
}
