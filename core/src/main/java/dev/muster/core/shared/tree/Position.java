package dev.muster.core.shared.tree;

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
   * These hold the <i>path</i>, which is the parent's encoded position and holds its own parent's
   * in turn. A report carries it, so that a relay can merge for a step whose order it has not seen.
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
  void write(WireWriter out) {
    writePath(out.putInt(rank).putInt(size).putInt(span).putInt(depth).putInt(parent + 1));
  }

  void writePath(WireWriter out) {
    out.putBytes(bytes, pathAt, pathLength);
  }

  static Position read(WireReader in, byte[] frame) {
    int rank = in.getInt(0, NodeSet.MAX_SIZE - 1);
    int size = in.getInt(1, NodeSet.MAX_SIZE - rank);
    int span = in.getInt(1, NodeSet.MAX_SIZE);
    int depth = in.getInt(0, MAX_DEPTH);
    int parent = TreeFrames.readNode(in);
    int pathAt = in.skipBytes();
    return new Position(rank, size, span, depth, parent, frame, pathAt, in.position() - pathAt);
  }

  @Override
  public String toString() {
    return "rank " + rank + (parent == Links.CONTROLLER ? "" : " below node " + parent);
  }
}
