package dev.muster.core.controller;

import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.NodeTable;
import java.util.BitSet;
import java.util.function.Consumer;

/** Goes through all nodes in slices, between which the loop does other work. */
final class NodeWalk {
  private static final int SLICE = 2000;

  private final NodeTable table;
  private int next;

  NodeWalk(NodeTable table) {
    this.table = table;
  }

  /** Returns whether that was the last. */
  boolean visitSlice(Consumer<Node> visitor) {
    BitSet all = table.configured();
    next = all.nextSetBit(next);
    for (int seen = 0; next >= 0 && seen < SLICE; seen++, next = all.nextSetBit(next + 1)) {
      visitor.accept(table.get(next));
    }
    return next < 0;
  }
}
