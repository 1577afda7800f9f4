package dev.muster.core.shared.tree;

import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;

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

  /** Runs an action whenever a report is counted. */
  void onProgress(Runnable action);

  /** Writes what was counted and excused. Nodes forget a result that was confirmed. */
  void write(WireWriter out);

  /** Goes on from what an earlier controller wrote. Call it before any report. */
  void read(WireReader in);
}
