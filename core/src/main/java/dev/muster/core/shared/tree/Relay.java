package dev.muster.core.shared.tree;

import dev.muster.core.shared.loop.Timers;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import org.jspecify.annotations.Nullable;

/**
 * A node's end of every tree: it passes orders down, merges what comes up, and sees the node's own
 * reports through to the controller.
 *
 * <p>A callback runs at most once, and may call anything here.
 */
public final class Relay {
  final Timers timers;
  final TreeWriter writer;
  TreeSettings settings;

  private final int self;
  private final long epoch;
  private final Recipient recipient;
  private final LongMap<OwnReport> ownReports = new LongMap<>();

  /** Made when this node first has children, which most nodes of a tree do not. */
  private @Nullable Merger merger;

  private boolean closed;

  /** Takes the orders that reach a node. */
  public interface Recipient {
    /**
     * Called once the order has been passed on to the nodes below. The same order may come again.
     *
     * @return false for "not now": the order stays unconfirmed, and the controller repeats it
     */
    boolean deliver(Position position, WireReader body);
  }

  public Relay(
      int selfNode,
      long epoch,
      Links links,
      Timers timers,
      TreeSettings settings,
      Recipient recipient) {
    this.self = selfNode;
    this.epoch = epoch;
    this.writer = new TreeWriter(selfNode, epoch, links);
    this.timers = timers;
    this.settings = settings;
    this.recipient = recipient;
  }

  /** Applies to timeouts set from now on. The width is always that of the order. */
  public void settings(TreeSettings settings) {
    this.settings = settings;
  }

  /**
   * Takes a tree frame. A downward one of another epoch, or for another node, is dropped.
   *
   * @throws WireException if it is malformed
   */
  public void onFrame(int fromNode, byte[] frame) {
    if (closed) {
      return;
    }
    switch (WireReader.typeOf(frame)) {
      case TreeFrames.ORDER -> onOrder(fromNode, frame);
      case TreeFrames.RECEIPT -> merger().onReceipt(epoch, frame);
      case TreeFrames.REPORT -> merger().onReport(fromNode, frame);
      case TreeFrames.CONFIRMATION -> onConfirmation(frame);
      default -> {} // From a later version.
    }
  }

  /**
   * Sends this node's result up the tree, and then directly for as long as the controller has not
   * confirmed it. If the key is being reported already, the first result stands.
   */
  public void report(long key, Position position, StepResult own, Runnable onConfirmed) {
    if (closed) {
      return;
    }
    OwnReport earlier = ownReports.get(key);
    if (earlier != null) {
      earlier.alsoOnConfirmed(onConfirmed);
      return;
    }
    OwnReport report = new OwnReport(this, key, position, own, onConfirmed);
    ownReports.add(key, report);
    if (position.size > 1) {
      merger().addOwnReport(key, position, own);
    } else {
      writer.report(position.parent, key, position.rank, own, position);
    }
    report.awaitConfirmation();
  }

  /** Passes on what is held for this key, and sends the node's own report directly. */
  public void hurry(long key) {
    if (merger != null) {
      merger.hurry(key);
    }
    OwnReport report = ownReports.get(key);
    if (report != null) {
      report.bypassRelays();
    }
  }

  /** The link to this node or the controller has come up: repeats what may have been lost on it. */
  public void reachable(int node) {
    for (OwnReport report : ownReports.values()) {
      if (node == Links.CONTROLLER || node == report.position.parent) {
        report.sendDirectly();
      }
    }
  }

  /** Cancels all timers and forgets all reports, without running their callbacks. */
  public void close() {
    closed = true;
    for (OwnReport report : ownReports.values()) {
      report.abandon();
      ownReports.remove(report.key);
    }
    if (merger != null) {
      merger.close();
      merger = null;
    }
  }

  private void onOrder(int fromNode, byte[] frame) {
    WireReader in = TreeFrames.afterSender(WireReader.frame(frame));
    int directoryVersion = in.getInt();
    long orderEpoch = in.getLong();
    long id = in.getLong();
    int depth = in.getInt(0, Position.MAX_DEPTH);
    int pathAt = in.skipBytes();
    int pathLength = in.position() - pathAt;
    int firstRank = in.getInt(0, NodeSet.MAX_SIZE - 1);
    int width = in.getInt(0, TreeSettings.MAX_WIDTH);
    int most = NodeSet.MAX_SIZE - firstRank;
    if (orderEpoch != epoch) {
      return;
    }
    if (width == TreeFrames.SIBLINGS) {
      int rank = firstRank + NodeSet.read(in, frame, most).rankOf(self);
      int bodyAt = in.skipBytes();
      WireReader body = new WireReader(frame, bodyAt, in.position() - bodyAt);
      if (rank >= firstRank
          && takes(new Position(rank, 1, 1, depth, fromNode, frame, pathAt, pathLength), body)) {
        writer.receipt(fromNode, id, rank);
      }
      return;
    }
    NodeSet nodes = NodeSet.read(in, frame, most);
    int bodyAt = in.skipBytes();
    int bodyLength = in.position() - bodyAt;
    if (width < 2 || nodes.size() < 2) {
      throw new WireException("An order has a subtree of " + nodes.size() + " and width " + width);
    } else if (nodes.node(0) != self) {
      return;
    }
    int span = Position.spanBelowRelay(nodes.size() - 1, width);
    Position position =
        new Position(firstRank, nodes.size(), span, depth, fromNode, frame, pathAt, pathLength);
    if (merger().expectReceipts(id, position)) {
      writer.beginOrders(directoryVersion, id, width, position);
      writer.orders(nodes, 1, span, firstRank, frame, bodyAt, bodyLength);
    }
    if (takes(position, new WireReader(frame, bodyAt, bodyLength))) {
      merger().addOwnReceipt(id, firstRank);
    }
  }

  private boolean takes(Position position, WireReader body) {
    return recipient.deliver(position, body) && !closed;
  }

  private void onConfirmation(byte[] frame) {
    WireReader in = TreeFrames.afterSender(WireReader.frame(frame));
    int directoryVersion = in.getInt();
    long confirmationEpoch = in.getLong();
    long key = in.getLong();
    int target = in.getInt();
    if ((target != TreeFrames.ANY_LEAF && target != self + 1) || confirmationEpoch != epoch) {
      return;
    }
    // Each branch has a set of its own, so that the compiler can do without the leaves'.
    if (merger != null && target != TreeFrames.ANY_LEAF) {
      Runs ranks = new Runs().read(in);
      merger.passDown(directoryVersion, key, ranks);
      confirm(key, ranks);
    } else {
      confirm(key, new Runs().read(in));
    }
  }

  private void confirm(long key, Runs ranks) {
    OwnReport report = ownReports.get(key);
    if (report != null && ranks.contains(report.position.rank, report.position.rank + 1)) {
      ownReports.remove(key);
      report.confirmed();
    }
  }

  private Merger merger() {
    if (merger == null) {
      merger = new Merger(this);
    }
    return merger;
  }
}
