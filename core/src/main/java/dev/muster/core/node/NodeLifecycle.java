package dev.muster.core.node;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import dev.muster.api.Event;
import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.api.ReturnToService;
import dev.muster.api.SchedulerException;
import dev.muster.api.UnkillableStepAction;
import dev.muster.api.spi.Power;
import dev.muster.core.event.EventLog;
import dev.muster.core.loop.Machine;
import dev.muster.core.loop.Text;
import dev.muster.core.protocol.Notice;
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
 * retirement each have a class of their own for the steps in between.
 */
public final class NodeLifecycle {
  private static final Logger LOG = LoggerFactory.getLogger(NodeLifecycle.class);

  /** Holds that somebody chose, as opposed to faults that a node has met. */
  static final Set<NodeHold.Cause> DELIBERATE =
      Set.of(NodeHold.Cause.ADMINISTRATOR, NodeHold.Cause.REBOOTING, NodeHold.Cause.RETIRING);

  private static final Holds.Owner STORE = new Holds.Owner(NodeHold.Cause.STORE_FAILED, "agent");

  final Machine machine;
  final NodeTable table;
  final Liveness liveness;
  final Probes probes;
  private final EventLog events;
  private final Changes changes;
  private final PowerSaving power;
  private final Retirements retirements;

  /** Tokens start at {@code firstToken}, above those of any earlier controller. */
  public NodeLifecycle(
      Machine machine, NodeTable table, EventLog events, @Nullable Power plugin, long epoch) {
    this.machine = machine;
    this.table = table;
    this.events = events;
    this.liveness = new Liveness(machine, this::missedHeartbeat, this::fellSilent);
    this.probes = new Probes(machine, Fleet.firstId(epoch));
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

  public void undrain(Node node, String author) {
    lift(node, new Holds.Owner(NodeHold.Cause.ADMINISTRATOR, author));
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

  /** A heartbeat came from the node's registered agent, whose first one it may be. */
  void heard(Node node, boolean newAgent, boolean newBoot) {
    if (!node.responding) {
      node.responding = true;
      note(node, "responding again");
    }
    if (newAgent || node.phase != NodePhase.UP) {
      node.changed();
    }
    followStore(node);
    boolean expectedBoot = newBoot && node.bootExpected;
    if (expectedBoot && node.phase != NodePhase.POWERING_DOWN) {
      changes.booted(node);
    }
    switch (node.phase) {
      case UNKNOWN, POWERING_UP -> {
        if (newAgent || !node.session.awaitsProof) {
          start(node, newAgent ? "registered" : "heard again");
        }
      }
      case UP, POWERED_DOWN -> {
        if (node.phase == NodePhase.UP ? newAgent : newBoot) {
          start(node, "registered");
        }
      }
      case CHANGING, REBOOTING -> changes.heard(node);
      case POWERING_DOWN -> power.heard(node);
      case DOWN -> heardWhileDown(node, newAgent, newBoot, expectedBoot);
      case STARTING, RETIRED -> {}
    }
    if (node.phase == NodePhase.STARTING) {
      comeUpIfReady(node);
    }
    watch(node);
  }

  /** A new agent has replaced the old one, and knows nothing of its jobs. */
  void agentReplaced(Node node, boolean rebooted) {
    boolean surprise = rebooted && !node.bootExpected;
    String what =
        surprise
            ? "rebooted unexpectedly"
            : rebooted ? "rebooted" : "lost its jobs when its agent restarted";
    boolean tolerated =
        machine.config().returnToService() == ReturnToService.ALWAYS
            || !node.holds.isEmpty()
            || node.phase == NodePhase.UNKNOWN // Whoever resumed it has vouched for it.
            || node.phase == NodePhase.CHANGING
            || node.isDownByAdministrator();
    List<Share> lost = node.shares.values().stream().filter(share -> !share.waiting).toList();
    if (surprise && !tolerated) {
      down(node, new Outage(Outage.Cause.REBOOTED, what));
    } else {
      note(node, rebooted ? what : "its agent restarted");
    }
    if (node.phase == NodePhase.UP) {
      start(node, "registered"); // Before its shares go, so that it is not taken for idle.
    }
    lost.forEach(table::free);
    lost.forEach(share -> share.vacate(node.name() + " " + what));
    // No process survives a boot, so a hold that only waited for some to go has served.
    if (rebooted
        && machine.config().unkillableStepAction() == UnkillableStepAction.DRAIN_UNTIL_GONE) {
      liftAll(node, NodeHold.Cause.UNKILLABLE_STEP::equals);
    } else if (!rebooted) {
      takeOverUnwatchedHolds(node);
    }
    if (node.change != null) {
      node.change = node.change.withdrawn(false); // The old agent may have left it half done.
    }
    retirements.removeIfDue(node);
  }

  void agentLeaving(Node node, Notice.Leaving notice) {
    boolean isOldNews = notice.instance() != node.session.instance;
    // A machine that is going down as it was told stops its agent on the way.
    boolean expected = node.phase == NodePhase.CHANGING && node.bootExpected;
    if (!notice.killsJobs()) {
      if (!isOldNews && node.phase == NodePhase.UP) {
        start(node, "its agent is restarting");
      }
    } else if (isOldNews) {
      List.copyOf(node.shares.values()).stream()
          .filter(share -> !share.waiting)
          .forEach(
              share -> share.vacate(node.name() + " lost its jobs when its agent was stopped"));
    } else if (node.owesHeartbeats() && !expected) {
      down(node, new Outage(Outage.Cause.STOPPED, "its agent was stopped"));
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
    if (node.phase == NodePhase.DOWN) {
      note(node, "down: " + outage.reason());
      return;
    }
    if (node.phase != NodePhase.POWERING_DOWN || !node.off) {
      node.change = null; // Otherwise its power may still go at any moment.
    }
    enter(node, NodePhase.DOWN, outage.reason());
    if (outage.cause() != Outage.Cause.ADMINISTRATOR && outage.cause() != Outage.Cause.STOPPED) {
      LOG.warn("{} is down: {}", node.name(), outage.reason());
    }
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

  /** The new agent knows nothing of the unkillable processes, and will not say when they go. */
  private void takeOverUnwatchedHolds(Node node) {
    for (Holds.Hold hold : List.copyOf(node.holds.all())) {
      if (hold.cause() == NodeHold.Cause.UNKILLABLE_STEP
          && !hold.author().endsWith(Holds.UNWATCHED)) {
        hold(
            node,
            new Holds.Owner(hold.cause(), hold.author() + Holds.UNWATCHED),
            hold.reason(),
            false);
        lift(node, new Holds.Owner(hold.cause(), hold.author()));
      }
    }
  }

  /** An agent whose store fails starts nothing, so its jobs cannot wait for it for ever. */
  private void followStore(Node node) {
    if (node.session.storeFailure.isEmpty()) {
      lift(node, STORE);
      return;
    }
    hold(node, STORE, Outage.ofStore(node).reason(), false);
    if ((node.phase == NodePhase.UP || node.phase == NodePhase.STARTING)
        && machine.now() - node.holds.placedAt(STORE) >= machine.config().nodeTimeout().toNanos()) {
      down(node, Outage.ofStore(node));
    }
  }

  private void heardWhileDown(Node node, boolean newAgent, boolean newBoot, boolean expectedBoot) {
    if (node.off && ((newBoot && machine.now() > node.suspendEnds) || node.change == null)) {
      node.off = false;
      node.change = null;
    }
    if (node.off) {
      return;
    }
    Outage outage = requireNonNull(node.outage);
    boolean goesOn = outage.cause() == Outage.Cause.STORE && !node.session.storeFailure.isEmpty();
    if (!goesOn
        && outage.endsWhenHeard(machine.config().returnToService(), newAgent, expectedBoot)) {
      start(node, newAgent ? "registered" : "heard again");
    } else if (node.reboot != null) {
      changes.issueReboot(node, node.reboot);
    }
  }

  private void comeUpIfReady(Node node) {
    Session session = node.session;
    if (!session.condition.ready() || session.lastPulseSeen == 0) {
      return; // An agent drops orders until it has had its first pulse, and beats when it has.
    }
    if (session.lastPulseSeen < session.lastPulseWithChange) {
      probes.insist(node); // A pulse that is still on its way could yet begin a change.
    } else {
      node.bootExpected = false;
      node.features.reported(session.condition.features());
      enter(node, NodePhase.UP, "ready");
      advance(node);
    }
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
