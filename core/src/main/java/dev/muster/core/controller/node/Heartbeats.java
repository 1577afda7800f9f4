package dev.muster.core.controller.node;

import dev.muster.api.NodePhase;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.protocol.Heartbeat;
import dev.muster.core.shared.protocol.Names;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.Pulse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Registers agents, and answers each heartbeat with what should be on its node. */
public final class Heartbeats {
  private final Machine machine;

  private final NodeLifecycle lifecycle;
  private final Orders orders;
  private long lastPulse;

  Heartbeats(NodeLifecycle lifecycle, Orders orders) {
    this.machine = lifecycle.machine;
    this.lifecycle = lifecycle;
    this.orders = orders;
  }

  void onHeartbeat(Node node, Heartbeat beat) {
    Session session = node.session;
    Sender sender =
        Sender.of(
            session.agent(),
            new Sender.Agent(beat.instance(), beat.lineage(), beat.bootId()),
            node.claims.standing(beat),
            node.reboot.state().expectsBoot() || node.state().isOff());
    if (sender == Sender.CLAIMANT || sender == Sender.IMPOSTOR) {
      node.claims.answer(beat);
      return;
    }
    if (sender.isNewAgent()) {
      register(node, beat, sender);
    }
    if (node.phase() == NodePhase.RETIRED) {
      return;
    }
    if (beat.serial() > session.lastHeartbeat) {
      boolean couldTakeOrders = session.configVersion != 0;
      session.heard(beat, machine.now());
      beat.capabilities().ifPresent(said -> lifecycle.table.declare(node, said));
      node.claims.heard(beat);
      if (!couldTakeOrders && session.configVersion != 0) {
        orders.reachable(node);
      }
      raiseEvents(node, beat, sender);
    }
    orders.sendOwedAck(node);
    node.send(pulse(node, beat).frame());
  }

  void onWhoIs(Node asker, int[] indexes) {
    List<Names.Entry> entries = new ArrayList<>();
    for (int index : indexes) {
      Node node = lifecycle.table.find(index);
      if (node != null) {
        entries.add(new Names.Entry(index, node.name()));
      }
    }
    asker.send(new Names(lifecycle.table.namesVersion(), entries).frame());
  }

  private void register(Node node, Heartbeat beat, Sender sender) {
    long waited = node.claims.waited(beat);
    if (waited > 0) {
      long due = node.reboot.timerDeadline();
      node.reboot.on(state -> RebootTransitions.delayed(state, due, waited, machine.now()));
    }
    node.claims.dropAll();
    node.session.register(beat, sender.keepsJobs());
    beat.capabilities().ifPresent(said -> lifecycle.table.declare(node, said));
    node.shares.forEach(share -> share.keptCapabilities = null);
    if (sender.keepsJobs()) {
      node.note("its agent restarted, and kept its jobs");
    } else if (sender != Sender.FIRST) {
      boolean drained = !node.holds.isEmpty();
      node.raise(
          (state, in) -> NodeTransitions.agentReplaced(state, sender.isNewBoot(), drained, in));
    }
  }

  /** Tells the node's machines what a new heartbeat of its registered agent shows. */
  private void raiseEvents(Node node, Heartbeat beat, Sender sender) {
    if (!node.responding) {
      node.responding = true;
      node.note("responding again");
    }
    followStore(node);
    if (!NodeTransitions.isRoutine(node.state(), node.reboot.state(), sender, beat.condition())) {
      raiseHeard(node, beat, sender);
    }
    lifecycle.watch(node);
  }

  private void raiseHeard(Node node, Heartbeat beat, Sender sender) {
    Report report =
        new Report(
            sender,
            sender.isNewBoot() && node.reboot.state().expectsBoot(),
            !node.session.awaitsProof,
            beat.condition(),
            !beat.storeFailure().isEmpty(),
            beat.session() == node.session.id ? beat.lastPulse() : 0,
            node.session.lastPulseWithChange);
    NodeStatus status = node.state();
    // A boot that comes before the power has gone is not the one that is expected.
    if (report.expectedBoot() && status.phase() != NodePhase.POWERING_DOWN) {
      node.reboot.on(state -> RebootTransitions.booted(state, status.isDownByAdministrator()));
    } else {
      Duration timeout = machine.config().resumeTimeout();
      node.reboot.on(
          state -> RebootTransitions.heard(state, beat.condition(), timeout, machine.now()));
    }
    node.raise((state, in) -> NodeTransitions.heard(state, report, in));
    node.raise((state, in) -> NodeTransitions.checked(state, report, in));
  }

  private void followStore(Node node) {
    if (node.session.storeFailure.isEmpty()) {
      node.holds.lift(Holds.STORE_FAILED);
      return;
    }
    Outage outage = Outage.ofStore(node);
    long since = node.holds.place(Holds.STORE_FAILED, outage.reason(), false).placedAt();
    if (machine.now() - since >= machine.config().nodeTimeout().toNanos()) {
      node.raise((state, in) -> NodeTransitions.storeOverdue(state, outage, in));
    }
  }

  private Pulse pulse(Node node, Heartbeat beat) {
    List<Long> live = new ArrayList<>();
    List<Order.Terminate> ending = new ArrayList<>();
    for (Share share : node.shares) {
      if (share.ending == null) {
        live.add(share.attempt);
      } else {
        // Once the job has moved on, its output file may be another attempt's.
        ending.add(share.tenant == null ? share.ending.announcing("") : share.ending);
      }
    }
    for (Staging staging : node.staged.values()) {
      if (staging.isAwaited()) {
        live.add(staging.attempt());
      } else {
        ending.add(staging.ending());
      }
    }
    long version = machine.configVersion();
    Pulse.Setup setup =
        beat.session() == node.session.id && beat.configVersion() == version
            ? null
            : new Pulse.Setup(
                node.index, node.spec, version, machine.config(), machine.revocations());
    lastPulse++;
    Change change = node.change();
    if (change != null) {
      node.session.lastPulseWithChange = lastPulse;
    }
    return new Pulse(
        lifecycle.epoch,
        lastPulse,
        beat.instance(),
        beat.serial(),
        node.session.id,
        orders.horizon(),
        live,
        ending,
        Optional.ofNullable(change),
        Optional.ofNullable(setup));
  }
}
