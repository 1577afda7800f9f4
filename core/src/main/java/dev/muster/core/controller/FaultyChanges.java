package dev.muster.core.controller;

import dev.muster.api.SchedulerException;
import dev.muster.api.spi.Address;
import dev.muster.core.shared.loop.Text;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Refuses for a while the kind of change with which a client keeps breaking the controller, since
 * each restart holds everybody up. Other kinds go on, so that its leases are still renewed.
 */
final class FaultyChanges {
  private static final Duration MEMORY = Duration.ofMinutes(10);
  private static final int MAX_FAILURES = 2;

  private final Map<Key, Failures> failures = new HashMap<>();
  private final Supplier<Instant> wall;

  private record Key(String person, Class<?> kind) {}

  private record Failures(int count, Instant last, String cause) {}

  FaultyChanges(Supplier<Instant> wall) {
    this.wall = wall;
  }

  /** Counts a change that was given up for its own faults. The host's are its own affair. */
  void add(Address caller, Class<?> kind, Throwable cause) {
    if (caller.role() != Address.Role.CONTROLLER) {
      failures.merge(
          new Key(caller.toString(), kind),
          new Failures(1, wall.get(), cause.toString()),
          (before, next) -> new Failures(before.count + 1, next.last, next.cause));
    }
  }

  /** Throws the refusal, if there is one. */
  void check(Address caller, Class<?> kind) {
    if (failures.isEmpty()) {
      return;
    }
    Instant now = wall.get();
    failures.values().removeIf(old -> Duration.between(old.last, now).abs().compareTo(MEMORY) >= 0);
    Failures past = failures.get(new Key(caller.toString(), kind));
    if (past != null && past.count >= MAX_FAILURES) {
      throw new SchedulerException(
          SchedulerException.Code.INTERNAL,
          "requests of this kind by "
              + Text.line(caller.toString())
              + " keep restarting the controller, and are refused until "
              + past.last.plus(MEMORY)
              + ". They met a fault in Muster: "
              + Text.line(past.cause));
    }
  }
}
