package dev.muster.core.controller.node;

import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.state.State;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The states of a node's reboot or feature change. {@link RebootTransitions} leads from one to the
 * next. An administrator's request can wait in any of them, such as behind a feature change.
 */
sealed interface RebootStatus extends State {
  /** The administrator's reboot that is pending or under way, or null. */
  @Nullable RebootRequest request();

  /** Nothing is ordered, and a new boot id would be a surprise. */
  record Idle(@Nullable RebootRequest request) implements RebootStatus {}

  /** The node is CHANGING: its agent shuts other work out, and applies any features. */
  record Ordered(@Nullable RebootRequest request, Change change) implements RebootStatus {}

  /** The node is REBOOTING: its hook was called, and a new boot id is awaited. */
  record GoingDown(@Nullable RebootRequest request, Change change, Duration timeout, long deadline)
      implements RebootStatus {}

  /**
   * The node was set DOWN during a reboot, whose hook may have been called all the same. Once that
   * is known, the machine can go down at any moment, and an agent that restarts before the deadline
   * has to be told so.
   */
  record Abandoned(@Nullable RebootRequest request, Change change, long deadline)
      implements RebootStatus {}

  /** Nothing is ordered, but after a reboot or a power call a new boot id would be no surprise. */
  record Expected(@Nullable RebootRequest request) implements RebootStatus {}

  /** The change that the node is CHANGING or REBOOTING for, or null. */
  default @Nullable Change current() {
    return this instanceof Ordered s ? s.change() : this instanceof GoingDown s ? s.change() : null;
  }

  /** The change that pulses carry, or null. */
  default @Nullable Change inPulse() {
    return this instanceof Abandoned s && s.change().announced() ? s.change() : current();
  }

  default boolean expectsBoot() {
    return this instanceof Ordered s ? s.change().kind().reboots() : !(this instanceof Idle);
  }

  /** Whether the node is carrying out an administrator's reboot. */
  default boolean isUnderWay() {
    Change change = current();
    return change != null && change.kind() == Change.Kind.REBOOT;
  }

  /** The administrator's reboot that waits for the node to be empty and heard, or null. */
  default @Nullable RebootRequest pending() {
    return isUnderWay() ? null : request();
  }
}
