package dev.muster.core.controller.queue;

import static java.util.Objects.requireNonNull;

import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A walk through one pool's order, which may change on the way. Cursors compare by their lanes. */
final class Cursor implements Comparable<Cursor> {
  final Pool pool;
  private final int tier;
  private Iterator<Lane> rest;
  private long changes;
  private @Nullable Shortlist shortlist;
  private Lane lane;
  private Rank rank;

  /** Whether a job of the pool has had to wait, so that those behind it can only be backfilled. */
  boolean blocked;

  int failures;

  /** The pool has a lane. */
  Cursor(Pool pool) {
    this.pool = pool;
    this.tier = pool.rules().tier();
    this.rest = pool.order.values().iterator();
    this.changes = pool.changes;
    this.lane = rest.next();
    this.rank = requireNonNull(lane.rank);
  }

  /** Jobs in reservations come first, then higher tiers. */
  static int compare(Pool first, int firstTier, Pool second, int secondTier) {
    int byReservation =
        Boolean.compare(first.key.reservation().isEmpty(), second.key.reservation().isEmpty());
    return byReservation != 0 ? byReservation : Integer.compare(secondTier, firstTier);
  }

  /** It may have lost all its jobs during a pause. */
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

  /** From here on it visits only the lanes of these shapes that have not failed in this pass. */
  void narrowTo(List<Shape> shapes, long pass) {
    shortlist = new Shortlist(shapes, pass, rank);
  }

  /** Returns whether there is another lane. */
  boolean advance() {
    Lane next = shortlist != null ? shortlist.after(rank) : nextInOrder();
    if (next != null) {
      lane = next;
      rank = requireNonNull(lane.rank);
    }
    return next != null;
  }

  private @Nullable Lane nextInOrder() {
    if (changes != pool.changes) {
      changes = pool.changes;
      rest = pool.order.tailMap(rank, false).values().iterator();
    }
    return rest.hasNext() ? rest.next() : null;
  }

  @Override
  public int compareTo(Cursor other) {
    int byPool = compare(pool, tier, other.pool, other.tier);
    return byPool != 0 ? byPool : rank.compareTo(other.rank);
  }
}
