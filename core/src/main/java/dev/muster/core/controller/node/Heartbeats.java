package dev.muster.core.controller.node;

import dev.muster.api.NodePhase;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.protocol.Heartbeat;
import dev.muster.core.shared.protocol.Names;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.Pulse;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;

/** Registers agents, and answers each heartbeat with what should be on its node. */
public final class Heartbeats {
  private final Machine machine;
  private final NodeTable table;
  private final NodeLifecycle lifecycle;
  private final Orders orders;
  private long lastPulse;

  public Heartbeats(Machine machine, NodeTable table, NodeLifecycle lifecycle, Orders orders) {
    this.machine = machine;
    this.table = table;
    this.lifecycle = lifecycle;
    this.orders = orders;
  }

  public void onHeartbeat(Node node, Heartbeat beat) {
    Session session = node.session;
    boolean newAgent = session.id == 0 || beat.instance() != session.instance;
    if (newAgent && session.id != 0 && !lifecycle.claims.admits(node, beat)) {
      return;
    }
    boolean newBoot = newAgent && node.isNewBoot(beat.bootId());
    if (newAgent) {
      register(node, beat, newBoot);
    }
    if (node.phase == NodePhase.RETIRED) {
      return;
    }
    if (beat.serial() > session.lastHeartbeat) {
      boolean couldTakeOrders = session.configVersion != 0;
      absorb(session, beat);
      lifecycle.claims.heard(node, beat);
      node.inFlight.heard(
          beat.condition(), newBoot, machine.now() + machine.config().resumeTimeout().toNanos());
      if (!couldTakeOrders && session.configVersion != 0) {
        orders.reachable(node);
      }
      lifecycle.news.heard(node, newAgent, newBoot);
    }
    orders.sendOwedAck(node);
    machine.send(node.address, pulse(node, beat).encode());
  }

  public void onWhoIs(Node asker, int[] indexes) {
    List<Names.Entry> entries = new ArrayList<>();
    for (int index : indexes) {
      Node node = table.find(index);
      if (node != null) {
        entries.add(new Names.Entry(index, node.name()));
      }
    }
    machine.send(asker.address, new Names(table.namesVersion(), entries).encode());
  }

  private void register(Node node, Heartbeat beat, boolean newBoot) {
    Session session = node.session;
    String oldBoot = session.bootId;
    boolean adopts = beat.bootId().equals(oldBoot) && beat.lineage() == session.lineage;
    session.id = lifecycle.probes.nextToken();
    session.instance = beat.instance();
    session.lineage = beat.lineage();
    session.bootId = beat.bootId();
    session.lastHeartbeat = 0;
    session.lastPulseWithChange = 0;
    session.knocking = false;
    session.leaving = false;
    session.stopProbing(); // It comes up only after it has answered a pulse, which is proof enough.
    if (adopts) {
      lifecycle.note(node, "its agent restarted, and kept its jobs");
      return;
    }
    session.noticesHandled = 0;
    session.earlyNotices.clear();
    session.strays.clear();
    session.strays.addAll(beat.attempts());
    if (oldBoot != null) {
      lifecycle.news.agentReplaced(node, newBoot);
    }
  }

  private void absorb(Session session, Heartbeat beat) {
    session.lastHeartbeat = beat.serial();
    session.configVersion = beat.session() == session.id ? beat.configVersion() : 0;
    session.condition = beat.condition();
    session.storeFailure = beat.storeFailure();
    session.lastPulseSeen = beat.session() == session.id ? beat.lastPulse() : 0;
    session.waits = beat.waits();
    session.waitsHeardAt = machine.now();
    if (!session.strays.isEmpty()) {
      session.strays.retainAll(new HashSet<>(beat.attempts()));
    }
    if (session.probe != 0 && beat.echo() >= session.probe) {
      session.stopProbing();
    }
  }

  private Pulse pulse(Node node, Heartbeat beat) {
    List<Long> live = new ArrayList<>();
    List<Order.Terminate> ending = new ArrayList<>();
    for (Share share : node.shares.values()) {
      if (share.ending == null) {
        live.add(share.attempt);
      } else {
        // Once the job has moved on, its output file may be another attempt's.
        ending.add(share.tenant == null ? share.ending.announcing("") : share.ending);
      }
    }
    boolean upToDate =
        beat.session() == node.session.id && beat.configVersion() == machine.configVersion();
    lastPulse++;
    Change change = node.inFlight.orElse(node.change, machine.now());
    if (change != null) {
      node.session.lastPulseWithChange = lastPulse;
    }
    return new Pulse(
        orders.epoch(),
        lastPulse,
        beat.instance(),
        beat.serial(),
        node.session.id,
        orders.horizon(),
        live,
        ending,
        Optional.ofNullable(change),
        upToDate
            ? Optional.empty()
            : Optional.of(
                new Pulse.Setup(
                    node.index,
                    node.spec,
                    machine.configVersion(),
                    machine.config(),
                    machine.revocations())));
  }
}
