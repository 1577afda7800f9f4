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

  TreeWriter(int self, long epoch, Links links) {
    this.self = self;
    this.epoch = epoch;
    this.links = links;
  }

  /** Begins the orders that {@link #order} then sends, from a relay or else the controller. */
  void beginOrders(int directoryVersion, long id, int width, @Nullable Position relay) {
    begin(TreeFrames.ORDER).putInt(directoryVersion).putLong(epoch).putLong(id).putInt(width);
    if (relay == null) {
      out.putInt(0).putBytes(Position.NO_PATH);
    } else {
      out.putInt(relay.depth + 1).putRecord(relay::write);
    }
    sharedSize = out.size();
  }

  /** Sends the order to the node at {@code from}, for it and the nodes before {@code to}. */
  void order(NodeSet nodes, int from, int to, int rank, byte[] body, int offset, int length) {
    int target = nodes.node(from);
    out.rewind(sharedSize).putInt(target).putInt(rank);
    nodes.writeSlice(out, from + 1, to);
    links.send(target, out.toBytesEndingWith(body, offset, length));
  }

  void receipt(int to, long id, Runs ranks) {
    ranks.write(begin(TreeFrames.RECEIPT).putLong(epoch).putLong(id));
    links.send(to, out.toBytes());
  }

  void receipt(int to, long id, int rank) {
    Runs.writeOne(begin(TreeFrames.RECEIPT).putLong(epoch).putLong(id), rank);
    links.send(to, out.toBytes());
  }

  void report(int to, long key, Runs ranks, StepResult result, byte[] path) {
    ranks.write(begin(TreeFrames.REPORT).putLong(key));
    finishReport(to, result, path);
  }

  void report(int to, long key, int rank, StepResult result, byte[] path) {
    Runs.writeOne(begin(TreeFrames.REPORT).putLong(key), rank);
    finishReport(to, result, path);
  }

  private void finishReport(int to, StepResult result, byte[] path) {
    Totals.write(out, result);
    links.send(to, out.putBytes(path).toBytes());
  }

  /** Begins the confirmations that {@link #confirmation} then sends. */
  void beginConfirmations(int directoryVersion, long key) {
    begin(TreeFrames.CONFIRMATION).putInt(directoryVersion).putLong(epoch).putLong(key);
    sharedSize = out.size();
  }

  /** Confirms those of the ranks that lie from {@code from} up to {@code to}, if any do. */
  void confirmation(int target, Runs ranks, int from, int to) {
    if (ranks.writeSlice(out.rewind(sharedSize).putInt(target), from, to)) {
      links.send(target, out.toBytes());
    }
  }

  private WireWriter begin(int type) {
    return out.restart(type).putInt(self + 1);
  }
}
