package dev.muster.core.controller.node;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Sets;
import dev.muster.api.HostList;
import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.RebootSpec;
import dev.muster.api.SchedulerException;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.protocol.Condition;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** Feature changes and reboots: orders them, follows them, and checks what came of them. */
public final class Changes {
  private static final Holds.Owner ASAP = new Holds.Owner(NodeHold.Cause.REBOOTING, "reboot");
  private static final Holds.Owner NOT_BACK =
      new Holds.Owner(NodeHold.Cause.REBOOT_FAILED, "reboot");
  private static final Holds.Owner FEATURES =
      new Holds.Owner(NodeHold.Cause.FEATURES_FAILED, "features");

  private final NodeLifecycle lifecycle;

  Changes(NodeLifecycle lifecycle) {
    this.lifecycle = lifecycle;
  }

  public void requestReboot(List<Node> nodes, RebootSpec spec) {
    for (Node node : nodes) {
      refuseIf(node.off || node.phase == NodePhase.POWERING_DOWN, node, "is not powered up");
      refuseIf(isUnderWay(node), node, "is already rebooting");
      refuseIf(!node.canReboot(), node, "has no reboot hook");
    }
    String reason = Text.line(spec.reason());
    for (Node node : nodes) {
      node.reboot = new RebootRequest(spec, lifecycle.machine.now());
      lifecycle.note(node, "to be rebooted: " + reason);
      if (spec.isAsap()) {
        lifecycle.hold(node, ASAP, reason, false);
      } else {
        lifecycle.lift(node, ASAP);
      }
      lifecycle.advance(node);
      if (node.phase == NodePhase.DOWN) {
        lifecycle.probes.send(node);
      }
    }
  }

  public void cancelReboot(List<Node> nodes) {
    nodes.forEach(node -> refuseIf(isUnderWay(node), node, "is already rebooting"));
    if (nodes.stream().allMatch(node -> node.reboot == null)) {
      throw new SchedulerException(
          SchedulerException.Code.WRONG_STATE,
          "no reboot is requested of " + HostList.of(nodes.stream().map(Node::name).toList()));
    }
    for (Node node : nodes) {
      if (node.reboot != null) {
        lifecycle.note(node, "its reboot was cancelled");
        dropRequest(node);
        lifecycle.advance(node);
      }
    }
  }

  void issueReboot(Node node, RebootRequest request) {
    request.issued = true;
    if (node.isDownByAdministrator()) {
      request.outageAfter = node.outage;
    }
    order(
        node,
        new Change(lifecycle.probes.nextToken(), Change.Kind.REBOOT, List.of()),
        "told to reboot: " + Text.line(request.spec.reason()));
  }

  /**
   * The node is UP, and was planned for jobs: changes it, or lets them start, or sends them away.
   */
  void serveWaitingJobs(Node node) {
    List<Share> waiting = node.waitingShares();
    Set<String> wanted = new LinkedHashSet<>();
    waiting.forEach(share -> wanted.addAll(share.features));
    Set<String> missing = Sets.difference(wanted, node.features.active());
    if (!missing.isEmpty() && fault(node).isEmpty() && !node.features.changeTried) {
      node.features.changeTried = true;
      Change change = node.features.changeTo(lifecycle.probes.nextToken(), wanted);
      order(
          node,
          change,
          "told to take on "
              + String.join(",", change.features())
              + " for job "
              + waiting.get(0).job);
      return;
    }
    if (!missing.isEmpty() && fault(node).isEmpty()) {
      String has =
          node.features.active().isEmpty() ? "none" : String.join(",", node.features.active());
      lifecycle.hold(
          node,
          FEATURES,
          "after the change it lacks " + String.join(",", missing) + ", and has " + has,
          false);
    }
    Optional<String> fault = fault(node);
    node.features.dropPlan();
    for (Share share : waiting) {
      fault.ifPresentOrElse(
          reason -> share.vacate("on " + node.name() + ", " + reason), share::ready);
    }
  }

  /** Keeps a feature change that no job waits for from beginning. One that has begun goes on. */
  void withdrawIfUnwanted(Node node) {
    Change change = node.change;
    if (node.phase == NodePhase.CHANGING
        && change != null
        && !change.features().isEmpty()
        && !change.withdrawn()
        && node.waitingShares().isEmpty()) {
      node.change = change.withdrawn(true);
      node.features.changeTried = false; // A job that comes along later may have to ask again.
      lifecycle.note(node, "no job waits for its change any more");
      lifecycle.probes.insist(node);
    }
  }

  /** A heartbeat came while the node is CHANGING or REBOOTING, with no boot that was asked for. */
  void heard(Node node) {
    Condition condition = node.session.condition;
    Change change = requireNonNull(node.change);
    if (condition.change() != change.id()) {
      return; // A new agent takes the change from its first pulse, and carries on.
    }
    if (condition.stage() == Change.Stage.ENDED) {
      RebootRequest failed = change.kind() == Change.Kind.REBOOT ? node.reboot : null;
      lifecycle.start(node, change.kind().reboots() ? "it did not reboot" : "its change is over");
      if (failed != null) {
        dropRequest(node);
        goDownAgain(node, failed, false);
      }
    } else if (condition.stage() == Change.Stage.GOING_DOWN && node.phase == NodePhase.CHANGING) {
      node.session.stopProbing();
      lifecycle.enter(node, NodePhase.REBOOTING, "rebooting");
      awaitBoot(node);
    }
  }

  /** The node has the new boot id that it was asked for. */
  void booted(Node node) {
    node.bootExpected = false;
    RebootRequest request = node.reboot != null && node.reboot.issued ? node.reboot : null;
    boolean resumes = request != null && request.resumes;
    if (node.phase == NodePhase.CHANGING
        || node.phase == NodePhase.REBOOTING
        || (resumes && node.phase == NodePhase.DOWN)) {
      lifecycle.start(node, "back from its reboot");
    }
    if (request != null) {
      dropRequest(node);
      if (resumes) {
        lifecycle.liftAll(node, cause -> cause != NodeHold.Cause.RETIRING);
      } else {
        goDownAgain(node, request, true);
      }
    }
  }

  void resumed(Node node) {
    if (node.reboot != null) {
      node.reboot.outageAfter = null;
    }
  }

  private void goDownAgain(Node node, RebootRequest request, boolean rebooted) {
    if (rebooted && request.spec.nextState() == RebootSpec.NextState.DOWN) {
      lifecycle.setDown(node, Text.line(request.spec.reason()) + "; reboot complete");
    } else if (request.outageAfter != null && !node.isDownByAdministrator()) {
      lifecycle.down(node, request.outageAfter);
    }
  }

  private void order(Node node, Change change, String cause) {
    node.change = change;
    node.inFlight.ordered(change);
    node.bootExpected |= change.kind().reboots();
    lifecycle.enter(node, NodePhase.CHANGING, cause);
    lifecycle.probes.insist(node);
  }

  void carryOn(Node node) {
    if (node.phase == NodePhase.REBOOTING) {
      awaitBoot(node);
    }
  }

  private void awaitBoot(Node node) {
    Duration timeout = lifecycle.machine.config().resumeTimeout();
    node.phaseTimer =
        node.session.awaitAgent(
            lifecycle.machine.loop(),
            timeout,
            () -> awaitBoot(node),
            () -> timedOut(node, timeout));
  }

  private void timedOut(Node node, Duration timeout) {
    RebootRequest request =
        requireNonNull(node.change).kind() == Change.Kind.REBOOT ? node.reboot : null;
    String failure =
        "it did not come back with a new boot id within "
            + Text.duration(timeout)
            + " of its reboot";
    if (request != null
        && (request.outageAfter != null || request.spec.nextState() == RebootSpec.NextState.DOWN)) {
      // The administrator's outage outlasts later reboots, so it must not speak of this one.
      lifecycle.hold(node, NOT_BACK, failure, false);
      lifecycle.down(
          node,
          Objects.requireNonNullElse(
              request.outageAfter,
              new Outage(Outage.Cause.ADMINISTRATOR, Text.line(request.spec.reason()))));
    } else {
      lifecycle.down(node, new Outage(Outage.Cause.NOT_BOOTED, failure));
    }
    if (request != null && node.phase == NodePhase.DOWN) {
      dropRequest(node);
    }
  }

  private void dropRequest(Node node) {
    node.reboot = null;
    lifecycle.lift(node, ASAP);
  }

  static boolean isUnderWay(Node node) {
    return node.change != null && node.change.kind() == Change.Kind.REBOOT;
  }

  private static Optional<String> fault(Node node) {
    return node.holds.all().stream()
        .filter(hold -> !NodeLifecycle.DELIBERATE.contains(hold.cause()))
        .map(NodeHold::reason)
        .findFirst();
  }

  private static void refuseIf(boolean condition, Node node, String why) {
    if (condition) {
      throw new SchedulerException(SchedulerException.Code.WRONG_STATE, node.name() + " " + why);
    }
  }
}
