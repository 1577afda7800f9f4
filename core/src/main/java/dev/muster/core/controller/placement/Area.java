package dev.muster.core.controller.placement;

import dev.muster.core.controller.node.Node;
import java.util.BitSet;
import java.util.List;
import java.util.function.Function;

/**
 * Where a job may be placed.
 *
 * @param first those of the nodes that are tried before the rest, in this order
 */
public record Area(BitSet nodes, Function<Node, Room> rooms, Iterable<Node> first) {
  public Area(BitSet nodes, Function<Node, Room> rooms) {
    this(nodes, rooms, List.of());
  }

  public Area preferring(Iterable<Node> preferred) {
    return new Area(nodes, rooms, preferred);
  }
}
