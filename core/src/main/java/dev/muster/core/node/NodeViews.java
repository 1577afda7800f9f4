package dev.muster.core.node;

import static java.util.Objects.requireNonNull;

import dev.muster.api.Explanation;
import dev.muster.api.JobId;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeHold;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeQuery;
import dev.muster.api.NodeSpec;
import dev.muster.api.NodeState;
import dev.muster.api.Page;
import dev.muster.api.Wait;
import dev.muster.core.event.ExplanationView;
import dev.muster.core.event.PageView;
import dev.muster.core.event.WaitView;
import dev.muster.core.loop.Machine;
import dev.muster.core.protocol.NodeWait;
import dev.muster.core.protocol.StepNumber;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Snapshots and explanations of nodes, and of what jobs wait for on them. */
public final class NodeViews {
  private final Machine machine;
  private final NodeTable table;
  private final Liveness liveness;

  public NodeViews(Machine machine, NodeTable table, NodeLifecycle lifecycle) {
    this.machine = machine;
    this.table = table;
    this.liveness = lifecycle.liveness;
  }

  private record Snapshot(
      String name,
      NodeSpec spec,
      NodeState state,
      NodePhase phase,
      Set<NodeFlag> flags,
      Optional<String> reason,
      List<NodeHold> holds,
      int allocatedCpus,
      long allocatedMemoryMb,
      List<JobId> jobs,
      Optional<String> bootId,
      long configVersion)
      implements NodeInfo {
    @Override
    public String toString() {
      StringBuilder text = new StringBuilder(name).append(' ').append(state);
      flags.forEach(flag -> text.append('+').append(flag));
      return text + reason.map(why -> ": " + why).orElse("");
    }
  }

  public NodeInfo info(Node node) {
    return new Snapshot(
        node.name(),
        node.spec,
        node.state(),
        node.phase,
        flags(node),
        reason(node),
        List.copyOf(node.holds.all()),
        node.allocatedCpus,
        node.allocatedMemoryMb,
        node.shares.values().stream().map(share -> share.job).distinct().toList(),
        Optional.ofNullable(node.session.bootId),
        node.session.configVersion);
  }

  public Page<NodeInfo> page(NodeQuery query) {
    return PageView.of(
        table.byArrival(),
        query.after(),
        query.limit(),
        node -> node.spec.attributes().entrySet().containsAll(query.attributes().entrySet()),
        this::info);
  }

  public Explanation explain(Node node) {
    List<Wait> waits = ownWaits(node);
    reported(node)
        .filter(wait -> isAwaited(node, wait))
        .forEach(wait -> waits.add(view(node, wait)));
    String headline = info(node).toString().replaceFirst(" ", " is ");
    return new ExplanationView(
        headline, node.state().name(), waits, node.history.events(), node.history.evidence());
  }

  /** What a node waits for, apart from the work of jobs that are still waiting for it. */
  public List<Wait> ownWaits(Node node) {
    List<Wait> waits = new ArrayList<>();
    if (node.outage != null) {
      boolean automatic = node.outage.endsWhenHeard(machine.config().returnToService(), true);
      waits.add(
          wait(node, Wait.Kind.HELD, node.phaseSince)
              .detail(node.outage.reason())
              .open(
                  automatic
                      ? "it returns when its agent is heard"
                      : "it stays down until it is resumed"));
    } else if (node.phase == NodePhase.UNKNOWN || !node.responding || node.session.awaitsProof) {
      waits.add(
          silence(node, "a heartbeat", node.lastHeard, Long.MAX_VALUE, UnaryOperator.identity()));
    }
    for (Holds.Hold hold : node.holds.all()) {
      if (hold.cause() != NodeHold.Cause.RETIRING) {
        waits.add(
            wait(node, Wait.Kind.HELD, hold.placedAt())
                .detail(hold.toString())
                .open("it stays drained until that hold is lifted"));
      }
    }
    Retirement retirement = node.retirement;
    // After the grace, what is left to wait for is its jobs' cleanup, with deadlines of its own.
    if (retirement != null && !retirement.overdue) {
      waits.add(
          wait(node, Wait.Kind.RETIRING, retirement.since)
              .until(retirement.deadline, "its remaining jobs will be ended"));
    }
    reported(node)
        .filter(wait -> !isAwaited(node, wait))
        .forEach(wait -> waits.add(view(node, wait)));
    return waits;
  }

  /** What the node says that this share's attempt is waiting for there. */
  public List<Wait> reportedWaits(Share share) {
    return reported(share.node)
        .filter(wait -> wait.attempt() == share.attempt)
        .map(wait -> view(share.node, wait))
        .toList();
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
    boolean unconfirmed = order != null && order.awaits(share.node);
    return unconfirmed
        ? silence(share.node, what, requireNonNull(order).since(), order.deadline(), subject)
        : silence(share.node, what, Math.max(since, share.node.lastHeard), Long.MAX_VALUE, subject);
  }

  private Wait silence(
      Node node, String what, long since, long limit, UnaryOperator<WaitView.Builder> subject) {
    long deadline = Math.max(machine.now(), Math.min(limit, liveness.deadline(node)));
    return subject
        .apply(wait(node, Wait.Kind.NODE_ANSWER, since).detail(what))
        .until(deadline, node.name() + " will be set DOWN, unless it is heard");
  }

  /** A reported wait whose deadline has passed is old news: the node has acted, or is silent. */
  private Stream<NodeWait> reported(Node node) {
    long elapsed = machine.now() - node.session.waitsHeardAt;
    return node.session.waits.stream()
        .filter(wait -> wait.remaining() == NodeWait.NO_DEADLINE || wait.remaining() >= elapsed)
        .filter(
            wait ->
                wait.attempt() == 0
                    || node.shares.containsKey(wait.attempt())
                    || node.session.strays.contains(wait.attempt()));
  }

  private static boolean isAwaited(Node node, NodeWait wait) {
    Share share = node.shares.get(wait.attempt());
    return share != null && share.isAwaited();
  }

  private Wait view(Node node, NodeWait reported) {
    long heardAt = node.session.waitsHeardAt;
    WaitView.Builder wait =
        wait(node, reported.kind(), heardAt - reported.age()).detail(reported.detail());
    Share share = node.shares.get(reported.attempt());
    if (share != null && reported.step() == StepNumber.NONE) {
      wait.job(share.job);
    } else if (share != null) {
      wait.step(StepNumber.toId(share.job, reported.step()));
    }
    return reported.remaining() == NodeWait.NO_DEADLINE
        ? wait.open(reported.outcome())
        : wait.until(heardAt + reported.remaining(), reported.outcome());
  }

  private WaitView.Builder wait(Node node, Wait.Kind kind, long since) {
    return WaitView.of(machine.loop(), kind, since).node(node.name());
  }

  private static Set<NodeFlag> flags(Node node) {
    Set<NodeFlag> flags = EnumSet.noneOf(NodeFlag.class);
    node.holds.all().forEach(hold -> flags.add(hold.fail() ? NodeFlag.FAIL : NodeFlag.DRAIN));
    if (!node.session.strays.isEmpty()
        || node.shares.values().stream().anyMatch(share -> share.ending != null)) {
      flags.add(NodeFlag.COMPLETING);
    }
    if (!node.responding) {
      flags.add(NodeFlag.NOT_RESPONDING);
    }
    return Collections.unmodifiableSet(flags);
  }

  private static Optional<String> reason(Node node) {
    return Stream.concat(
            Stream.ofNullable(node.outage).map(Outage::reason),
            node.holds.all().stream().map(NodeHold::reason))
        .reduce((first, second) -> first + "; " + second);
  }
}
