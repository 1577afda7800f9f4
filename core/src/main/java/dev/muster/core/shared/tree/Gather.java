package dev.muster.core.shared.tree;

import dev.muster.core.shared.wire.Codec;

/** The reports of a step's nodes, as they come in. */
public interface Gather {
  /** The ranks that are not counted, those that are not excused either, and the total so far. */
  @SuppressWarnings("ArrayRecordComponent") // Never modified or compared.
  record Progress(int[] uncounted, int[] missing, StepResult total) {
    public static final Codec<Progress> CODEC =
        Codec.record(
            f ->
                new Progress(
                    f.field(Codec.INT_ARRAY, Progress::uncounted),
                    f.field(Codec.INT_ARRAY, Progress::missing),
                    f.field(StepResult.CODEC, Progress::total)));
  }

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
  StepResult total();

  /** Runs an action whenever a report is counted. */
  void onProgress(Runnable action);

  /** What has to be stored, since nodes forget a result that was confirmed. */
  Progress progress();

  /** Goes on from an earlier controller's progress. Call it before any report. */
  void restore(Progress progress);
}
