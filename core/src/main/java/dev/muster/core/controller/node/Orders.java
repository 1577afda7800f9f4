package dev.muster.core.controller.node;

import static java.util.Objects.requireNonNull;

import dev.muster.api.NodePhase;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Silence;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.Trees;
import dev.muster.core.shared.tree.Broadcast;
import dev.muster.core.shared.tree.Gather;
import dev.muster.core.shared.tree.NodeSet;
import dev.muster.core.shared.tree.Root;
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
  private long nextId;

  /** Ids start at {@code firstId}, above those of any earlier controller. */
  public Orders(
      Machine machine,
      NodeTable table,
      NodeLifecycle lifecycle,
      boolean agentsConnected,
      long epoch,
      long firstId) {
    this.machine = machine;
    this.table = table;
    this.lifecycle = lifecycle;
    this.agentsConnected = agentsConnected;
    this.epoch = epoch;
    this.nextId = firstId;
    this.root =
        new Root(
            this::sendFrame,
            machine.loop(),
            Trees.settings(machine.config(), agentsConnected),
            epoch);
  }

  /** An id for an attempt or a run of a step. */
  public long newId() {
    return nextId++;
  }

  /** Repeats an order until each node has confirmed it or was excused. */
  public Dispatch send(NodeSet nodes, Order order) {
    root.directoryVersion(table.namesVersion());
    return new Dispatch(nodes, order);
  }

  public Gather gather(long key, NodeSet nodes, Runnable onComplete) {
    return root.gather(key, nodes, onComplete);
  }

  public void onFrame(Node from, byte[] frame) {
    root.onFrame(from.index, frame);
  }

  public void reachable(Node node) {
    root.reachable(node.index);
  }

  public void reconfigured() {
    root.settings(Trees.settings(machine.config(), agentsConnected));
  }

  long epoch() {
    return epoch;
  }

  /** Every attempt so far has a lower id. */
  long horizon() {
    return nextId;
  }

  private void sendFrame(int index, byte[] frame) {
    Node node = table.find(index);
    if (node != null) {
      machine.send(node.address, frame);
    }
  }

  /** An order on its way. */
  public final class Dispatch {
    private final NodeSet nodes;
    private final Order order;
    private final long since = machine.now();
    private @Nullable Unsettled unsettled;

    /** What a running job has no need to keep, such as the order's bytes. */
    private record Unsettled(Silence deadline, Broadcast broadcast) {}

    private Dispatch(NodeSet nodes, Order order) {
      this.nodes = nodes;
      this.order = order;
      this.unsettled =
          new Unsettled(
              Silence.after(machine.loop(), machine.config().nodeTimeout(), this::expire),
              root.broadcast(nodes, Order.CODEC.toBytes(order), this::cancel));
    }

    public Order order() {
      return order;
    }

    public boolean isSettled() {
      return unsettled == null;
    }

    public void excuse(Node node) {
      int rank = nodes.rankOf(node.index);
      if (rank >= 0 && unsettled != null) {
        unsettled.broadcast.excuse(rank);
      }
    }

    public void cancel() {
      if (unsettled != null) {
        unsettled.deadline.cancel();
        unsettled.broadcast.cancel();
        unsettled = null;
      }
    }

    /** Whether this node has yet to confirm it. */
    public boolean awaits(Node node) {
      int rank = nodes.rankOf(node.index);
      return unsettled != null && rank >= 0 && !unsettled.broadcast.confirmed(rank);
    }

    long since() {
      return since;
    }

    long deadline() {
      return requireNonNull(unsettled).deadline.deadline();
    }

    private void expire() {
      String reason =
          "it did not confirm an order in " + Text.duration(machine.config().nodeTimeout());
      List<Node> deaf =
          Arrays.stream(requireNonNull(unsettled).broadcast.unconfirmed())
              .mapToObj(rank -> table.get(nodes.node(rank)))
              .toList();
      for (Node node : deaf) {
        if (node.phase != NodePhase.DOWN) {
          lifecycle.down(
              node,
              node.session.storeFailure.isEmpty()
                  ? new Outage(Outage.Cause.SILENT, reason)
                  : Outage.ofStore(node));
        }
      }
      cancel();
    }
  }
}
