package dev.muster.core.controller.node;

import static java.util.Objects.requireNonNull;

import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.Wait;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.NodeWait;
import dev.muster.core.shared.protocol.StepNumber;
import dev.muster.core.shared.state.State;
import dev.muster.core.shared.view.WaitView;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Says what a node is waiting for, and what jobs are waiting for on it. */
public final class NodeWaits {
  private final Machine machine;
  private final Liveness liveness;

  NodeWaits(NodeLifecycle lifecycle) {
    this.machine = lifecycle.machine;
    this.liveness = lifecycle.liveness;
  }

  /** What a node waits for, apart from what its jobs list as their own waits. */
  public List<Wait> own(Node node, UnaryOperator<NodeHold> shown) {
    return own(node, node.waitingShares().isEmpty(), shown);
  }

  private List<Wait> own(Node node, boolean withPhase, UnaryOperator<NodeHold> shown) {
    List<Wait> waits = withPhase ? phaseWaits(node, UnaryOperator.identity()) : new ArrayList<>();
    addHolds(node, shown, waits);
    addRequests(node, waits);
    addClaims(node, waits);
    for (NodeWait wait : reported(node)) {
      if (wait.attempt() != 0 && !isAwaited(node, wait)) {
        waits.add(view(node, wait));
      }
    }
    return waits;
  }

  public List<Wait> all(Node node, UnaryOperator<NodeHold> shown) {
    List<Wait> waits = own(node, true, shown);
    for (NodeWait wait : reported(node)) {
      if (isAwaited(node, wait)) {
        waits.add(view(node, wait));
      }
    }
    return waits;
  }

  /** What the node is doing to come up for this share's job. */
  public List<Wait> comingUpFor(Share share) {
    return phaseWaits(share.node, wait -> wait.job(share.job));
  }

  /** What the node says that this share's attempt is waiting for there. */
  public List<Wait> reportedWaits(Share share) {
    if (share.node.session.waits.isEmpty() && share.resultHeldSince == Long.MAX_VALUE) {
      return List.of(); // A job may have 100,000 nodes, and most have nothing to say.
    }
    Stream<Wait> reported =
        reported(share.node).stream()
            .filter(wait -> wait.attempt() == share.attempt)
            .map(wait -> view(share.node, wait));
    if (share.resultHeldSince == Long.MAX_VALUE) {
      return reported.toList();
    }
    long deadline = share.resultHeldSince + machine.config().outputRetention().toNanos();
    Wait result =
        wait(share.node, Wait.Kind.RESULT, share.resultHeldSince)
            .job(share.job)
            .detail("its memory or store has no room")
            .until(deadline, "the result will be given up, and the job requeued");
    return Stream.concat(reported, Stream.of(result)).toList();
  }

  /** Whether the node has missed a heartbeat. */
  public boolean isSilent(Share share) {
    return !share.node.responding;
  }

  /** The wait for a node that owes {@code what}, perhaps in answer to an order. */
  public Wait answerOwed(
      Share share,
      String what,
      long since,
      Orders.@Nullable Dispatch order,
      UnaryOperator<WaitView.Builder> subject) {
    if (share.node.session.absence() != 0) {
      String restart = "its next agent, since its host has closed and left processes running";
      return silence(share.node, restart, share.node.lastHeard, Long.MAX_VALUE, subject);
    }
    return order != null && order.awaits(share.node)
        ? silence(share.node, what, order.since(), order.deadline(), subject)
        : silence(share.node, what, Math.max(since, share.node.lastHeard), Long.MAX_VALUE, subject);
  }

  /** The wait for a node to say whether a job that is recalled has started. */
  public Wait answerOwed(Staging staging, long since) {
    String what = "whether the job that was staged there has started";
    Staging.LastCall call = staging.lastCall();
    if (call != null) {
      return wait(staging.node(), Wait.Kind.NODE_ANSWER, since)
          .detail(what)
          .job(staging.plan().job())
          .until(call.until(), "the job will count as one that may have started");
    }
    Orders.Dispatch order = staging.recallOrder();
    long limit = order == null || order.isSettled() ? Long.MAX_VALUE : order.deadline();
    return silence(staging.node(), what, since, limit, wait -> wait.job(staging.plan().job()));
  }

  private List<Wait> phaseWaits(Node node, UnaryOperator<WaitView.Builder> subject) {
    List<Wait> waits = new ArrayList<>();
    long deadline = phaseDeadline(node);
    if (deadline != State.NO_DEADLINE) {
      long due = Math.max(machine.now(), deadline);
      waits.add(
          transition(node, due, kind -> subject.apply(wait(node, kind, node.state().since()))));
      return waits;
    }
    for (NodeWait wait : reported(node)) {
      if (wait.attempt() == 0) {
        waits.add(view(node, wait, subject));
      }
    }
    boolean unexplained = node.phase() != NodePhase.UP && waits.isEmpty();
    if (node.state().owesHeartbeats()
        && (unexplained || !node.responding || node.session.awaitsProof)) {
      String what =
          switch (node.phase()) {
            case STARTING -> node.session.leaving ? "its next agent" : "the end of its own checks";
            case CHANGING, POWERING_DOWN -> "news of the change that it was told to make";
            default -> "a heartbeat";
          };
      waits.add(silence(node, what, node.lastHeard, Long.MAX_VALUE, subject));
    }
    return waits;
  }

  /** The deadline of a phase in which the node's agent owes no heartbeats. */
  private static long phaseDeadline(Node node) {
    return switch (node.phase()) {
      case REBOOTING -> node.reboot.timerDeadline();
      case POWERING_UP -> node.timerDeadline();
      case POWERING_DOWN -> node.powerCall != null ? node.powerCall.deadline : node.timerDeadline();
      default -> State.NO_DEADLINE;
    };
  }

  private static Wait transition(
      Node node, long deadline, Function<Wait.Kind, WaitView.Builder> of) {
    String setDown =
        node.name() + " will be set DOWN" + (node.hasJobs() ? " and its jobs requeued" : "");
    String off = "it will count as off, or be drained if the call to suspend it has failed";
    return switch (node.phase()) {
      case REBOOTING ->
          of.apply(Wait.Kind.REBOOT).detail(rebootPurpose(node)).until(deadline, setDown);
      case POWERING_UP -> of.apply(Wait.Kind.POWER_UP).until(deadline, setDown);
      default -> of.apply(Wait.Kind.POWER_DOWN).until(deadline, off);
    };
  }

  private static String rebootPurpose(Node node) {
    RebootStatus reboot = node.reboot.state();
    return reboot.isUnderWay()
        ? requireNonNull(reboot.request()).reason()
        : "to take on " + String.join(",", requireNonNull(reboot.current()).features());
  }

  private void addClaims(Node node, List<Wait> waits) {
    for (Claims.Claim claim : node.claims.all()) {
      if (!claim.granted) {
        waits.add(
            wait(node, Wait.Kind.NODE_ANSWER, claim.since)
                .detail("from its registered agent, since a new agent claims its name")
                .until(node.claims.deadline(claim), "the new agent will take over"));
      }
    }
  }

  private void addHolds(Node node, UnaryOperator<NodeHold> shown, List<Wait> waits) {
    Outage outage = node.state().outage();
    if (outage != null) {
      boolean automatic =
          outage.endsWhenHeard(
              machine.config().returnToService(), true, node.reboot.state().expectsBoot());
      String end =
          automatic
              ? "it returns to service by itself once it is back"
              : "it stays down until it is resumed";
      waits.add(wait(node, Wait.Kind.HELD, node.state().since()).detail(outage.reason()).open(end));
    }
    for (Holds.Hold hold : node.holds.all()) {
      if (!hold.belongsToRequest()) {
        var held = wait(node, Wait.Kind.HELD, hold.placedAt()).detail(shown.apply(hold).toString());
        waits.add(
            hold.isPause()
                ? held.until(hold.placedAt() + Holds.PAUSE.toNanos(), "the hold will be lifted")
                : held.open("it stays drained until " + node.holds.whatLifts(hold)));
      }
    }
  }

  private void addRequests(Node node, List<Wait> waits) {
    // After the grace, what is left to wait for is its jobs' cleanup, with deadlines of its own.
    if (node.retirement != null && !node.retirement.isOverdue()) {
      waits.add(
          wait(node, Wait.Kind.RETIRING, node.retirement.grace().since())
              .until(node.retirement.grace().deadline(), "its remaining jobs will be ended"));
    }
    RebootRequest reboot = node.reboot.state().pending();
    if (reboot != null) {
      waits.add(
          wait(node, Wait.Kind.IDLE_NODE, reboot.since())
              .detail(reboot.reason())
              .open("it reboots when it has no jobs and its agent is heard"));
    }
    if (node.powerTarget().direction() == PowerTarget.Direction.DOWN) {
      waits.add(
          wait(node, Wait.Kind.IDLE_NODE, node.powerTarget().since())
              .detail("asked to power down")
              .open("it is switched off when it is up and has no jobs"));
    }
  }

  private Wait silence(
      Node node, String what, long since, long limit, UnaryOperator<WaitView.Builder> subject) {
    long deadline = Math.max(machine.now(), Math.min(limit, liveness.deadline(node)));
    return subject
        .apply(wait(node, Wait.Kind.NODE_ANSWER, since).detail(what))
        .until(deadline, node.name() + " will be set DOWN, unless it is heard");
  }

  /** A reported wait whose deadline has passed is old news: the node has acted, or is silent. */
  private List<NodeWait> reported(Node node) {
    if (node.session.waits.isEmpty()) {
      return List.of(); // Statistics ask this of every node.
    }
    long elapsed = machine.now() - node.session.waitsHeardAt;
    return node.session.waits.stream()
        .filter(wait -> wait.remaining() == NodeWait.NO_DEADLINE || wait.remaining() >= elapsed)
        .filter(wait -> wait.attempt() == 0 || node.hasAttempt(wait.attempt()))
        .toList();
  }

  private static boolean isAwaited(Node node, NodeWait wait) {
    Share share = node.shares.of(wait.attempt());
    return share != null && share.isAwaited();
  }

  private Wait view(Node node, NodeWait reported) {
    Share share = node.shares.of(reported.attempt());
    if (share == null) {
      return view(node, reported, UnaryOperator.identity());
    }
    return reported.step() == StepNumber.NONE
        ? view(node, reported, wait -> wait.job(share.job))
        : view(node, reported, wait -> wait.step(StepNumber.toId(share.job, reported.step())));
  }

  private Wait view(Node node, NodeWait reported, UnaryOperator<WaitView.Builder> subject) {
    long heardAt = node.session.waitsHeardAt;
    WaitView.Builder wait =
        subject.apply(
            wait(node, reported.kind(), heardAt - reported.age()).detail(reported.detail()));
    return reported.remaining() == NodeWait.NO_DEADLINE
        ? wait.open(reported.outcome())
        : wait.until(heardAt + reported.remaining(), reported.outcome());
  }

  private WaitView.Builder wait(Node node, Wait.Kind kind, long since) {
    return WaitView.of(machine.loop(), kind, since).node(node.name());
  }
}
