package dev.muster.core.controller.node;

import static com.google.common.base.Preconditions.checkState;

import dev.muster.api.Event;
import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.api.SchedulerException;
import dev.muster.api.spi.Power;
import dev.muster.core.controller.history.EventLog;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Text;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The node state machine: every change of phase or holds, and what it does to jobs.
 *
 * <p>{@link #advance} is the one place that decides what a node does next. Reboots, power and
 * retirement each have a class of their own for the steps in between, and {@link AgentNews} follows
 * its agent.
 */
public final class NodeLifecycle {
  private static final Logger LOG = LoggerFactory.getLogger(NodeLifecycle.class);

  /** Holds that somebody chose, as opposed to faults that a node has met. */
  static final Set<NodeHold.Cause> DELIBERATE =
      Set.of(NodeHold.Cause.ADMINISTRATOR, NodeHold.Cause.REBOOTING, NodeHold.Cause.RETIRING);

  final Machine machine;
  final NodeTable table;
  final Liveness liveness;
  final Probes probes;
  final AgentNews news;
  final Claims claims;
  final SuspectHolds suspects;
  private final EventLog events;
  private final Changes changes;
  private final PowerSaving power;
  private final Retirements retirements;

  /** The {@code epoch} puts its tokens above those of any earlier controller. */
  public NodeLifecycle(
      Machine machine, NodeTable table, EventLog events, @Nullable Power plugin, long epoch) {
    this.machine = machine;
    this.table = table;
    this.events = events;
    this.liveness = new Liveness(machine, this::missedHeartbeat, this::fellSilent);
    this.probes = new Probes(machine, Fleet.firstId(epoch));
    this.news = new AgentNews(this);
    this.claims = new Claims(this, epoch);
    this.suspects = new SuspectHolds(this);
    this.changes = new Changes(this);
    this.power = new PowerSaving(this, plugin, epoch);
    this.retirements = new Retirements(this);
  }

  public Changes changes() {
    return changes;
  }

  public PowerSaving power() {
    return power;
  }

  public Retirements retirements() {
    return retirements;
  }

  public void add(NodeSpec spec) {
    if (spec.startsPoweredDown()) {
      power.requirePlugin("node " + spec.name() + " cannot start powered down");
    }
    Node node = table.add(spec);
    node.off = spec.startsPoweredDown();
    node.phase = node.off ? NodePhase.POWERED_DOWN : NodePhase.UNKNOWN;
    record(node, Event.Type.NODE_ADDED, node.phase, "added");
    watch(node);
    probes.send(node); // Its agent may have been knocking for a while, ever less often.
  }

  public void drain(List<Node> nodes, String author, String reason, boolean fail) {
    Holds.Owner owner = new Holds.Owner(NodeHold.Cause.ADMINISTRATOR, author);
    for (Node node : nodes) {
      if (!node.holds.hasRoomFor(owner)) {
        throw new SchedulerException(
            SchedulerException.Code.LIMIT,
            node.name() + " has the limit of " + Holds.MAX_HOLDS + " holds");
      }
    }
    nodes.forEach(node -> hold(node, owner, reason, fail));
  }

  public void undrain(List<Node> nodes, String author) {
    Holds.Owner owner = new Holds.Owner(NodeHold.Cause.ADMINISTRATOR, author);
    if (nodes.stream().noneMatch(node -> node.holds.has(owner))) {
      throw new SchedulerException(
          SchedulerException.Code.WRONG_STATE, Holds.noneOf(author, nodes));
    }
    nodes.forEach(node -> lift(node, owner));
  }

  public void setDown(Node node, String reason) {
    if (node.reboot != null) {
      node.reboot.resumes = false;
    }
    down(node, new Outage(Outage.Cause.ADMINISTRATOR, reason));
  }

  public void resume(Node node) {
    liftAll(node, cause -> cause != NodeHold.Cause.RETIRING && cause != NodeHold.Cause.REBOOTING);
    changes.resumed(node);
    if (node.phase == NodePhase.DOWN && node.off) {
      power.suspendAgain(node);
    } else if (node.phase == NodePhase.DOWN) {
      enter(node, NodePhase.UNKNOWN, "resumed");
      demandProof(node);
    }
  }

  /** The timeouts may have changed, and agents that are there must fetch the new settings. */
  public void reconfigured() {
    liveness.forgiveAll();
    for (Node node : table.all()) {
      if (node.session.id != 0 && node.owesHeartbeats()) {
        probes.insist(node);
      }
      power.reconfigured(node);
    }
  }

  /** Sets a stored node's deadlines afresh, and asks its agent where things stand. */
  void carryOn(Node node) {
    if (node.session.bootId != null) {
      node.session.id = probes.nextToken();
      node.session.lastPulseWithChange = 1; // The earlier controller's last may be on its way.
    }
    if (node.phase == NodePhase.UP || (node.phase == NodePhase.UNKNOWN && node.session.id != 0)) {
      demandProof(node);
    } else if (node.owesHeartbeats()) {
      probes.insist(node);
    } else {
      probes.send(node);
    }
    watch(node);
    suspects.carryOn(node);
    changes.carryOn(node);
    power.carryOn(node);
    retirements.carryOn(node);
  }

  /** Gives up a share whose node has never been told of it. */
  public void abandon(Share share) {
    table.free(share);
    share.vacate(null);
    changes.withdrawIfUnwanted(share.node);
    advance(share.node);
  }

  /** Does whatever the node's jobs and pending requests call for next. */
  public void advance(Node node) {
    if (retirements.removeIfDue(node)) {
      return;
    }
    if (node.phase == NodePhase.UP && node.features.hasPlan()) {
      changes.serveWaitingJobs(node);
    }
    if (node.phase == NodePhase.UP && node.reboot != null && !node.hasJobs()) {
      changes.issueReboot(node, node.reboot);
    }
    power.advance(node);
  }

  void hold(Node node, Holds.Owner owner, String reason, boolean fail) {
    if (!node.holds.has(owner)) {
      events.census().drains.add(owner.cause());
    }
    if (node.holds.place(owner, reason, fail, machine.loop())) {
      record(node, Event.Type.NODE_DRAINED, null, reason);
      if (!DELIBERATE.contains(owner.cause())) {
        LOG.warn("{} is drained: {}", node.name(), reason);
      }
      table.refresh(node);
    }
  }

  void lift(Node node, Holds.Owner owner) {
    Holds.Hold hold = node.holds.lift(owner);
    if (hold != null) {
      record(node, Event.Type.NODE_UNDRAINED, null, hold.reason());
      if (node.holds.isEmpty() && node.phase == NodePhase.UP) {
        demandProof(node);
        power.advance(node);
      }
      table.refresh(node);
    }
  }

  void liftAll(Node node, Predicate<NodeHold.Cause> which) {
    for (Holds.Hold hold : List.copyOf(node.holds.all())) {
      if (which.test(hold.cause())) {
        lift(node, new Holds.Owner(hold.cause(), hold.author()));
      }
    }
  }

  void down(Node node, Outage outage) {
    if (node.phase == NodePhase.RETIRED) {
      return;
    }
    Outage before = node.reboot == null ? null : node.reboot.outageAfter;
    if (before != null && outage.cause() != Outage.Cause.ADMINISTRATOR) {
      note(node, outage.reason());
      down(node, before); // It left an administrator's outage only in order to reboot.
      return;
    }
    node.outage = outage;
    if (outage.cause() == Outage.Cause.ADMINISTRATOR || outage.cause() == Outage.Cause.STOPPED) {
      LOG.info("{} is down: {}", node.name(), outage.reason());
    } else {
      LOG.warn("{} is down: {}", node.name(), outage.reason());
    }
    if (node.phase == NodePhase.DOWN) {
      note(node, "down: " + outage.reason());
      return;
    }
    if (node.phase != NodePhase.POWERING_DOWN || !node.off) {
      node.change = null; // Otherwise its power may still go at any moment.
    }
    enter(node, NodePhase.DOWN, outage.reason());
    node.session.stopProbing();
    for (Share share : List.copyOf(node.shares.values())) {
      share.vacate(node.name() + " is down: " + outage.reason());
    }
    node.features.dropPlan();
    probes.send(node); // If it can hear at all, its next pulse tells it to clean up.
    retirements.removeIfDue(node);
  }

  /** The node has cleaned up after an attempt, or with {@code stuck} has done all that it can. */
  void released(Share share, boolean stuck) {
    if (!stuck) {
      table.free(share);
    }
    share.vacate(share.ending == null ? share.node.name() + " gave the job up" : null);
    advance(share.node);
  }

  /** Whatever it was doing is over; it takes work once it says that it has checked itself. */
  void start(Node node, String cause) {
    node.change = null;
    node.off = false;
    enter(node, NodePhase.STARTING, cause);
  }

  /** Asks for a heartbeat that cannot be old: a lifted hold, for one, is no proof of health. */
  void demandProof(Node node) {
    node.session.awaitsProof = true;
    probes.insist(node);
  }

  void enter(Node node, NodePhase phase, String cause) {
    checkState(
        node.phase.successors().contains(phase),
        "%s cannot go from %s to %s",
        node.name(),
        node.phase,
        phase);
    events.census().stays(node.phase).add(machine.now() - node.phaseSince);
    node.phase = phase;
    node.phaseSince = machine.now();
    node.cancelPhaseTimer();
    node.session.knocking = false;
    if (phase != NodePhase.DOWN) {
      node.outage = null;
    }
    Event.Type type =
        switch (phase) {
          case UP -> Event.Type.NODE_UP;
          case DOWN -> Event.Type.NODE_DOWN;
          case RETIRED -> Event.Type.NODE_RETIRED;
          default -> Event.Type.NODE_PHASE;
        };
    record(node, type, phase, cause);
    watch(node);
  }

  /** Starts the node's heartbeat deadline afresh, or ends it if none is owed. */
  void watch(Node node) {
    if (node.owesHeartbeats()) {
      liveness.heard(node);
    } else {
      liveness.forget(node);
      node.responding |= node.phase != NodePhase.DOWN;
    }
    table.refresh(node);
  }

  void note(Node node, String message) {
    record(node, Event.Type.NODE_NOTE, null, message);
  }

  private void missedHeartbeat(Node node) {
    if (node.responding) {
      node.responding = false;
      note(node, "missed a heartbeat");
      table.refresh(node);
    }
  }

  private void fellSilent(Node node) {
    String timeout = Text.duration(machine.config().nodeTimeout());
    down(
        node,
        node.session.id == 0
            ? new Outage(Outage.Cause.NEVER_SEEN, "its agent did not register within " + timeout)
            : new Outage(Outage.Cause.SILENT, "not responding for " + timeout));
  }

  private void record(Node node, Event.Type type, @Nullable NodePhase entered, String message) {
    node.changed();
    node.history.add(events.node(type, node.name(), entered, message));
  }
}
