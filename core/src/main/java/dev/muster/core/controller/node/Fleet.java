package dev.muster.core.controller.node;

import com.google.common.collect.Maps;
import dev.muster.api.NodeSpec;
import dev.muster.api.spi.Power;
import dev.muster.core.controller.history.EventLog;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.FrameType;
import dev.muster.core.shared.protocol.Heartbeat;
import dev.muster.core.shared.protocol.Names;
import dev.muster.core.shared.protocol.NoticeFrame;
import dev.muster.core.shared.tree.TreeFrames;
import dev.muster.core.shared.wire.Frame;
import dev.muster.spi.features.FeatureRules;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The parts of the controller that deal with nodes, wired together. */
public record Fleet(
    NodeTable table,
    NodeLifecycle lifecycle,
    Orders orders,
    Heartbeats heartbeats,
    Notices notices,
    NodeWaits waits,
    NodeViews views) {

  /** An epoch leaves room for this many ids before the next epoch's begin. */
  private static final int ID_BITS_PER_EPOCH = 12;

  /** An agent that is heard within this time after a restart needs no probe. */
  private static final Duration HEAD_START = Duration.ofMillis(1);

  public static Fleet create(
      Machine machine,
      EventLog events,
      Journal journal,
      FeatureRules rules,
      @Nullable Power power,
      boolean agentsConnected,
      long epoch) {
    NodeLifecycle lifecycle = new NodeLifecycle(machine, events, journal, rules, power, epoch);
    NodeTable table = lifecycle.table;
    Orders orders = new Orders(lifecycle, agentsConnected);
    NodeWaits waits = new NodeWaits(lifecycle);
    return new Fleet(
        table,
        lifecycle,
        orders,
        new Heartbeats(lifecycle, orders),
        new Notices(lifecycle, orders),
        waits,
        new NodeViews(machine.loop(), table, waits));
  }

  /** Returns an id above every one that a controller of a lower epoch has given out. */
  public static long firstId(long epoch) {
    return epoch << ID_BITS_PER_EPOCH;
  }

  public long highestId() {
    return Math.max(orders.horizon(), lifecycle.lastToken);
  }

  /** Reads the stored nodes. One that the host lists has the spec given there. */
  public void restore(Recovered stored, List<NodeSpec> listed) {
    lifecycle.facts.restore(table, stored, Maps.uniqueIndex(listed, NodeSpec::name));
    table.all().forEach(node -> Staging.restore(node, stored));
  }

  /**
   * Sets the stored nodes going, once their jobs are back.
   *
   * @param connecting whether the transport is new, so that agents beat when they reach it
   */
  public void recover(boolean connecting) {
    table.all().forEach(node -> lifecycle.recover(node, connecting));
    if (connecting && table.size() > 0) {
      Machine machine = lifecycle.machine;
      machine
          .loop()
          .after(HEAD_START, () -> table.all().forEach(node -> node.session.probeIfUnheard()));
      machine
          .loop()
          .after(
              machine.retryDelay(0),
              () -> table.all().forEach(node -> node.session.insistIfUnproven()));
    }
  }

  /** Takes a control frame from a node's agent. */
  public void onFrame(Node from, Frame frame) {
    switch (frame.type()) {
      case FrameType.HEARTBEAT -> heartbeats.onHeartbeat(from, frame.read(Heartbeat.CODEC));
      case FrameType.NOTICE -> notices.onNotice(from, frame.read(NoticeFrame.CODEC));
      case FrameType.WHO_IS -> heartbeats.onWhoIs(from, Names.readQuestion(frame));
      default -> {
        if (TreeFrames.isTreeFrame(frame.type())) {
          orders.onFrame(from, frame);
        }
      }
    }
  }
}
