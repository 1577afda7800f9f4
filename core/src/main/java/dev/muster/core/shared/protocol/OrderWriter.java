package dev.muster.core.shared.protocol;

import dev.muster.core.shared.tree.NodeSet;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/**
 * Encodes orders, and leaves out the parts that their nodes were sent before. That is only a guess:
 * a node that lacks a part does not confirm the order, and every repeat has all parts.
 *
 * <p>Thread-safe, since a transport may ask for a packet's bytes on any thread.
 */
public final class OrderWriter {
  private final SharedParts parts = new SharedParts(this::isNeeded);

  private final BitSet holdersOfAny = new BitSet();

  // Of the order that is being written.
  private NodeSet nodes = NodeSet.of(new int[] {0});
  private boolean inFull;
  private List<BitSet> included = List.of();

  /** An order's bytes, and the sets of nodes that have each of the numbered parts in them. */
  @SuppressWarnings("ArrayRecordComponent") // Never modified or compared.
  public record Encoded(byte[] bytes, List<BitSet> included) {}

  public synchronized Encoded encode(Order order, NodeSet to, boolean withAllParts) {
    nodes = to;
    inFull = withAllParts;
    included = new ArrayList<>(0);
    return new Encoded(parts.orders().toBytes(order), included);
  }

  /** Later orders to these nodes will come after this one, so they can name its parts. */
  public synchronized void delivered(Encoded order, NodeSet to) {
    for (BitSet holders : order.included) {
      for (int rank = 0; rank < to.size(); rank++) {
        holders.set(to.node(rank));
        holdersOfAny.set(to.node(rank));
      }
    }
  }

  /** The node may have restarted, or have lost what was on its way. */
  public synchronized void forget(int node) {
    if (holdersOfAny.get(node)) {
      holdersOfAny.clear(node);
      parts.all().forEach(part -> part.holders.clear(node));
    }
  }

  private boolean isNeeded(SharedParts.Part part) {
    boolean needed = inFull || !allHave(part.holders);
    if (needed) {
      included.add(part.holders);
    }
    return needed;
  }

  private boolean allHave(BitSet holders) {
    for (int rank = 0; rank < nodes.size(); rank++) {
      if (!holders.get(nodes.node(rank))) {
        return false;
      }
    }
    return true;
  }
}
