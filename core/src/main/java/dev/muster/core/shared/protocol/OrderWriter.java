package dev.muster.core.shared.protocol;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.muster.core.shared.tree.NodeSet;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireWriter;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Encodes orders, and leaves out the parts that their nodes were sent before. That is only a guess:
 * a node that lacks a part does not confirm the order, and every repeat has all parts.
 *
 * <p>Thread-safe, since a transport may ask for a packet's bytes on any thread.
 */
public final class OrderWriter {
  private final Map<String, Part> parts = new LinkedHashMap<>();
  private final Codec<Order> orders = new SharedParts(this::writePart, in -> null).orders();
  private long lastNumber;
  private long bytes;

  // Of the order that is being written.
  private NodeSet nodes = NodeSet.of(new int[0]);
  private boolean inFull;
  private List<BitSet> included = List.of();

  private record Part(long number, BitSet holders) {}

  /** An order's bytes, and the sets of nodes that have each of the numbered parts in them. */
  @SuppressWarnings("ArrayRecordComponent") // Never modified or compared.
  public record Encoded(byte[] bytes, List<BitSet> included) {}

  public synchronized Encoded encode(Order order, NodeSet to, boolean withAllParts) {
    nodes = to;
    inFull = withAllParts;
    included = new ArrayList<>(0);
    return new Encoded(orders.toBytes(order), included);
  }

  /** Later orders to these nodes will come after this one, so they can name its parts. */
  public synchronized void delivered(Encoded order, NodeSet to) {
    for (BitSet holders : order.included) {
      for (int rank = 0; rank < to.size(); rank++) {
        holders.set(to.node(rank));
      }
    }
  }

  /** The node may have restarted, or have lost what was on its way. */
  public synchronized void forget(int node) {
    parts.values().forEach(part -> part.holders.clear(node));
  }

  private void writePart(String content, WireWriter out) {
    Part part = parts.get(content);
    if (part == null) {
      part = new Part(++lastNumber, new BitSet(0));
      parts.put(content, part);
      bytes += content.length();
      for (var oldest = parts.keySet().iterator();
          parts.size() > SharedParts.MAX_PARTS || bytes > SharedParts.MAX_BYTES;
          oldest.remove()) {
        bytes -= oldest.next().length();
      }
    }
    boolean needed = inFull || !allHave(part.holders);
    out.putLong(part.number).putBoolean(needed);
    if (needed) {
      out.putBytes(content.getBytes(ISO_8859_1));
      included.add(part.holders);
    }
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
