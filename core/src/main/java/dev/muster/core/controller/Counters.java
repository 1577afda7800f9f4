package dev.muster.core.controller;

import dev.muster.core.controller.node.Fleet;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.wire.Codec;

/**
 * The numbers that must never repeat, as the last controller left them.
 *
 * @param highestId of attempts, runs of steps and changes
 */
record Counters(long epoch, long highestId, long lastJob, long lastEvent, long configVersion) {
  static final Fact FACT = Fact.Kind.COUNTERS.of(0);
  static final Counters FIRST_START = new Counters(0, 0, 0, 0, 0);

  static final Codec<Counters> CODEC =
      Codec.fields(
          f ->
              new Counters(
                  f.int64(Counters::epoch),
                  f.int64(Counters::highestId),
                  f.int64(Counters::lastJob),
                  f.int64(Counters::lastEvent),
                  f.int64(Counters::configVersion)));

  static Counters in(Recovered stored) {
    return stored.find(FACT, CODEC).orElse(FIRST_START);
  }

  /** The lowest epoch for the next controller, with room for the probes that were never stored. */
  long nextEpoch() {
    return epoch == 0 ? 1 : Math.max(epoch, highestId / Fleet.firstId(1)) + (1 << 10);
  }
}
