package dev.muster.core.controller.placement;

import dev.muster.api.HostList;
import dev.muster.core.controller.node.Node;
import dev.muster.core.shared.protocol.Footprint;
import dev.muster.core.shared.tree.NodeSet;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/**
 * The nodes chosen for a job, by ascending index, and what it takes of each.
 *
 * @param features the changeable ones that each node must have active before the job starts
 */
public record Placement(
    List<Node> nodes, HostList hosts, Footprint footprint, Set<String> features) {
  public NodeSet nodeSet() {
    return nodes.size() == 1 ? nodes.get(0).asSet() : NodeSet.of(indexes());
  }

  public int[] indexes() {
    int[] indexes = new int[nodes.size()];
    Arrays.setAll(indexes, rank -> nodes.get(rank).index());
    return indexes;
  }
}
