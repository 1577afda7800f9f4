package dev.muster.sim;

import static java.util.Objects.requireNonNull;

import java.time.Duration;

/** What one call of a simulated hook does. Immutable. */
public final class SimulatedHook {
  /** How the call ends. */
  enum Ending {
    SUCCEED,
    FAIL,
    THROW,
    HANG
  }

  final Ending ending;
  final Duration time;
  final String message;
  final String name;

  private SimulatedHook(Ending ending, Duration time, String message, String name) {
    this.ending = ending;
    this.time = Checks.notNegative(time);
    this.message = requireNonNull(message);
    this.name = requireNonNull(name);
  }

  /** Succeeds after this time. */
  public static SimulatedHook taking(Duration time) {
    return new SimulatedHook(Ending.SUCCEED, time, "", "hook");
  }

  /** Fails its stage with this message after this time. */
  public static SimulatedHook failing(Duration time, String message) {
    return new SimulatedHook(Ending.FAIL, time, message, "hook");
  }

  /** Throws an exception with this message at once. */
  public static SimulatedHook throwing(String message) {
    return new SimulatedHook(Ending.THROW, Duration.ZERO, message, "hook");
  }

  /** Blocks in {@code pipe_read} until it is killed, or {@link SimulatedNode#unstick()}. */
  public static SimulatedHook hanging() {
    return new SimulatedHook(Ending.HANG, Duration.ZERO, "", "hook");
  }

  /** The same under this {@link HookActivity#name()}, such as {@code epilog.d/50-gpu}. */
  public SimulatedHook named(String name) {
    return new SimulatedHook(ending, time, message, name);
  }
}
