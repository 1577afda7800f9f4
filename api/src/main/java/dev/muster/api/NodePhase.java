package dev.muster.api;

import java.util.EnumSet;
import java.util.Set;

/**
 * Where a node is in its life, whatever its load and its holds. Its {@link NodeState} is derived
 * from this and from its jobs. More phases may be added.
 */
public enum NodePhase {
  /** Added or resumed, and not heard since. */
  UNKNOWN,
  /** Its agent is heard, and has yet to read its features and finish a health check. */
  STARTING,
  /** It is in service, and takes work unless it has a hold. */
  UP,
  /** It was told to change features or to reboot, and is shutting other work out to do so. */
  CHANGING,
  /** Its reboot hook has been called, and a new boot id is awaited. */
  REBOOTING,
  /** It is being switched off. */
  POWERING_DOWN,
  /** It is off. */
  POWERED_DOWN,
  /** It is being switched on, and its agent is awaited. */
  POWERING_UP,
  /** It is out of service, through a fault or by order. */
  DOWN,
  /** It has left the cluster. */
  RETIRED,
  /** Stands for a phase that a later controller has and this client lacks. */
  UNRECOGNIZED;

  /** The phases that may follow this one. The controller refuses any other transition. */
  public Set<NodePhase> successors() {
    return switch (this) {
      case UNKNOWN, REBOOTING, POWERING_UP -> EnumSet.of(STARTING, DOWN, RETIRED);
      case STARTING -> EnumSet.of(UP, DOWN, RETIRED);
      case UP -> EnumSet.of(STARTING, CHANGING, POWERING_DOWN, DOWN, RETIRED);
      case CHANGING -> EnumSet.of(REBOOTING, STARTING, DOWN, RETIRED);
      case POWERING_DOWN -> EnumSet.of(POWERED_DOWN, STARTING, DOWN, RETIRED);
      case POWERED_DOWN -> EnumSet.of(POWERING_UP, STARTING, DOWN, RETIRED);
      case DOWN -> EnumSet.of(UNKNOWN, STARTING, CHANGING, POWERING_DOWN, RETIRED);
      case RETIRED, UNRECOGNIZED -> EnumSet.noneOf(NodePhase.class);
    };
  }
}
