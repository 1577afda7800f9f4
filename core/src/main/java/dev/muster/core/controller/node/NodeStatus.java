package dev.muster.core.controller.node;

import dev.muster.api.NodePhase;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.state.State;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The states of a node. {@link NodeTransitions} leads from one to the next. */
sealed interface NodeStatus extends State {
  /** When the node entered its {@link #phase}. */
  long since();

  /** Why the node is DOWN, or null if it is not. */
  default @Nullable Outage outage() {
    return null;
  }

  /** The order that keeps its agent quiet while the power may go, or null. */
  default @Nullable Change powerOff() {
    return null;
  }

  /** Until when a call to suspend the node may cut its power, on whichever boot. */
  default long offBy() {
    return NO_DEADLINE;
  }

  /** It was added or resumed, and has not been heard since. */
  record Unknown(long since) implements NodeStatus {}

  /** Its agent is heard, and has yet to say that it has checked the node. */
  record Starting(long since) implements NodeStatus {}

  /** It has a deadline while it is idle and may be switched off for that. */
  record Up(long since, long deadline) implements NodeStatus {}

  /** It was told to change features or to reboot. {@link RebootStatus} has the order. */
  record Changing(long since) implements NodeStatus {}

  /** Its reboot hook was called. {@link RebootStatus} has the deadline. */
  record Rebooting(long since) implements NodeStatus {}

  /** Its agent was told to shut other work out, so that the node can be switched off. */
  record Quiescing(long since, Change powerOff) implements NodeStatus {}

  /**
   * The power plugin is called to suspend it. The call has a deadline of its own.
   *
   * @param repeated whether an earlier controller may have made the same call
   */
  record Suspending(long since, Change powerOff, long offBy, boolean repeated)
      implements NodeStatus {}

  /** The call to suspend it has returned, and the power may take until the deadline to go. */
  record GoingOff(long since, Change powerOff, long offBy) implements NodeStatus {
    @Override
    public long deadline() {
      return offBy;
    }
  }

  /** It is off. A node that was added in this state has never had an order. */
  record PoweredDown(long since, @Nullable Change powerOff) implements NodeStatus {}

  /** The power plugin is called to resume it, and its agent is awaited. */
  record PoweringUp(long since, Duration timeout, long deadline) implements NodeStatus {}

  /** It is out of service. */
  record Down(long since, Outage outage) implements NodeStatus {}

  /** It went out of service while it was off, or on its way off or on. */
  record DownAndOff(long since, Outage outage, @Nullable Change powerOff, long offBy)
      implements NodeStatus {
    @Override
    public long deadline() {
      return offBy;
    }
  }

  /** It has left the cluster. */
  record Retired(long since) implements NodeStatus {}

  /** The state as the API shows it. */
  default NodePhase phase() {
    if (this instanceof Up) {
      return NodePhase.UP;
    } else if (this instanceof Unknown) {
      return NodePhase.UNKNOWN;
    } else if (this instanceof Starting) {
      return NodePhase.STARTING;
    } else if (this instanceof Changing) {
      return NodePhase.CHANGING;
    } else if (this instanceof Rebooting) {
      return NodePhase.REBOOTING;
    } else if (this instanceof Quiescing || isBeingSwitchedOff()) {
      return NodePhase.POWERING_DOWN;
    } else if (this instanceof PoweredDown) {
      return NodePhase.POWERED_DOWN;
    } else if (this instanceof PoweringUp) {
      return NodePhase.POWERING_UP;
    }
    return this instanceof Retired ? NodePhase.RETIRED : NodePhase.DOWN;
  }

  default boolean isBeingSwitchedOff() {
    return this instanceof Suspending || this instanceof GoingOff;
  }

  /** Whether it was told to switch off, and has not been seen to come up since. */
  default boolean isOff() {
    return isBeingSwitchedOff()
        || this instanceof PoweredDown
        || this instanceof PoweringUp
        || this instanceof DownAndOff;
  }

  /** Whether its agent should be sending heartbeats, so that silence is a fault. */
  default boolean owesHeartbeats() {
    return this instanceof Up
        || this instanceof Unknown
        || this instanceof Starting
        || this instanceof Changing
        || this instanceof Quiescing;
  }

  default boolean isDownByAdministrator() {
    Outage outage = outage();
    return outage != null && outage.cause() == Outage.Cause.ADMINISTRATOR;
  }
}
