package dev.muster.core.controller.node;

import static java.util.Objects.requireNonNull;

import dev.muster.api.ClusterConfig;
import dev.muster.api.HostList;
import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.api.SchedulerException;
import dev.muster.api.spi.Power;
import dev.muster.core.shared.loop.Deadline;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Silence;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.protocol.Condition;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Switches nodes off and on. What is wished for a node is kept apart from its phase, so a request
 * that comes in the middle of a transition is carried out after it.
 */
public final class PowerSaving {
  private static final Holds.Owner OWNER = new Holds.Owner(NodeHold.Cause.SUSPEND_FAILED, "power");

  private final NodeLifecycle lifecycle;
  private final Machine machine;
  private final @Nullable PowerCalls calls;
  private HostList excludedList = HostList.empty();
  private Set<String> excluded = Set.of();

  PowerSaving(NodeLifecycle lifecycle, @Nullable Power plugin, long epoch) {
    this.lifecycle = lifecycle;
    this.machine = lifecycle.machine;
    this.calls = plugin == null ? null : new PowerCalls(machine, plugin, epoch);
  }

  /** Whether the cluster's settings, or a partition's, would have idle nodes switched off. */
  public static boolean isWantedBy(ClusterConfig config) {
    return !config.suspendTime().isZero()
        || config.scheduling().partitions().stream()
            .flatMap(partition -> partition.suspendTime().stream())
            .anyMatch(time -> !time.isZero());
  }

  /** Whether a node starts switched off, or has a time of its own after which it would be. */
  public static boolean isWantedBy(NodeSpec node) {
    return node.startsPoweredDown()
        || node.suspendTime().filter(time -> !time.isZero()).isPresent();
  }

  public boolean hasPlugin() {
    return calls != null;
  }

  public void requirePlugin(String refusal) {
    if (calls == null) {
      throw new SchedulerException(
          SchedulerException.Code.INVALID, refusal + ": the controller has no power plugin");
    }
  }

  public void request(Node node, boolean up) {
    requirePlugin(node.name() + " cannot be switched " + (up ? "on" : "off"));
    boolean goingOff =
        node.phase == NodePhase.POWERING_DOWN
            || node.phase == NodePhase.POWERED_DOWN
            || (node.off && node.phase == NodePhase.DOWN);
    Node.PowerWish wish =
        up != goingOff ? Node.PowerWish.NONE : up ? Node.PowerWish.UP : Node.PowerWish.DOWN;
    if (wish != node.powerWish) {
      node.powerWish = wish;
      node.powerWishSince = machine.now();
      lifecycle.note(node, "asked to power " + (up ? "up" : "down"));
      lifecycle.table.refresh(node);
      lifecycle.advance(node);
    }
  }

  void advance(Node node) {
    if (calls == null) {
      return;
    }
    if (node.phase == NodePhase.POWERED_DOWN
        && (node.powerWish == Node.PowerWish.UP || node.hasJobs())) {
      resume(node, calls);
    } else if (node.phase == NodePhase.UP && node.powerWish == Node.PowerWish.UP) {
      node.powerWish = Node.PowerWish.NONE;
      advance(node);
    } else if (node.phase == NodePhase.UP
        && node.shares.isEmpty()
        && node.powerWish == Node.PowerWish.DOWN) {
      quiesce(node, "told to power down on request");
    } else if (node.phaseTimer == Timer.NONE && mayIdleOut(node)) {
      Duration idle = suspendTime(node.spec);
      node.phaseTimer = machine.loop().after(idle, () -> idledOut(node, idle));
    }
  }

  /** Whether the earlier controller's call got through is not known, so it is made again. */
  void carryOn(Node node) {
    if (node.off && calls == null) {
      throw new IllegalArgumentException(
          node.name() + " was switched off, and the controller has no power plugin");
    } else if (node.phase == NodePhase.POWERING_UP) {
      switchOn(node, requireNonNull(calls));
    } else if (node.phase == NodePhase.POWERING_DOWN && node.off) {
      suspend(node, true);
    } else {
      advance(node);
    }
  }

  void reconfigured(Node node) {
    if (node.phase == NodePhase.UP) {
      node.cancelPhaseTimer();
      advance(node);
    }
  }

  /** A heartbeat came while the node is POWERING_DOWN. */
  void heard(Node node) {
    Condition condition = node.session.condition;
    if (!node.off && condition.change() == requireNonNull(node.change).id()) {
      if (condition.stage() == Change.Stage.GOING_DOWN) {
        suspend(node, false);
      } else if (condition.stage() == Change.Stage.ENDED) {
        lifecycle.start(node, "it could not shut its other work out");
      }
    }
  }

  /** A node that went DOWN while it was off, or half on, is made to be off before it is used. */
  void suspendAgain(Node node) {
    node.change = node.change != null ? node.change : powerOff();
    node.powerWish = node.powerWish == Node.PowerWish.DOWN ? Node.PowerWish.NONE : node.powerWish;
    lifecycle.enter(node, NodePhase.POWERING_DOWN, "resumed, and switched off to begin afresh");
    suspend(node, false);
  }

  private void idledOut(Node node, Duration idle) {
    node.cancelPhaseTimer();
    if (mayIdleOut(node)) {
      quiesce(node, "told to power down after being idle for " + Text.duration(idle));
    }
  }

  /** A drained node stays on, since somebody may be looking at it. */
  private boolean mayIdleOut(Node node) {
    ClusterConfig config = machine.config();
    if (!excludedList.equals(config.suspendExcludedNodes())) {
      excludedList = config.suspendExcludedNodes();
      excluded = Set.copyOf(excludedList);
    }
    return node.phase == NodePhase.UP
        && node.shares.isEmpty()
        && node.holds.isEmpty()
        && !excluded.contains(node.name())
        && !suspendTime(node.spec).isZero();
  }

  /** The node's own, else the longest of its partitions', else the cluster's. Zero is never. */
  private Duration suspendTime(NodeSpec node) {
    return node.suspendTime()
        .or(
            () ->
                machine.config().scheduling().partitions().stream()
                    .filter(
                        partition ->
                            partition.suspendTime().isPresent() && partition.includes(node))
                    .flatMap(partition -> partition.suspendTime().stream())
                    .max(
                        Comparator.comparing(Duration::isZero)
                            .thenComparing(Comparator.naturalOrder())))
        .orElse(machine.config().suspendTime());
  }

  private void quiesce(Node node, String cause) {
    node.change = powerOff();
    node.powerWish = Node.PowerWish.NONE;
    lifecycle.enter(node, NodePhase.POWERING_DOWN, cause);
    lifecycle.probes.insist(node);
  }

  private Change powerOff() {
    return new Change(lifecycle.probes.nextToken(), Change.Kind.POWER_OFF, List.of());
  }

  /**
   * The call has the same deadline, so a node is not taken for off while the call may still fail.
   */
  private void suspend(Node node, boolean isRepeat) {
    node.off = true;
    node.bootExpected = true;
    node.session.stopProbing();
    lifecycle.watch(node);
    Duration timeout = machine.config().suspendTimeout();
    Runnable countFromNow = () -> node.suspendEnds = machine.now() + timeout.toNanos();
    countFromNow.run();
    PowerCalls.Pending call =
        requireNonNull(calls)
            .suspend(
                node,
                countFromNow,
                failure -> {
                  if (!failure.isEmpty()) {
                    lifecycle.hold(node, OWNER, failure, false);
                  }
                  // An earlier controller's call may have worked, whatever came of this one.
                  if (failure.isEmpty() || isRepeat) {
                    node.phaseTimer =
                        Deadline.at(machine.loop(), node.suspendEnds, () -> poweredDown(node));
                  } else {
                    lifecycle.start(node, "it was not switched off");
                    lifecycle.probes.insist(node);
                    lifecycle.retirements().removeIfDue(node);
                  }
                });
    node.phaseTimer = call;
  }

  private void poweredDown(Node node) {
    lifecycle.enter(node, NodePhase.POWERED_DOWN, "powered down");
    lifecycle.advance(node);
  }

  private void resume(Node node, PowerCalls power) {
    String cause =
        node.hasJobs()
            ? "powering up for job " + node.shares.values().iterator().next().job
            : "powering up on request";
    node.powerWish = node.powerWish == Node.PowerWish.UP ? Node.PowerWish.NONE : node.powerWish;
    node.change = null;
    node.bootExpected = true;
    lifecycle.enter(node, NodePhase.POWERING_UP, cause);
    switchOn(node, power);
  }

  private void switchOn(Node node, PowerCalls power) {
    // It may never have gone off, and then there is no new boot to wait for.
    lifecycle.demandProof(node);
    PowerCalls.Pending call = power.resume(node, failure -> notResumed(node, failure));
    awaitAgent(node, call, machine.config().resumeTimeout());
  }

  private void awaitAgent(Node node, PowerCalls.Pending call, Duration timeout) {
    Silence silence =
        node.session.awaitAgent(
            machine.loop(),
            timeout,
            () -> awaitAgent(node, call, timeout),
            () -> notResumed(node, "it did not power up within " + Text.duration(timeout)));
    node.phaseTimer = Deadline.with(silence, call);
  }

  private void notResumed(Node node, String failure) {
    if (!failure.isEmpty()) {
      lifecycle.down(node, new Outage(Outage.Cause.NOT_BOOTED, failure));
    }
  }
}
