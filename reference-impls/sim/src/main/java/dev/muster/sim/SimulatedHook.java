package dev.muster.sim;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.HookActivity;
import java.time.Duration;
import java.util.Optional;

/**
 * What one call of a simulated hook, feature helper or power program does. Immutable.
 *
 * <p>A call that succeeds has its effect: a feature is applied, the reboot hook takes its machine
 * down and boots it, and a power program switches its machines off or on.
 */
public final class SimulatedHook {
  /** How the call ends. */
  enum Ending {
    SUCCEED,
    /** It says that it succeeded, and has no effect. */
    LIE,
    FAIL,
    THROW,
    HANG
  }

  /** How a machine goes down and comes up. With no boot time it never comes up. */
  record Switching(Duration downAfter, boolean orderly, Optional<Duration> bootTime) {
    static final Switching AT_ONCE =
        new Switching(Duration.ZERO, false, Optional.of(Duration.ZERO));
  }

  final Ending ending;
  final Duration time;
  final String message;
  final String name;
  final Switching switching;

  private SimulatedHook(
      Ending ending, Duration time, String message, String name, Switching switching) {
    this.ending = ending;
    this.time = Checks.notNegative(time);
    this.message = requireNonNull(message);
    this.name = requireNonNull(name);
    this.switching = switching;
  }

  /** Succeeds after this time. */
  public static SimulatedHook taking(Duration time) {
    return of(Ending.SUCCEED, time, "");
  }

  /** Reports success after this time, but has no effect. A query finds no feature active. */
  public static SimulatedHook doingNothing(Duration time) {
    return of(Ending.LIE, time, "");
  }

  /** Fails its stage with this message after this time. */
  public static SimulatedHook failing(Duration time, String message) {
    return of(Ending.FAIL, time, message);
  }

  /** Throws an exception with this message at once. */
  public static SimulatedHook throwing(String message) {
    return of(Ending.THROW, Duration.ZERO, message);
  }

  /** Blocks in {@code pipe_read} until it is killed, or {@link SimulatedNode#unstick()}. */
  public static SimulatedHook hanging() {
    return of(Ending.HANG, Duration.ZERO, "");
  }

  /** The same under this {@link HookActivity#name()}, such as {@code epilog.d/50-gpu}. */
  public SimulatedHook named(String name) {
    return new SimulatedHook(ending, time, message, name, switching);
  }

  /** For a reboot or suspend: the machine goes down this long after the call has ended. */
  public SimulatedHook goingDownAfter(Duration delay) {
    return with(
        new Switching(Checks.notNegative(delay), switching.orderly(), switching.bootTime()));
  }

  /** For a reboot or suspend: the machine goes down as by {@link SimulatedNode#shutDown()}. */
  public SimulatedHook inGoodOrder() {
    return with(new Switching(switching.downAfter(), true, switching.bootTime()));
  }

  /** For a reboot or resume: the machine takes this long to boot, instead of no time. */
  public SimulatedHook bootingIn(Duration bootTime) {
    return with(
        new Switching(
            switching.downAfter(), switching.orderly(), Optional.of(Checks.notNegative(bootTime))));
  }

  /** For a reboot or resume: the machine stays off. */
  public SimulatedHook neverBooting() {
    return with(new Switching(switching.downAfter(), switching.orderly(), Optional.empty()));
  }

  private static SimulatedHook of(Ending ending, Duration time, String message) {
    return new SimulatedHook(ending, time, message, "hook", Switching.AT_ONCE);
  }

  private SimulatedHook with(Switching changed) {
    return new SimulatedHook(ending, time, message, name, changed);
  }
}
