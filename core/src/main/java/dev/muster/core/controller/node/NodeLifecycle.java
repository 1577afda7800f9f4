package dev.muster.core.controller.node;

import dev.muster.api.Event;
import dev.muster.api.HostList;
import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.api.RebootSpec;
import dev.muster.api.SchedulerException;
import dev.muster.api.spi.Power;
import dev.muster.core.controller.history.EventLog;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.wire.Codec;
import dev.muster.spi.features.FeatureRules;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns what administrators and jobs ask of nodes into events of the nodes' machines. */
public final class NodeLifecycle {
  /** Hosts configure the log of drains and outages by this class's name. */
  static final Logger LOG = LoggerFactory.getLogger(NodeLifecycle.class);

  private static final int MAX_HOLDS_NAMED = 8;

  final Machine machine;
  final EventLog events;
  final NodeTable table;
  final NodeFacts facts;
  final Codec<Staging.Stored> stagingLayout;
  final Liveness liveness;
  final PowerSaving power;
  final long epoch;

  /** Tokens number the sessions, probes and changes. An echo of one cannot be older than it. */
  long lastToken;

  /** The {@code epoch} puts its tokens above those of any earlier controller. */
  NodeLifecycle(
      Machine machine,
      EventLog events,
      Journal journal,
      FeatureRules rules,
      @Nullable Power plugin,
      long epoch) {
    this.machine = machine;
    this.events = events;
    this.table = new NodeTable(this, rules, journal);
    this.facts = new NodeFacts(machine);
    this.stagingLayout = Staging.layout(machine);
    this.liveness = new Liveness(machine, this::missedHeartbeat, this::fellSilent);
    this.epoch = epoch;
    this.lastToken = Fleet.firstId(epoch);
    this.power = new PowerSaving(machine, plugin, epoch);
  }

  public PowerSaving power() {
    return power;
  }

  long nextToken() {
    return ++lastToken;
  }

  /** {@link Membership} has checked the spec. */
  void add(NodeSpec spec) {
    Node node = table.add(spec);
    node.record(Event.Type.NODE_ADDED, node.phase(), "added");
    watch(node);
    node.session.probeOnce(); // Its agent may have been knocking for a while, ever less often.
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
    nodes.forEach(node -> node.holds.place(owner, reason, fail));
  }

  public void undrain(List<Node> nodes, String author) {
    Holds.Owner owner = new Holds.Owner(NodeHold.Cause.ADMINISTRATOR, author);
    if (nodes.stream().allMatch(node -> node.holds.find(owner) == null)) {
      throw wrongState(
          "\"%s\" has no hold on %s; there is %s".formatted(author, names(nodes), holdsOf(nodes)));
    }
    nodes.forEach(node -> node.holds.lift(owner));
  }

  public void setDown(Node node, String reason) {
    node.reboot.on(RebootTransitions::setDown);
    down(node, new Outage(Outage.Cause.ADMINISTRATOR, reason));
  }

  public void resume(Node node) {
    node.holds.resume();
    node.reboot.on(RebootTransitions::resumed);
    node.raise(NodeTransitions::resume);
  }

  public void requestReboot(List<Node> nodes, RebootSpec spec) {
    for (Node node : nodes) {
      boolean off = node.state().isOff() || node.phase() == NodePhase.POWERING_DOWN;
      refuseIf(off, node, "is not powered up");
      refuseIf(node.reboot.state().isUnderWay(), node, "is already rebooting");
      refuseIf(!node.canReboot(), node, "has no reboot hook");
    }
    for (Node node : nodes) {
      node.reboot.on(state -> RebootTransitions.request(state, spec, machine.now()));
      if (node.phase() == NodePhase.DOWN) {
        node.session.probeOnce(); // It is told to reboot when its agent answers.
      }
    }
  }

  public void cancelReboot(List<Node> nodes) {
    nodes.forEach(node -> refuseIf(node.reboot.state().isUnderWay(), node, "is already rebooting"));
    if (nodes.stream().allMatch(node -> node.reboot.state().request() == null)) {
      throw wrongState("no reboot is requested of " + names(nodes));
    }
    nodes.forEach(node -> node.reboot.on(RebootTransitions::cancel));
  }

  public void requestPower(Node node, boolean up) {
    power.requirePlugin(node.name() + " cannot be switched " + (up ? "on" : "off"));
    PowerTarget.Direction direction = PowerTarget.Direction.toward(up, node.state());
    if (direction != node.powerTarget().direction()) {
      node.note("asked to power " + (up ? "up" : "down"));
      node.powerTarget(new PowerTarget(direction, machine.now()));
      node.advance();
    }
  }

  public void retire(Node node, Duration grace, Runnable whenRemoved) {
    if (node.retirement == null) {
      node.retirement = new Retirement(node, new Retirement.Grace(machine.now(), Long.MAX_VALUE));
    }
    node.retirement.request(machine.now() + grace.toNanos(), whenRemoved);
    node.holds.place(Holds.RETIRING, "retiring", false);
    node.advance();
  }

  /** The timeouts may have changed, and agents that are there must fetch the new settings. */
  public void reconfigured() {
    liveness.forgiveAll();
    for (Node node : table.all()) {
      if (node.session.id != 0 && node.state().owesHeartbeats()) {
        node.session.insist();
      }
      if (node.phase() == NodePhase.UP) {
        node.on(NodeTransitions::resetIdleTime);
        node.advance();
      }
    }
  }

  /** Gives up a share whose node has never been told of it. */
  public void abandon(Share share) {
    table.free(share);
    share.vacate(null);
    if (share.node.waitingShares().isEmpty()) {
      share.node.reboot.on(RebootTransitions::unwanted);
    }
    share.node.advance();
  }

  /** The node has cleaned up after an attempt, or with {@code stuck} has done all that it can. */
  void released(Share share, boolean stuck) {
    if (!stuck) {
      table.free(share);
    }
    share.vacate(share.ending == null ? share.node.name() + " gave the job up" : null);
    share.node.advance();
  }

  void down(Node node, Outage outage) {
    node.raise((state, in) -> NodeTransitions.down(state, outage, in));
  }

  /** Sets a stored node's deadlines afresh, and asks its agent where things stand. */
  void recover(Node node, boolean connecting) {
    if (node.state().isOff() && !power.hasPlugin()) {
      throw new IllegalArgumentException(
          node.name() + " was switched off, and the controller has no power plugin");
    }
    boolean registered = node.session.bootId != null;
    if (registered) {
      node.session.id = nextToken();
      node.session.lastPulseWithChange = 1; // The earlier controller's last may be on its way.
    }
    if (node.phase() == NodePhase.UP && registered && connecting) {
      node.session.awaitConnection();
    } else if (node.phase() == NodePhase.UP || (node.phase() == NodePhase.UNKNOWN && registered)) {
      node.session.demandProof();
    } else if (node.state().owesHeartbeats()) {
      node.session.insist();
    } else {
      node.session.probeOnce();
    }
    Outage outage = node.state().outage();
    if (outage != null) {
      node.loseStaged(outage.describe(node), false); // Their last call is not stored.
    }
    watch(node);
    node.holds.recover();
    node.reboot.recover();
    node.raise(NodeTransitions::recovered);
    if (node.retirement != null) {
      node.retirement.startTimer();
    } else {
      node.advance();
    }
  }

  /** Starts the node's heartbeat deadline afresh, or ends it if none is owed. */
  void watch(Node node) {
    if (node.state().owesHeartbeats()) {
      liveness.heard(node);
    } else {
      liveness.forget(node);
      node.responding |= node.phase() != NodePhase.DOWN;
    }
    table.refresh(node);
  }

  private void missedHeartbeat(Node node) {
    if (node.responding) {
      node.responding = false;
      node.note("missed a heartbeat");
      table.refresh(node);
    }
  }

  private void fellSilent(Node node) {
    String timeout =
        Text.duration(machine.config().nodeTimeout().plusNanos(node.session.absence()));
    down(
        node,
        node.session.id == 0
            ? new Outage(Outage.Cause.NEVER_SEEN, "its agent did not register within " + timeout)
            : new Outage(Outage.Cause.SILENT, "not responding for " + timeout));
  }

  private static String holdsOf(List<Node> nodes) {
    List<String> holds =
        nodes.stream()
            .flatMap(node -> node.holds.all().stream())
            .map(
                hold ->
                    hold.cause() == NodeHold.Cause.ADMINISTRATOR
                        ? "one by \"" + hold.author() + '"'
                        : "one for " + hold.cause())
            .distinct()
            .limit(MAX_HOLDS_NAMED)
            .toList();
    return holds.isEmpty() ? "none at all" : String.join(", ", holds);
  }

  private static HostList names(List<Node> nodes) {
    return HostList.of(nodes.stream().map(Node::name).toList());
  }

  private static void refuseIf(boolean condition, Node node, String why) {
    if (condition) {
      throw wrongState(node.name() + " " + why);
    }
  }

  static SchedulerException wrongState(String message) {
    return new SchedulerException(SchedulerException.Code.WRONG_STATE, message);
  }
}
