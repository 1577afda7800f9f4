package dev.muster.core.controller.node;

import static java.util.Objects.requireNonNull;

import dev.muster.api.JobSpec;
import dev.muster.api.NodePhase;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Silence;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.DirectOrder;
import dev.muster.core.shared.protocol.FrameType;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.NoticeFrame;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.OrderWriter;
import dev.muster.core.shared.tree.Broadcast;
import dev.muster.core.shared.tree.Gather;
import dev.muster.core.shared.tree.NodeSet;
import dev.muster.core.shared.tree.Payload;
import dev.muster.core.shared.tree.Root;
import dev.muster.core.shared.tree.TreeSettings;
import dev.muster.core.shared.wire.Frame;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sends orders down trees, and sets a node DOWN that does not confirm one in time. */
public final class Orders {
  private final Machine machine;
  private final NodeTable table;
  private final NodeLifecycle lifecycle;
  private final boolean agentsConnected;
  private final long epoch;
  private final Root root;
  private final OrderTrimmer trimmer = new OrderTrimmer();
  private final OrderWriter writer = new OrderWriter();
  private final NodeLinks links;
  private long nextId;

  Orders(NodeLifecycle lifecycle, boolean agentsConnected) {
    this.machine = lifecycle.machine;
    this.table = lifecycle.table;
    this.lifecycle = lifecycle;
    this.agentsConnected = agentsConnected;
    this.epoch = lifecycle.epoch;
    this.nextId = Fleet.firstId(epoch);
    this.links = new NodeLinks(machine, table);
    this.root = new Root(links, machine.loop(), settings(), epoch);
  }

  /** An id for an attempt or a run of a step. */
  public long newId() {
    return nextId++;
  }

  /** Repeats an order until each node has confirmed it or was excused. */
  public Dispatch send(NodeSet nodes, Order order) {
    root.directoryVersion(table.namesVersion());
    if (order instanceof Order.Terminate) {
      // A release waits for confirmations, and a node behind a relay gets no frame from here.
      links.sendWaitingTo(nodes);
    }
    return new Dispatch(nodes, order);
  }

  /** Sends an order that is {@linkplain Order#isUnconfirmed not confirmed}. */
  public void sendOnce(Node node, Order order) {
    sendDirectly(NodeSet.of(new int[] {node.index}), node.index, 0, order, false);
  }

  private void sendDirectly(NodeSet nodes, int node, long id, Order order, boolean repeat) {
    Body body = new Body(writer, nodes, order, trimmer.outlineIn(order), repeat);
    DirectOrder direct = new DirectOrder(epoch, id, node, body);
    links.send(
        node, Frame.of(FrameType.DIRECT_ORDER, DirectOrder.CODEC, direct, trimmer.sizeOf(order)));
  }

  public Gather gather(long key, NodeSet nodes, Runnable onComplete) {
    return root.gather(key, nodes, onComplete);
  }

  public void onFrame(Node from, Frame frame) {
    if (frame.type() != FrameType.DIRECT_RECEIPT) {
      root.onFrame(from.index, frame.bytes());
      return;
    }
    DirectOrder.Receipt receipt = frame.read(DirectOrder.Receipt.CODEC);
    if (receipt.epoch() == epoch) {
      root.confirm(from.index, receipt.id());
    }
  }

  /** Counts a job's last result, and then releases its node. No order to terminate goes out. */
  void onFinished(Notice.Finished finished, Runnable release) {
    root.count(finished.stepKey(), finished.result(), release);
  }

  /** Acknowledges a node's notices: now, or if they are patient with the next order or pulse. */
  void acknowledge(Node node, NoticeFrame.Ack ack, boolean patient) {
    links.owe(node, ack);
    if (!patient) {
      sendOwedAck(node);
    }
  }

  void sendOwedAck(Node node) {
    links.sendOwed(node);
  }

  public void reachable(Node node) {
    writer.forget(node.index);
    root.reachable(node.index);
  }

  public void reconfigured() {
    root.settings(settings());
  }

  private TreeSettings settings() {
    return TreeSettings.of(machine.config(), agentsConnected);
  }

  /** Every attempt so far has a lower id. */
  long horizon() {
    return nextId;
  }

  /** The outline is that of the job's spec, if the order has one. */
  private record Body(
      OrderWriter writer, NodeSet to, Order order, @Nullable JobSpec outline, boolean repeat)
      implements DirectOrder.Body {
    @Override
    public byte[] get() {
      OrderWriter.Encoded encoded = writer.encode(order, to, repeat);
      writer.delivered(encoded, to);
      return encoded.bytes();
    }

    @Override
    public Order unencoded() {
      return outline == null ? order : Order.forNodes(order, outline);
    }
  }

  /** An order on its way. */
  public final class Dispatch implements Payload {
    private final NodeSet nodes;
    private final Order order;
    private final long since = machine.now();

    /** Null once it is settled. */
    private @Nullable Broadcast broadcast;

    /** Null until the first repeat, since nearly every order is confirmed before that. */
    private @Nullable Silence deadline;

    private @Nullable Runnable whenConfirmed;
    private OrderWriter.@Nullable Encoded forTree;
    private byte @Nullable [] forRepeats;

    private Dispatch(NodeSet nodes, Order order) {
      this.nodes = nodes;
      this.order = order;
      if (!Silence.mayStartLate(machine.config().nodeTimeout(), machine.config().relayTimeout())) {
        startDeadline();
      }
      this.broadcast = root.broadcast(nodes, this, this::confirmed);
    }

    /** Has an action run once every node has confirmed it. */
    public Dispatch whenConfirmed(Runnable action) {
      whenConfirmed = action;
      return this;
    }

    public Order order() {
      return order;
    }

    public boolean isSettled() {
      return broadcast == null;
    }

    public void excuse(Node node) {
      int rank = nodes.rankOf(node.index);
      if (rank >= 0 && broadcast != null) {
        broadcast.excuse(rank);
      }
    }

    public void cancel() {
      if (deadline != null) {
        deadline.cancel();
      }
      if (broadcast != null) {
        broadcast.cancel();
      }
      deadline = null;
      broadcast = null;
      whenConfirmed = null;
      forTree = null;
      forRepeats = null;
    }

    /** Whether this node has yet to confirm it. */
    public boolean awaits(Node node) {
      int rank = nodes.rankOf(node.index);
      return broadcast != null && rank >= 0 && !broadcast.confirmed(rank);
    }

    @Override
    public byte[] body(boolean repeat) {
      if (!repeat) {
        forTree = writer.encode(order, nodes, false);
        return forTree.bytes();
      }
      startDeadline();
      forRepeats = forRepeats != null ? forRepeats : writer.encode(order, nodes, true).bytes();
      return forRepeats;
    }

    @Override
    public boolean sendDirectly(int node, long id, boolean repeat) {
      if (repeat) {
        startDeadline();
      }
      Orders.this.sendDirectly(nodes, node, id, order, repeat);
      return true;
    }

    /** Until now, a direct order could have overtaken this one on its way through relays. */
    private void confirmed() {
      if (forTree != null) {
        writer.delivered(forTree, nodes);
      }
      Runnable action = whenConfirmed;
      cancel();
      if (action != null) {
        action.run();
      }
    }

    long since() {
      return since;
    }

    long deadline() {
      return deadline != null
          ? deadline.deadline()
          : since + machine.config().nodeTimeout().toNanos();
    }

    private void startDeadline() {
      if (deadline == null) {
        deadline =
            Silence.since(machine.loop(), since, machine.config().nodeTimeout(), this::expire);
      }
    }

    private void expire() {
      String reason =
          "it did not confirm an order in " + Text.duration(machine.config().nodeTimeout());
      List<Node> deaf =
          Arrays.stream(requireNonNull(broadcast).unconfirmed())
              .mapToObj(rank -> table.get(nodes.node(rank)))
              .toList();
      for (Node node : deaf) {
        if (node.phase() != NodePhase.DOWN && !node.session.isExcused()) {
          lifecycle.down(
              node,
              node.session.storeFailure.isEmpty()
                  ? new Outage(Outage.Cause.SILENT, reason)
                  : Outage.ofStore(node));
        }
      }
      if (broadcast != null && deaf.stream().anyMatch(node -> node.session.isExcused())) {
        deadline = Silence.after(machine.loop(), machine.config().nodeTimeout(), this::expire);
      } else {
        cancel();
      }
    }
  }
}
