package dev.muster.core.shared.tree;

import dev.muster.core.shared.wire.WireWriter;
import org.jspecify.annotations.Nullable;

/**
 * Writes and sends the four tree frames, for the controller and for relays alike.
 *
 * <p>In a downward frame, what all children share comes first and is encoded once.
 */
final class TreeWriter {
  private final int self;
  private final long epoch;
  private final Links links;
  private final WireWriter out = new WireWriter();
  private int sharedSize;
  private int width;

  TreeWriter(int self, long epoch, Links links) {
    this.self = self;
    this.epoch = epoch;
    this.links = links;
  }

  /** Begins the orders that {@link #order} then sends, from a relay or else the controller. */
  void beginOrders(int directoryVersion, long id, int width, @Nullable Position relay) {
    begin(TreeFrames.ORDER).putInt(directoryVersion).putLong(epoch).putLong(id);
    this.width = width;
    if (relay == null) {
      out.putInt(0).putBytes(Position.NO_PATH);
    } else {
      out.putInt(relay.depth + 1).putRecord(path -> relay.writePathBelow(path, width));
    }
    sharedSize = out.size();
  }

  /**
   * Sends the order to a parent's children, each of which relays for a subtree of {@code span}
   * nodes. Children with nobody below them share one frame, so most nodes cost no copy of the body.
   *
   * @param first where the children begin among the nodes
   * @param base the rank of the node at 0
   */
  void orders(NodeSet nodes, int first, int span, int base, byte[] body, int offset, int length) {
    int size = nodes.size();
    if (span == 1 && size - first <= width) {
      address(nodes, first, size, base + first, TreeFrames.SIBLINGS);
      byte[] frame = out.toBytesEndingWith(body, offset, length);
      for (int leaf = first; leaf < size; leaf++) {
        links.send(nodes.node(leaf), frame);
      }
      return;
    }
    for (int from = first; from < size; from += span) {
      order(nodes, from, Math.min(size, from + span), base + from, body, offset, length);
    }
  }

  /** Sends the order to the node at {@code from}, for it and the nodes before {@code to}. */
  void order(NodeSet nodes, int from, int to, int rank, byte[] body, int offset, int length) {
    address(nodes, from, to, rank, to - from == 1 ? TreeFrames.SIBLINGS : width);
    links.send(nodes.node(from), out.toBytesEndingWith(body, offset, length));
  }

  private void address(NodeSet nodes, int from, int to, int rank, int widthBelow) {
    nodes.writeSlice(out.rewind(sharedSize).putInt(rank).putInt(widthBelow), from, to);
  }

  void receipt(int to, long id, Runs ranks) {
    ranks.write(begin(TreeFrames.RECEIPT).putLong(epoch).putLong(id));
    links.send(to, out.toBytes());
  }

  void receipt(int to, long id, int rank) {
    Runs.writeOne(begin(TreeFrames.RECEIPT).putLong(epoch).putLong(id), rank);
    links.send(to, out.toBytes());
  }

  void report(int to, long key, Runs ranks, StepResult result, @Nullable Position from) {
    ranks.write(begin(TreeFrames.REPORT).putLong(key));
    finishReport(to, result, from);
  }

  void report(int to, long key, int rank, StepResult result, @Nullable Position from) {
    Runs.writeOne(begin(TreeFrames.REPORT).putLong(key), rank);
    finishReport(to, result, from);
  }

  /** A report that goes straight to the controller is from no position, and has no path. */
  private void finishReport(int to, StepResult result, @Nullable Position from) {
    Totals.write(out, result);
    if (from == null) {
      out.putBytes(Position.NO_PATH);
    } else {
      from.writePath(out);
    }
    links.send(to, out.toBytes());
  }

  /** Begins the confirmations that {@link #confirmation} then sends. */
  void beginConfirmations(int directoryVersion, long key) {
    begin(TreeFrames.CONFIRMATION).putInt(directoryVersion).putLong(epoch).putLong(key);
    sharedSize = out.size();
  }

  /** Confirms those of the ranks that lie from {@code from} up to {@code to}, if any do. */
  void confirmation(int target, Runs ranks, int from, int to) {
    if (ranks.writeSlice(out.rewind(sharedSize).putInt(target + 1), from, to)) {
      links.send(target, out.toBytes());
    }
  }

  /**
   * Confirms ranks to those of a relay's leaves that are among them, all with one frame.
   *
   * @param leaves their nodes plus one by rank, or 0 where none is known
   */
  void confirmations(int[] leaves, int firstRank, Runs ranks) {
    ranks.write(out.rewind(sharedSize).putInt(TreeFrames.ANY_LEAF));
    byte[] frame = out.toBytes();
    for (int run = 0; run < ranks.runs(); run++) {
      int end = Math.min(leaves.length, ranks.end(run) - firstRank);
      for (int leaf = Math.max(0, ranks.start(run) - firstRank); leaf < end; leaf++) {
        if (leaves[leaf] > 0) {
          links.send(leaves[leaf] - 1, frame);
        }
      }
    }
  }

  private WireWriter begin(int type) {
    return out.restart(type).putInt(self + 1);
  }
}
