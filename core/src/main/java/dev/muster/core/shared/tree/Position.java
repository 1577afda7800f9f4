package dev.muster.core.shared.tree;

import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Arrays;
import java.util.Objects;

/**
 * A node's place in the tree that an order came down, and so the way for its report to go up.
 *
 * <p>A subtree is a range of ranks. The first is its relay, and the rest are cut into the
 * children's subtrees, of {@code span} ranks each but for the last.
 */
public final class Position {
  static final byte[] NO_PATH = {};

  /** More than a tree of width 2 needs for the largest set. */
  static final int MAX_DEPTH = 32;

  /** The path is left in its frame, unless keeping that while the step runs would cost more. */
  private static final int MAX_FRAME_KEPT = 512;

  final int rank;

  /** The number of ranks in the subtree, this one included. */
  final int size;

  final int span;

  /** The number of relays above. */
  final int depth;

  final int parent;

  /**
   * These hold the <i>path</i>: the rank, size and width of the topmost relay's subtree, and the
   * nodes from that relay down to the parent's parent. The parent's position follows from it. A
   * report carries it, so that a relay can merge for a step whose order it has not seen.
   */
  private final byte[] bytes;

  private final int pathAt;
  private final int pathLength;

  Position(
      int rank,
      int size,
      int span,
      int depth,
      int parent,
      byte[] frame,
      int pathAt,
      int pathLength) {
    this.rank = rank;
    this.size = size;
    this.span = span;
    this.depth = depth;
    this.parent = parent;
    boolean copies = pathLength > 0 && frame.length > MAX_FRAME_KEPT;
    this.bytes =
        copies
            ? Arrays.copyOfRange(frame, pathAt, pathAt + pathLength)
            : pathLength > 0 ? frame : NO_PATH;
    this.pathAt = bytes == frame ? pathAt : 0;
    this.pathLength = pathLength;
  }

  /** The position of a node that reports straight to the controller, which is always safe. */
  public static Position direct(int rank) {
    Objects.checkIndex(rank, NodeSet.MAX_SIZE);
    return new Position(rank, 1, 1, 0, Links.CONTROLLER, NO_PATH, 0, 0);
  }

  /** Whether the node has no relay above it and no node below it. */
  public boolean isDirect() {
    return depth == 0 && size == 1;
  }

  /** The node's rank in the order's {@link NodeSet}. */
  public int rank() {
    return rank;
  }

  /** The controller spreads the nodes evenly over all its children. */
  static int spanBelowController(int nodes, int width) {
    return width == 0 || nodes <= width ? 1 : (nodes + width - 1) / width;
  }

  /**
   * A relay fills each child's subtree before it starts the next, which takes the fewest relays.
   */
  static int spanBelowRelay(int descendants, int width) {
    int span = 1;
    while ((long) span * width < descendants) {
      span = span * width + 1;
    }
    return span;
  }

  int end() {
    return rank + size;
  }

  int children() {
    return (size - 1 + span - 1) / span;
  }

  /** Which child has this descendant in its subtree. */
  int childAbove(int descendant) {
    return span == 1 ? descendant - rank - 1 : (descendant - rank - 1) / span;
  }

  int firstRankOf(int child) {
    return rank + 1 + child * span;
  }

  /** Writes the path of this position's children. */
  void writePathBelow(WireWriter out, int width) {
    if (depth == 0) {
      out.putInt(rank).putInt(size).putInt(width);
    } else {
      out.putFields(bytes, pathAt, pathLength).putInt(parent + 1);
    }
  }

  void writePath(WireWriter out) {
    out.putBytes(bytes, pathAt, pathLength);
  }

  /** Reads a report's path, and returns the position of the parent of a rank that it reports. */
  static Position ofParent(int descendant, WireReader path, byte[] frame) {
    int pathAt = path.position();
    int rank = path.getInt(0, NodeSet.MAX_SIZE - 1);
    int size = path.getInt(1, NodeSet.MAX_SIZE - rank);
    int width = path.getInt(2, TreeSettings.MAX_WIDTH);
    int parent = Links.CONTROLLER;
    int pathLength = 0;
    for (int depth = 0; descendant > rank && descendant < rank + size; depth++) {
      int span = spanBelowRelay(size - 1, width);
      if (!path.hasMore()) {
        return new Position(rank, size, span, depth, parent, frame, pathAt, pathLength);
      }
      pathLength = path.position() - pathAt;
      parent = TreeFrames.readNode(path);
      int end = rank + size;
      rank = descendant - (descendant - rank - 1) % span;
      size = Math.min(span, end - rank);
    }
    throw new WireException("A report's path does not lead to rank " + descendant);
  }

  @Override
  public String toString() {
    return "rank " + rank + (parent == Links.CONTROLLER ? "" : " below node " + parent);
  }
}
