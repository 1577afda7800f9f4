package dev.muster.core.shared.tree;

import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.wire.WireException;

/**
 * An order goes down the tree once. Every repeat goes straight to each rank that has not confirmed,
 * so any number of dead relays cost one timeout together.
 */
final class OpenBroadcast implements Broadcast, Runnable {
  /** Repeats go out in bursts, so that the loop gets to read the answers in between. */
  private static final int BURST = 1024;

  private static final long NANOS_BETWEEN_BURSTS = 1_000_000;

  private final Root root;
  private final long id;
  private final NodeSet nodes;
  private final byte[] body;
  private final Runnable onConfirmed;
  private final RankBits confirmed;
  private Timer timer = Timer.NONE;
  private int retries;
  private int nextToRepeat;
  private boolean over;

  OpenBroadcast(Root root, long id, NodeSet nodes, byte[] body, Runnable onConfirmed) {
    this.root = root;
    this.id = id;
    this.nodes = nodes;
    this.body = body;
    this.onConfirmed = onConfirmed;
    this.confirmed = new RankBits(0, nodes.size());
  }

  long id() {
    return id;
  }

  void start() {
    int size = nodes.size();
    if (size == 0) {
      timer = root.timers.after(0, this::finishIfConfirmed);
      return;
    }
    int span = Position.spanBelowController(size, root.settings.width());
    beginOrders();
    for (int rank = 0; rank < size; rank += span) {
      send(rank, Math.min(size, rank + span));
    }
    timer = root.timers.after(root.settings.relayTimeout(), this);
  }

  /** Repeats the order. */
  @Override
  public void run() {
    beginOrders();
    int rank = confirmed.nextAbsent(nextToRepeat);
    for (int sent = 0; sent < BURST && rank < nodes.size(); sent++) {
      send(rank, rank + 1);
      rank = confirmed.nextAbsent(rank + 1);
    }
    boolean more = rank < nodes.size();
    nextToRepeat = more ? rank : 0;
    timer =
        root.timers.after(more ? NANOS_BETWEEN_BURSTS : root.settings.retryNanos(++retries), this);
  }

  boolean awaits(int node) {
    int rank = nodes.rankOf(node);
    return !over && rank >= 0 && !confirmed.contains(rank);
  }

  int node(int rank) {
    return nodes.node(rank);
  }

  void repeatTo(int node) {
    int rank = nodes.rankOf(node);
    beginOrders();
    send(rank, rank + 1);
  }

  void onReceipt(Runs ranks) {
    if (!confirmed.spans(ranks)) {
      throw new WireException(
          "A receipt names rank " + (ranks.limit() - 1) + " of " + nodes.size());
    }
    confirmed.addAll(ranks);
    finishIfConfirmed();
  }

  @Override
  public void excuse(int rank) {
    confirmed.add(rank);
    finishIfConfirmed();
  }

  @Override
  public void cancel() {
    over = true;
    timer.cancel();
    root.broadcasts.remove(id);
  }

  @Override
  public boolean confirmed(int rank) {
    return confirmed.contains(rank);
  }

  @Override
  public int[] unconfirmed() {
    return confirmed.absent();
  }

  private void beginOrders() {
    root.outbox.beginOrders(root.directoryVersion, id, root.settings.width(), null);
  }

  private void send(int from, int to) {
    root.outbox.order(nodes, from, to, from, body, 0, body.length);
  }

  private void finishIfConfirmed() {
    if (!over && confirmed.isFull()) {
      cancel();
      onConfirmed.run();
    }
  }
}
