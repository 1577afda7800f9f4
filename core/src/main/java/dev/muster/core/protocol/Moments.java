package dev.muster.core.protocol;

import dev.muster.core.loop.Loop;
import dev.muster.core.loop.Machine;
import dev.muster.core.wire.WireReader;
import dev.muster.core.wire.WireWriter;
import java.time.Duration;
import java.time.Instant;

/** Stores moments of a monotonic clock, which mean nothing after a restart, as wall-clock times. */
public final class Moments {
  /** A recovered deadline leaves agents this many retry intervals to report what happened. */
  private static final int GRACE_RETRIES = 20;

  private Moments() {}

  public static void put(WireWriter out, Machine machine, long moment) {
    out.putLong(machine.loop().wallAt(moment).toEpochMilli());
  }

  /** 0 stands for none. */
  public static void putOptional(WireWriter out, Machine machine, long moment) {
    out.putBoolean(moment != 0);
    if (moment != 0) {
      put(out, machine, moment);
    }
  }

  public static long getOptional(WireReader in, Machine machine) {
    return in.getBoolean() ? get(in, machine) : 0;
  }

  public static long getOptionalDeadline(WireReader in, Machine machine) {
    return in.getBoolean() ? getDeadline(in, machine) : 0;
  }

  /** The moment at which the wall clock shows this time, unless it is set meanwhile. */
  public static long of(Instant time, Loop loop) {
    return loop.now() + Duration.between(loop.wall(), time).toNanos();
  }

  /** A moment that has passed, whatever the wall clock has done since. */
  public static long getPast(WireReader in, Machine machine) {
    return Math.min(machine.now(), get(in, machine));
  }

  /** What remains of a deadline. */
  public static long getDeadline(WireReader in, Machine machine) {
    return withGrace(get(in, machine), machine);
  }

  /** A deadline that a wall clock which is set back cannot put off. */
  public static void putCountdown(WireWriter out, Machine machine, long deadline) {
    put(out, machine, deadline);
    out.putLong(Math.max(0, deadline - machine.now()));
  }

  public static long getCountdown(WireReader in, Machine machine) {
    return Math.min(get(in, machine), machine.now() + in.getLong());
  }

  public static long withGrace(long deadline, Machine machine) {
    return Math.max(
        deadline, machine.now() + machine.config().retryInterval().toNanos() * GRACE_RETRIES);
  }

  private static long get(WireReader in, Machine machine) {
    return of(Instant.ofEpochMilli(in.getLong()), machine.loop());
  }
}
