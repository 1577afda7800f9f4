package dev.muster.core.shared.journal;

import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.time.Duration;
import java.time.Instant;

/**
 * Keeps the clock that stored moments are read on running across a restart. It follows the wall
 * clock only from the last commit to the next start, and never backwards, so setting the wall clock
 * at any other time moves no deadline.
 */
final class StoredClock {
  private static final Fact FACT = Fact.Kind.CLOCK.of(0);

  private StoredClock() {}

  static void resume(Machine machine, Ledger ledger) {
    Instant wall = machine.loop().wall();
    Instant now = ledger.find(FACT).map(WireReader::new).map(in -> read(in, wall)).orElse(wall);
    machine.storedOrigin(now.minusNanos(machine.now()));
  }

  /** Goes with an entry that has other changes. */
  static void save(Machine machine, Ledger ledger) {
    WireWriter out = new WireWriter();
    out.putLong(machine.storedOrigin().plusNanos(machine.now()).toEpochMilli());
    ledger.set(FACT, out.putLong(machine.loop().wall().toEpochMilli()).toBytes());
  }

  private static Instant read(WireReader in, Instant wall) {
    Instant then = Instant.ofEpochMilli(in.getLong());
    Duration away = Duration.between(Instant.ofEpochMilli(in.getLong()), wall);
    return away.isNegative() ? then : then.plus(away);
  }
}
