package dev.muster.core.shared.tree;

import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.wire.WireException;

/**
 * An order on its way to a set of nodes. It goes down the tree once. Every repeat goes straight to
 * each rank that has not confirmed, so any number of dead relays cost one timeout together.
 */
public final class Broadcast implements Runnable {
  /** Repeats go out in bursts, so that the loop gets to read the answers in between. */
  private static final int BURST = 1024;

  private static final long NANOS_BETWEEN_BURSTS = 1_000_000;

  private final Root root;
  private final long id;
  private final NodeSet nodes;
  private final Payload payload;
  private final Runnable onConfirmed;
  private final RankBits confirmed;
  private Timer timer = Timer.NONE;
  private int retries;
  private int nextToRepeat;
  private boolean over;

  Broadcast(Root root, long id, NodeSet nodes, Payload payload, Runnable onConfirmed) {
    this.root = root;
    this.id = id;
    this.nodes = nodes;
    this.payload = payload;
    this.onConfirmed = onConfirmed;
    this.confirmed = new RankBits(0, nodes.size());
  }

  long id() {
    return id;
  }

  void start() {
    int size = nodes.size();
    if (over) {
      return;
    }
    if (!sendAlone(false)) {
      int span = Position.spanBelowController(size, root.settings.width());
      byte[] body = beginOrders(false);
      root.writer.orders(nodes, 0, span, 0, body, 0, body.length);
    }
    timer = root.firstRepeat(id);
  }

  /** Repeats the order. */
  @Override
  public void run() {
    boolean more = !sendAlone(true) && repeatBurst();
    timer =
        root.timers.after(more ? NANOS_BETWEEN_BURSTS : root.settings.retryNanos(++retries), this);
  }

  /** Returns whether ranks are left for another burst. */
  private boolean repeatBurst() {
    byte[] body = beginOrders(true);
    int rank = confirmed.nextAbsent(nextToRepeat);
    for (int sent = 0; sent < BURST && rank < nodes.size(); sent++) {
      send(body, rank);
      rank = confirmed.nextAbsent(rank + 1);
    }
    boolean more = rank < nodes.size();
    nextToRepeat = more ? rank : 0;
    return more;
  }

  boolean awaits(int node) {
    int rank = nodes.rankOf(node);
    return !over && rank >= 0 && !confirmed.contains(rank);
  }

  int node(int rank) {
    return nodes.node(rank);
  }

  void repeatTo(int node) {
    if (!sendAlone(true)) {
      int rank = nodes.rankOf(node);
      send(beginOrders(true), rank);
    }
  }

  void confirm(int node) {
    excuse(nodes.rankOf(node));
  }

  void onReceipt(Runs ranks) {
    if (!confirmed.spans(ranks)) {
      throw new WireException(
          "A receipt names rank " + (ranks.limit() - 1) + " of " + nodes.size());
    }
    confirmed.addAll(ranks);
    finishIfConfirmed();
  }

  /** Stops waiting for this rank. If it was the last, the callback runs before this returns. */
  public void excuse(int rank) {
    confirmed.add(rank);
    finishIfConfirmed();
  }

  /** Stops repeating the order; the callback will not run. Copies under way may still arrive. */
  public void cancel() {
    over = true;
    timer.cancel();
    timer = Timer.NONE;
    root.broadcasts.remove(id);
  }

  /** Whether this rank has confirmed the order or is excused. */
  public boolean confirmed(int rank) {
    return confirmed.contains(rank);
  }

  /** The ranks still waited for, ascending. */
  public int[] unconfirmed() {
    return confirmed.absent();
  }

  private boolean sendAlone(boolean repeat) {
    return nodes.size() == 1 && payload.sendDirectly(nodes.node(0), id, repeat);
  }

  /** Returns their body. */
  private byte[] beginOrders(boolean repeat) {
    root.writer.beginOrders(root.directoryVersion, id, root.settings.width(), null);
    return payload.body(repeat);
  }

  private void send(byte[] body, int rank) {
    root.writer.order(nodes, rank, rank + 1, rank, body, 0, body.length);
  }

  private void finishIfConfirmed() {
    if (!over && confirmed.isFull()) {
      cancel();
      onConfirmed.run();
    }
  }
}
