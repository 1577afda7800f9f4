package dev.muster.core.controller.node;

import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.core.shared.loop.Deadline;
import dev.muster.core.shared.loop.Machine;
import java.time.Duration;
import java.util.List;

/** Takes nodes out of the cluster: when they are empty, or by a deadline. */
public final class Retirements {
  private static final Holds.Owner OWNER = new Holds.Owner(NodeHold.Cause.RETIRING, "retire");

  private final NodeLifecycle lifecycle;

  Retirements(NodeLifecycle lifecycle) {
    this.lifecycle = lifecycle;
  }

  public void retire(Node node, Duration grace, Runnable whenRemoved) {
    Machine machine = lifecycle.machine;
    Retirement retirement =
        node.retirement != null ? node.retirement : new Retirement(machine.now());
    node.retirement = retirement;
    retirement.whenRemoved.add(whenRemoved);
    lifecycle.hold(node, OWNER, "retiring", false);
    long deadline = machine.now() + grace.toNanos();
    if (deadline < retirement.deadline) {
      retirement.deadline = deadline;
      retirement.timer.cancel();
      retirement.timer = machine.loop().after(grace, () -> evictAll(node, retirement));
    }
    removeIfDue(node);
  }

  void carryOn(Node node) {
    Retirement retirement = node.retirement;
    if (retirement != null) {
      retirement.timer =
          Deadline.at(
              lifecycle.machine.loop(), retirement.deadline, () -> evictAll(node, retirement));
    }
  }

  /** Returns whether the node is gone. */
  boolean removeIfDue(Node node) {
    Retirement retirement = node.retirement;
    if (retirement == null || node.phase == NodePhase.RETIRED) {
      return retirement != null;
    }
    boolean waitsForLeftovers =
        node.phase == NodePhase.UP && !retirement.overdue && !node.shares.isEmpty();
    // A call to suspend it could switch off the next node of this name.
    boolean beingSwitchedOff = node.off && node.phase == NodePhase.POWERING_DOWN;
    if (waitsForLeftovers || beingSwitchedOff || node.hasJobs()) {
      return false;
    }
    retirement.timer.cancel();
    if (node.off && lifecycle.machine.now() < node.suspendEnds) { // It was set DOWN meanwhile.
      retirement.overdue = true;
      retirement.timer =
          Deadline.at(lifecycle.machine.loop(), node.suspendEnds, () -> evictAll(node, retirement));
      return false;
    }
    node.session.stopProbing();
    lifecycle.enter(node, NodePhase.RETIRED, "retired");
    lifecycle.table.remove(node);
    retirement.whenRemoved.forEach(Runnable::run);
    return true;
  }

  private void evictAll(Node node, Retirement retirement) {
    retirement.overdue = true;
    for (Share share : List.copyOf(node.shares.values())) {
      if (share.tenant != null) {
        share.tenant.evict(node.name() + " was retired");
      }
    }
    removeIfDue(node);
  }
}
