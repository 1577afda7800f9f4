package dev.muster.core.shared.tree;

import static com.google.common.base.Preconditions.checkArgument;

import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Objects;

/**
 * The nodes of a job or step, in ascending order of index. A node's rank is its place in the set.
 *
 * <p>Consecutive nodes are kept as their first index. Any others are a table of fixed-width
 * indexes, in memory as on the wire, so that a subtree's part is cut out with one copy and no
 * decoding.
 */
public final class NodeSet {
  public static final int MAX_SIZE = 1 << 20;

  private static final byte[] NO_TABLE = {};

  /** A slice begins with one number, which has the bytes per node in so many of its low bits. */
  private static final int WIDTH_BITS = 3;

  private final int size;

  /** Zero if the nodes are consecutive. */
  private final int bytesPerNode;

  private final byte[] table;

  /** The first node if they are consecutive, else where the table starts. */
  private final int start;

  private NodeSet(int size, int bytesPerNode, byte[] table, int start) {
    this.size = size;
    this.bytesPerNode = bytesPerNode;
    this.table = table;
    this.start = start;
  }

  /** The set of these nodes. The array is not kept. */
  public static NodeSet of(int[] ascendingNodeIndexes) {
    int size = ascendingNodeIndexes.length;
    checkArgument(size > 0, "A set needs a node");
    checkArgument(size <= MAX_SIZE, "%s nodes are over the limit of %s", size, MAX_SIZE);
    int last = -1;
    for (int node : ascendingNodeIndexes) {
      checkArgument(node > last, "Node indexes must ascend from 0, but %s follows %s", node, last);
      last = node;
    }
    if (last - ascendingNodeIndexes[0] == size - 1) {
      return new NodeSet(size, 0, NO_TABLE, ascendingNodeIndexes[0]);
    }
    int bytesPerNode = Integer.BYTES - Integer.numberOfLeadingZeros(last) / Byte.SIZE;
    byte[] table = new byte[size * bytesPerNode];
    int at = 0;
    for (int node : ascendingNodeIndexes) {
      for (int i = bytesPerNode - 1; i >= 0; i--) {
        table[at++] = (byte) (node >>> (i * Byte.SIZE));
      }
    }
    return new NodeSet(size, bytesPerNode, table, 0);
  }

  public int size() {
    return size;
  }

  /** The index of the node with this rank. */
  public int node(int rank) {
    Objects.checkIndex(rank, size);
    if (bytesPerNode == 0) {
      return start + rank;
    }
    int node = 0;
    for (int i = 0; i < bytesPerNode; i++) {
      node = node << Byte.SIZE | (table[start + rank * bytesPerNode + i] & 0xff);
    }
    return node & Integer.MAX_VALUE; // A table from the wire is unchecked.
  }

  /** The rank of this node, or -1 if it is not in the set. */
  public int rankOf(int node) {
    if (bytesPerNode == 0) {
      return node >= start && node - start < size ? node - start : -1;
    }
    int low = 0;
    int high = size - 1;
    while (low <= high) {
      int middle = (low + high) >>> 1;
      int found = node(middle);
      if (found == node) {
        return middle;
      } else if (found < node) {
        low = middle + 1;
      } else {
        high = middle - 1;
      }
    }
    return -1;
  }

  /** Writes the nodes whose ranks are from {@code from} up to but not including {@code to}. */
  void writeSlice(WireWriter out, int from, int to) {
    int count = to - from;
    int header = (count - 1) << WIDTH_BITS;
    int first = node(from);
    if (count == 1 || node(to - 1) - first == count - 1) {
      out.putInt(header).putInt(first);
    } else {
      out.putInt(header | bytesPerNode)
          .putBytes(table, start + from * bytesPerNode, count * bytesPerNode);
    }
  }

  /** Reads a slice as a view of the frame that {@code in} is reading. */
  static NodeSet read(WireReader in, byte[] frame, int maxSize) {
    int header = in.getInt(0, (maxSize << WIDTH_BITS) - 1);
    int size = (header >>> WIDTH_BITS) + 1;
    int bytesPerNode = header & ((1 << WIDTH_BITS) - 1);
    int start =
        bytesPerNode == 0
            ? in.getInt(0, Integer.MAX_VALUE - (size - 1))
            : skipTable(in, size, bytesPerNode);
    return new NodeSet(size, bytesPerNode, frame, start);
  }

  private static int skipTable(WireReader in, int size, int bytesPerNode) {
    int start = in.skipBytes();
    if (bytesPerNode > Integer.BYTES || in.position() - start != size * bytesPerNode) {
      throw new WireException("The table of nodes does not hold the " + size + " it announces");
    }
    return start;
  }
}
