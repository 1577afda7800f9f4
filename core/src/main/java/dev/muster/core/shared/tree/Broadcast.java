package dev.muster.core.shared.tree;

/** An order on its way to a set of nodes. */
public interface Broadcast {
  /** Stops waiting for this rank. If it was the last, the callback runs before this returns. */
  void excuse(int rank);

  /** Stops repeating the order; the callback will not run. Copies under way may still arrive. */
  void cancel();

  /** Whether this rank has confirmed the order or is excused. */
  boolean confirmed(int rank);

  /** The ranks still waited for, ascending. */
  int[] unconfirmed();
}
