package dev.muster.core.tree;

/** The reports of a step's nodes, as they come in. */
public interface Gather {
  /**
   * Stops waiting for this rank. If it was the last, the callback runs before this returns. Its
   * report still counts if it arrives before the others have.
   */
  void excuse(int rank);

  /** Stops counting; the callback will not run. */
  void cancel();

  /** Whether this rank is counted or excused. */
  boolean settled(int rank);

  /** The ranks still waited for, ascending. */
  int[] missing();

  /** The merged reports of the ranks counted so far. */
  Tally total();
}
