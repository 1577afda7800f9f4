package dev.muster.core.shared.journal;

import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Codec.Pair;
import java.time.Duration;
import java.time.Instant;

/**
 * Keeps the clock that stored moments are read on running across a restart. It follows the wall
 * clock only from the last commit to the next start, and never backwards, so setting the wall clock
 * at any other time moves no deadline.
 */
final class StoredClock {
  private static final Fact FACT = Fact.Kind.CLOCK.of(0);

  private static final Codec<Instant> MILLIS =
      Codec.LONG.as(Instant::toEpochMilli, Instant::ofEpochMilli);

  /** The stored clock and the wall clock at the last commit. */
  private static final Codec<Pair<Instant, Instant>> READINGS = MILLIS.and(MILLIS);

  private StoredClock() {}

  static void resume(Machine machine, FactLog log) {
    Instant wall = machine.loop().wall();
    Pair<Instant, Instant> last =
        log.find(FACT).map(READINGS::fromBytes).orElse(new Pair<>(wall, wall));
    Duration away = Duration.between(last.second(), wall);
    Instant now = away.isNegative() ? last.first() : last.first().plus(away);
    machine.storedOrigin(now.minusNanos(machine.now()));
  }

  /** Goes with an entry that has other changes. */
  static void save(Machine machine, FactLog log) {
    Instant now = machine.storedOrigin().plusNanos(machine.now());
    log.set(FACT, READINGS.toBytes(new Pair<>(now, machine.loop().wall())));
  }
}
