package dev.muster.core.shared.view;

import dev.muster.api.ArrayProgress;
import dev.muster.core.shared.wire.Codec;

/** A snapshot of an array's tasks. */
public record ArrayView(int waiting, String waitingIndexes, int active, int completed, int failed)
    implements ArrayProgress {
  static final Codec<ArrayProgress> CODEC =
      Codec.record(
          (array, out) ->
              out.putInt(array.waiting())
                  .putString(array.waitingIndexes())
                  .putInt(array.active())
                  .putInt(array.completed())
                  .putInt(array.failed()),
          in -> new ArrayView(in.getInt(), in.getString(), in.getInt(), in.getInt(), in.getInt()));

  @Override
  public String toString() {
    return waiting
        + " waiting, "
        + active
        + " active, "
        + completed
        + " completed and "
        + failed
        + " failed";
  }
}
