package dev.muster.core.controller.queue;

import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.NodeTable;
import dev.muster.core.controller.node.Releases;
import dev.muster.core.controller.placement.Demand;
import dev.muster.core.controller.placement.Room;
import java.util.BitSet;

/**
 * The nodes that may have room for one shape now. On a busy cluster most nodes with a free CPU have
 * room for few shapes, and this saves trying them again until something on them has ended.
 */
final class Prospects {
  private final NodeTable table;
  private final Demand demand;
  private final long version;
  private final BitSet nodes;
  private int count;
  private long releasesSeen;

  Prospects(NodeTable table, Demand demand, BitSet nodes, long version) {
    this.table = table;
    this.demand = demand;
    this.version = version;
    this.nodes = nodes;
    this.count = nodes.cardinality();
    this.releasesSeen = table.releases().count();
  }

  /** Takes in the nodes on which something has ended. Returns false if it is beyond repair. */
  boolean update(long clusterVersion, BitSet allowed) {
    Releases releases = table.releases();
    if (clusterVersion != version || !releases.remembers(releasesSeen)) {
      return false;
    }
    for (; releasesSeen < releases.count(); releasesSeen++) {
      int index = releases.nodeOf(releasesSeen);
      if (!nodes.get(index) && allowed.get(index) && hasRoom(index)) {
        nodes.set(index);
        count++;
      }
    }
    return true;
  }

  boolean areTooFew() {
    return count < demand.leastNodes();
  }

  /** Returns a new set. */
  BitSet nodes() {
    return (BitSet) nodes.clone();
  }

  void dropIfFull(Node node) {
    if (nodes.get(node.index()) && !hasRoom(node.index())) {
      nodes.clear(node.index());
      count--;
    }
  }

  private boolean hasRoom(int index) {
    Node node = table.get(index);
    return demand.capacity(node, Room.now(node, demand)) > 0;
  }
}
