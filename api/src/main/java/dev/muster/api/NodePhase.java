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
  UP,
  DOWN,
  /** It has left the cluster. */
  RETIRED;

  /** The phases that may follow this one. The controller refuses any other transition. */
  public Set<NodePhase> successors() {
    return switch (this) {
      case UNKNOWN -> EnumSet.of(UP, DOWN, RETIRED);
      case UP -> EnumSet.of(DOWN, RETIRED);
      case DOWN -> EnumSet.of(UNKNOWN, UP, RETIRED);
      case RETIRED -> EnumSet.noneOf(NodePhase.class);
    };
  }
}
