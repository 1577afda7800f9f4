package dev.muster.core.controller.node;

import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.NoticeFrame;
import dev.muster.core.shared.tree.Links;
import dev.muster.core.shared.tree.NodeSet;
import dev.muster.core.shared.tree.TreeSettings;
import dev.muster.core.shared.wire.Frame;
import java.util.LinkedHashMap;
import java.util.Map;

/** Sends frames to nodes, and with each the acknowledgement and confirmation that it is owed. */
final class NodeLinks implements Links {
  private final Machine machine;
  private final NodeTable table;

  /** At most one frame waits for each node. */
  private Map<Integer, byte[]> waiting = new LinkedHashMap<>();

  private Timer linger = Timer.NONE;

  NodeLinks(Machine machine, NodeTable table) {
    this.machine = machine;
    this.table = table;
  }

  @Override
  public void send(int node, byte[] frame) {
    send(node, Frame.of(frame));
  }

  void send(int index, Frame frame) {
    Node node = table.find(index);
    if (node != null) {
      sendOwed(node);
      machine.send(node.address, frame);
    }
  }

  @Override
  public void sendWithNext(int node, byte[] frame) {
    if (waiting.containsKey(node)) {
      send(node, frame);
      return;
    }
    if (waiting.isEmpty()) {
      linger = machine.loop().after(TreeSettings.linger(machine.config()), this::sendWaiting);
    }
    waiting.put(node, frame);
  }

  /** Keeps an acknowledgement, in place of any earlier one, until something goes to the node. */
  void owe(Node node, NoticeFrame.Ack ack) {
    node.owedAck = ack;
  }

  void sendOwed(Node node) {
    NoticeFrame.Ack ack = node.owedAck;
    if (ack != null) {
      node.owedAck = null;
      machine.send(node.address, ack.frame());
    }
    byte[] frame = waiting.isEmpty() ? null : waiting.remove(node.index);
    if (frame != null) {
      machine.send(node.address, Frame.of(frame));
      if (waiting.isEmpty()) {
        linger.cancel();
      }
    }
  }

  /** Sends the frames that wait for these nodes. */
  void sendWaitingTo(NodeSet nodes) {
    for (int rank = 0; rank < nodes.size() && !waiting.isEmpty(); rank++) {
      int index = nodes.node(rank);
      Node node = waiting.containsKey(index) ? table.find(index) : null;
      if (node != null) {
        sendOwed(node);
      }
    }
  }

  private void sendWaiting() {
    Map<Integer, byte[]> due = waiting;
    waiting = new LinkedHashMap<>();
    due.forEach(this::send);
  }
}
