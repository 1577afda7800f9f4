package dev.muster.core.shared.tree;

import dev.muster.core.shared.wire.WireReader;

/** Takes the orders that reach a node. */
public interface Recipient {
  /**
   * Called once the order has been passed on to the nodes below. The same order may come again.
   *
   * @return false for "not now": the order stays unconfirmed, and the controller repeats it
   */
  boolean deliver(Position position, WireReader body);
}
