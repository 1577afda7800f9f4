package dev.muster.core.node;

import static com.google.common.base.Preconditions.checkState;

import dev.muster.api.Event;
import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.api.ReturnToService;
import dev.muster.api.SchedulerException;
import dev.muster.api.UnkillableStepAction;
import dev.muster.core.event.EventLog;
import dev.muster.core.loop.Machine;
import dev.muster.core.loop.Text;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The node state machine: every change of phase or holds, and what it does to jobs. */
public final class NodeLifecycle {
  private static final Logger LOG = LoggerFactory.getLogger(NodeLifecycle.class);
  private static final Holds.Owner RETIREMENT = new Holds.Owner(NodeHold.Cause.RETIRING, "retire");

  private final Machine machine;
  private final NodeTable table;
  private final EventLog events;
  final Liveness liveness;
  final Probes probes;

  /** Tokens start at {@code firstToken}, above those of any earlier controller. */
  public NodeLifecycle(Machine machine, NodeTable table, EventLog events, long firstToken) {
    this.machine = machine;
    this.table = table;
    this.events = events;
    this.liveness = new Liveness(machine, this::missedHeartbeat, this::fellSilent);
    this.probes = new Probes(machine, firstToken);
  }

  public void add(NodeSpec spec) {
    Node node = table.add(spec, machine.now());
    record(node, Event.Type.NODE_ADDED, NodePhase.UNKNOWN, "added");
    liveness.heard(node);
    probes.send(node); // Its agent may have been knocking for a while, ever less often.
  }

  public void drain(List<Node> nodes, String author, String reason) {
    Holds.Owner owner = new Holds.Owner(NodeHold.Cause.ADMINISTRATOR, author);
    for (Node node : nodes) {
      if (!node.holds.hasRoomFor(owner)) {
        throw new SchedulerException(
            SchedulerException.Code.LIMIT,
            node.name() + " has the limit of " + Holds.MAX_HOLDS + " holds");
      }
    }
    nodes.forEach(node -> hold(node, owner, reason, false));
  }

  public void undrain(Node node, String author) {
    lift(node, new Holds.Owner(NodeHold.Cause.ADMINISTRATOR, author));
  }

  public void setDown(Node node, String reason) {
    down(node, new Outage(Outage.Cause.ADMINISTRATOR, reason));
  }

  public void resume(Node node) {
    for (Holds.Hold hold : List.copyOf(node.holds.all())) {
      if (hold.cause() != NodeHold.Cause.RETIRING) {
        lift(node, new Holds.Owner(hold.cause(), hold.author()));
      }
    }
    if (node.phase == NodePhase.DOWN) {
      node.outage = null;
      enter(node, NodePhase.UNKNOWN, Event.Type.NODE_PHASE, "resumed");
      liveness.heard(node);
      demandProof(node);
    }
  }

  public void retire(Node node, Duration grace, Runnable whenRemoved) {
    Retirement retirement =
        node.retirement != null ? node.retirement : new Retirement(machine.now());
    node.retirement = retirement;
    retirement.whenRemoved.add(whenRemoved);
    hold(node, RETIREMENT, "retiring", false);
    long deadline = machine.now() + grace.toNanos();
    if (deadline < retirement.deadline) {
      retirement.deadline = deadline;
      retirement.timer.cancel();
      retirement.timer = machine.loop().after(grace, () -> evictAll(node, retirement));
    }
    removeIfRetired(node);
  }

  /** The timeout may have changed, and agents that are not down must fetch the new settings. */
  public void reconfigured() {
    liveness.forgiveAll();
    table.all().stream().filter(node -> node.phase == NodePhase.UP).forEach(probes::insist);
  }

  void hold(Node node, Holds.Owner owner, String reason, boolean fail) {
    if (node.holds.place(owner, reason, fail, machine.loop())) {
      record(node, Event.Type.NODE_DRAINED, null, reason);
      if (owner.cause() != NodeHold.Cause.ADMINISTRATOR && !owner.equals(RETIREMENT)) {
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
      }
    }
  }

  /** A heartbeat came from the node's registered agent. */
  void heard(Node node, boolean newAgent) {
    if (!node.responding) {
      node.responding = true;
      note(node, "responding again");
    }
    Outage outage = node.outage;
    boolean returns =
        outage != null
            ? outage.endsWhenHeard(machine.config().returnToService(), newAgent)
            : node.phase == NodePhase.UNKNOWN && !node.session.awaitsProof;
    if (returns) {
      node.outage = null;
      enter(node, NodePhase.UP, Event.Type.NODE_UP, newAgent ? "registered" : "heard again");
    }
    if (node.phase != NodePhase.DOWN) {
      liveness.heard(node);
    }
    table.refresh(node);
  }

  /** A new agent has replaced the old one, and knows nothing of its jobs. */
  void agentReplaced(Node node, boolean rebooted) {
    String what = rebooted ? "rebooted unexpectedly" : "lost its jobs when its agent restarted";
    boolean byAdministrator =
        node.outage != null && node.outage.cause() == Outage.Cause.ADMINISTRATOR;
    boolean tolerated =
        machine.config().returnToService() == ReturnToService.ALWAYS
            || !node.holds.isEmpty()
            || node.phase == NodePhase.UNKNOWN; // Whoever resumed it has vouched for it.
    List<Share> lost = List.copyOf(node.shares.values());
    if (rebooted && !tolerated && !byAdministrator) {
      down(node, new Outage(Outage.Cause.REBOOTED, what));
    } else {
      note(node, rebooted ? "rebooted" : "its agent restarted");
    }
    lost.forEach(table::free);
    lost.forEach(share -> share.vacate(node.name() + " " + what));
    if (rebooted) {
      liftClearedByBoot(node);
    }
    removeIfRetired(node);
  }

  void down(Node node, Outage outage) {
    if (node.phase == NodePhase.RETIRED) {
      return;
    }
    node.outage = outage;
    if (node.phase == NodePhase.DOWN) {
      note(node, "down: " + outage.reason());
      return;
    }
    enter(node, NodePhase.DOWN, Event.Type.NODE_DOWN, outage.reason());
    if (outage.cause() != Outage.Cause.ADMINISTRATOR && outage.cause() != Outage.Cause.STOPPED) {
      LOG.warn("{} is down: {}", node.name(), outage.reason());
    }
    liveness.forget(node);
    node.session.stopProbing();
    node.session.awaitsProof = false;
    for (Share share : List.copyOf(node.shares.values())) {
      share.vacate(node.name() + " is down: " + outage.reason());
    }
    if (!node.shares.isEmpty()) {
      probes.send(node); // If it can hear at all, its next pulse tells it to clean up.
    }
    removeIfRetired(node);
  }

  /** The node has cleaned up after an attempt. */
  void released(Share share) {
    table.free(share);
    share.vacate(share.ending == null ? share.node.name() + " gave the job up" : null);
    removeIfRetired(share.node);
  }

  void stuck(Share share) {
    share.vacate(share.ending == null ? share.node.name() + " gave the job up" : null);
    removeIfRetired(share.node);
  }

  void note(Node node, String message) {
    record(node, Event.Type.NODE_NOTE, null, message);
  }

  /** No process survives a boot, so a hold that only waited for some to go has served. */
  private void liftClearedByBoot(Node node) {
    if (machine.config().unkillableStepAction() == UnkillableStepAction.DRAIN_UNTIL_GONE) {
      for (Holds.Hold hold : List.copyOf(node.holds.all())) {
        if (hold.cause() == NodeHold.Cause.UNKILLABLE_STEP) {
          lift(node, new Holds.Owner(hold.cause(), hold.author()));
        }
      }
    }
  }

  /** Lifting a hold is no proof of health: the machine may be gone by now. */
  private void demandProof(Node node) {
    node.session.awaitsProof = true;
    probes.insist(node);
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

  private void evictAll(Node node, Retirement retirement) {
    retirement.overdue = true;
    for (Share share : List.copyOf(node.shares.values())) {
      if (share.tenant != null) {
        share.tenant.evict(node.name() + " was retired");
      }
    }
    removeIfRetired(node);
  }

  private void removeIfRetired(Node node) {
    Retirement retirement = node.retirement;
    if (retirement == null || node.phase == NodePhase.RETIRED) {
      return;
    }
    boolean waitsForLeftovers = node.phase == NodePhase.UP && !retirement.overdue;
    if (node.shares.values().stream().anyMatch(share -> share.isAwaited() || waitsForLeftovers)) {
      return;
    }
    retirement.timer.cancel();
    liveness.forget(node);
    node.session.stopProbing();
    enter(node, NodePhase.RETIRED, Event.Type.NODE_RETIRED, "retired");
    table.remove(node);
    retirement.whenRemoved.forEach(Runnable::run);
  }

  private void enter(Node node, NodePhase phase, Event.Type type, String cause) {
    checkState(
        node.phase.successors().contains(phase),
        "%s cannot go from %s to %s",
        node.name(),
        node.phase,
        phase);
    node.phase = phase;
    node.phaseSince = machine.now();
    record(node, type, phase, cause);
    table.refresh(node);
  }

  private void record(Node node, Event.Type type, @Nullable NodePhase entered, String message) {
    node.history.add(events.node(type, node.name(), entered, message));
  }
}
