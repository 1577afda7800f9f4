package dev.muster.core.shared.protocol;

import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;

/**
 * One run of a step.
 *
 * @param key unique among all runs of all steps; names its completion tree and its streams
 */
public record StepRef(long attempt, int number, long key) {
  public void write(WireWriter out) {
    out.putLong(attempt).putInt(StepNumber.index(number)).putLong(key);
  }

  public static StepRef read(WireReader in) {
    return new StepRef(in.getLong(), in.getInt() + StepNumber.BATCH, in.getLong());
  }
}
