package dev.muster.core.controller.node;

import dev.muster.api.NodePhase;
import dev.muster.core.controller.node.NodeStatus.DownAndOff;
import dev.muster.core.controller.node.NodeStatus.PoweredDown;

/**
 * An administrator's request to switch a node on or off. It is kept apart from the node's state, so
 * that one which comes in the middle of a transition is carried out after it.
 */
record PowerTarget(Direction direction, long since) {
  static final PowerTarget NONE = new PowerTarget(Direction.NONE, 0);

  enum Direction {
    NONE,
    UP,
    DOWN;

    /** What remains to be done for a request: nothing, if the node is headed that way already. */
    static Direction toward(boolean up, NodeStatus state) {
      boolean headedOff =
          state.phase() == NodePhase.POWERING_DOWN
              || state instanceof PoweredDown
              || state instanceof DownAndOff;
      return up != headedOff ? NONE : up ? UP : DOWN;
    }
  }
}
