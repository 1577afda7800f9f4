package dev.muster.core.controller.node;

import static java.util.Objects.requireNonNull;

import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.ReturnToService;
import dev.muster.api.UnkillableStepAction;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.Notice;
import java.util.List;

/** What it means for a node that its agent is heard, is replaced, or says that it is leaving. */
final class AgentNews {
  private static final Holds.Owner STORE = new Holds.Owner(NodeHold.Cause.STORE_FAILED, "agent");

  private final NodeLifecycle lifecycle;
  private final Machine machine;

  AgentNews(NodeLifecycle lifecycle) {
    this.lifecycle = lifecycle;
    this.machine = lifecycle.machine;
  }

  /** A heartbeat came from the node's registered agent, whose first one it may be. */
  void heard(Node node, boolean newAgent, boolean newBoot) {
    if (!node.responding) {
      node.responding = true;
      lifecycle.note(node, "responding again");
    }
    if (newAgent || node.phase != NodePhase.UP) {
      node.changed();
    }
    followStore(node);
    boolean expectedBoot = newBoot && node.bootExpected;
    if (expectedBoot && node.phase != NodePhase.POWERING_DOWN) {
      lifecycle.changes().booted(node);
    }
    switch (node.phase) {
      case UNKNOWN, POWERING_UP -> {
        if (newAgent || !node.session.awaitsProof) {
          lifecycle.start(node, newAgent ? "registered" : "heard again");
        }
      }
      case UP, POWERED_DOWN -> {
        if (node.phase == NodePhase.UP ? newAgent : newBoot) {
          lifecycle.start(node, "registered");
        } else if (node.phase == NodePhase.UP && !node.session.condition.ready()) {
          lifecycle.start(node, "it takes no work until it has checked itself");
        }
      }
      case CHANGING, REBOOTING -> lifecycle.changes().heard(node);
      case POWERING_DOWN -> lifecycle.power().heard(node);
      case DOWN -> heardWhileDown(node, newAgent, newBoot, expectedBoot);
      case STARTING, RETIRED -> {}
    }
    if (node.phase == NodePhase.STARTING) {
      comeUpIfReady(node);
    }
    lifecycle.watch(node);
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
      lifecycle.down(node, new Outage(Outage.Cause.REBOOTED, what));
    } else {
      lifecycle.note(node, rebooted ? what : "its agent restarted");
    }
    if (node.phase == NodePhase.UP) {
      // Before its shares go, so that it is not taken for idle.
      lifecycle.start(node, "registered");
    }
    lost.forEach(lifecycle.table::free);
    lost.forEach(share -> share.vacate(node.name() + " " + what));
    // No process survives a boot, so a hold that only waited for some to go has served.
    if (rebooted
        && machine.config().unkillableStepAction() == UnkillableStepAction.DRAIN_UNTIL_GONE) {
      lifecycle.liftAll(node, NodeHold.Cause.UNKILLABLE_STEP::equals);
    } else if (!rebooted) {
      takeOverUnwatchedHolds(node);
    }
    if (node.change != null) {
      node.change = node.change.withdrawn(false); // The old agent may have left it half done.
    }
    lifecycle.retirements().removeIfDue(node);
  }

  void agentLeaving(Node node, Notice.Leaving notice) {
    boolean isOldNews = notice.instance() != node.session.instance;
    node.session.leaving |= !isOldNews;
    // A machine that is going down as it was told stops its agent on the way.
    boolean expected = node.phase == NodePhase.CHANGING && node.bootExpected;
    if (!notice.killsJobs()) {
      if (!isOldNews && node.phase == NodePhase.UP) {
        lifecycle.start(node, "its agent is restarting");
      }
    } else if (isOldNews) {
      List.copyOf(node.shares.values()).stream()
          .filter(share -> !share.waiting)
          .forEach(
              share -> share.vacate(node.name() + " lost its jobs when its agent was stopped"));
    } else if (node.owesHeartbeats() && !expected) {
      lifecycle.down(node, new Outage(Outage.Cause.STOPPED, "its agent was stopped"));
    }
  }

  /** The new agent knows nothing of the unkillable processes, and will not say when they go. */
  private void takeOverUnwatchedHolds(Node node) {
    for (Holds.Hold hold : List.copyOf(node.holds.all())) {
      if (hold.cause() == NodeHold.Cause.UNKILLABLE_STEP
          && !hold.author().endsWith(Holds.UNWATCHED)) {
        lifecycle.hold(
            node,
            new Holds.Owner(hold.cause(), hold.author() + Holds.UNWATCHED),
            hold.reason(),
            false);
        lifecycle.lift(node, new Holds.Owner(hold.cause(), hold.author()));
      }
    }
  }

  /** An agent whose store fails starts nothing, so its jobs cannot wait for it for ever. */
  private void followStore(Node node) {
    if (node.session.storeFailure.isEmpty()) {
      lifecycle.lift(node, STORE);
      return;
    }
    lifecycle.hold(node, STORE, Outage.ofStore(node).reason(), false);
    if ((node.phase == NodePhase.UP || node.phase == NodePhase.STARTING)
        && machine.now() - node.holds.placedAt(STORE) >= machine.config().nodeTimeout().toNanos()) {
      lifecycle.down(node, Outage.ofStore(node));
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
      lifecycle.start(node, newAgent ? "registered" : "heard again");
    } else if (node.reboot != null) {
      lifecycle.changes().issueReboot(node, node.reboot);
    }
  }

  private void comeUpIfReady(Node node) {
    Session session = node.session;
    if (!session.condition.ready() || session.lastPulseSeen == 0) {
      return; // An agent drops orders until it has had its first pulse, and beats when it has.
    }
    if (session.lastPulseSeen < session.lastPulseWithChange) {
      lifecycle.probes.insist(node); // A pulse that is still on its way could yet begin a change.
    } else {
      node.bootExpected = false;
      node.features.reported(session.condition.features());
      lifecycle.enter(node, NodePhase.UP, "ready");
      lifecycle.advance(node);
    }
  }
}
