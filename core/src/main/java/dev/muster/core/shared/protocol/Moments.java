package dev.muster.core.shared.protocol;

import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.wire.Fields;
import java.time.Duration;
import java.time.Instant;
import java.util.function.ToLongFunction;

/**
 * Stores moments of a monotonic clock, which mean nothing after a restart, on the journal's clock.
 */
public final class Moments {
  /** A recovered deadline leaves agents this many retry intervals to report what happened. */
  private static final int GRACE_RETRIES = 20;

  private Moments() {}

  /** A field with a moment as it was. It is never read as 0, which callers keep for none. */
  public static <T> long exact(Fields<T> f, Machine machine, ToLongFunction<T> getter) {
    return f.int64(getter, moment -> millis(moment, machine), millis -> moment(millis, machine));
  }

  /** A field with a moment that has passed, whatever the wall clock has done since. */
  public static <T> long past(Fields<T> f, Machine machine, ToLongFunction<T> getter) {
    long moment = exact(f, machine, getter);
    return f.isReading() ? Math.min(machine.now(), moment) : moment;
  }

  /** A field with a deadline. What is read leaves the agents time to reconnect. */
  public static <T> long deadline(Fields<T> f, Machine machine, ToLongFunction<T> getter) {
    long moment = exact(f, machine, getter);
    return f.isReading() ? withGrace(moment, machine) : moment;
  }

  /** The moment at which the wall clock shows this time, unless it is set meanwhile. */
  public static long of(Instant time, Loop loop) {
    return loop.now() + Duration.between(loop.wall(), time).toNanos();
  }

  public static long withGrace(long deadline, Machine machine) {
    return Math.max(
        deadline, machine.now() + machine.config().retryInterval().toNanos() * GRACE_RETRIES);
  }

  /** As {@link #past}, for a layout that has no machine. */
  public static long past(long millis, Machine machine) {
    return Math.min(machine.now(), moment(millis, machine));
  }

  /** A moment as it is stored. */
  public static long millis(long moment, Machine machine) {
    return machine.storedOrigin().plusNanos(moment).toEpochMilli();
  }

  private static long moment(long millis, Machine machine) {
    Instant origin = machine.storedOrigin();
    long sinceWholeSecond = Math.subtractExact(millis, 1000 * origin.getEpochSecond());
    long moment = Math.multiplyExact(sinceWholeSecond, 1_000_000) - origin.getNano();
    return moment == 0 ? -1 : moment;
  }
}
