package dev.muster.core.controller.node;

import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.core.shared.protocol.Suspect;
import java.time.Duration;
import java.util.Optional;

/**
 * Keeps one job from draining a cluster. A prolog or a launch that fails on node after node may be
 * the job's doing. So one job has at most one node drained until it is resumed. Further nodes are
 * only paused, which sends the job elsewhere, and none once half of the cluster is out on its
 * account. A node that is broken fails the next job too, and is drained for that one.
 */
final class SuspectHolds {
  static final Duration PAUSE = Duration.ofMinutes(1);

  private final NodeLifecycle lifecycle;

  SuspectHolds(NodeLifecycle lifecycle) {
    this.lifecycle = lifecycle;
  }

  static boolean isPause(NodeHold hold) {
    return suspectOf(hold).filter(Suspect::pauses).isPresent();
  }

  void place(Node node, NodeHold.Cause cause, Suspect suspect, String reason) {
    int othersOut = 0;
    boolean hasDrained = false;
    for (Node other : lifecycle.table.all()) {
      if (other != node && !other.holds.isEmpty()) {
        boolean drained = isHeld(other, suspect.pausing(false));
        hasDrained |= drained;
        othersOut += drained || isHeld(other, suspect.pausing(true)) ? 1 : 0;
      }
    }
    boolean pauses = suspect.pauses() || hasDrained;
    if (pauses && 2 * othersOut >= lifecycle.table.all().size()) {
      lifecycle.note(node, "stays in service, since the job fails on other nodes too: " + reason);
      return;
    }
    Holds.Owner owner = new Holds.Owner(cause, suspect.pausing(pauses).author());
    boolean isNew = !node.holds.has(owner);
    lifecycle.hold(node, owner, reason, false);
    if (pauses && isNew) {
      liftWhenDue(node, owner);
    }
  }

  /** Sets the timers of a stored node's pauses. */
  void carryOn(Node node) {
    node.holds.all().stream()
        .filter(SuspectHolds::isPause)
        .forEach(hold -> liftWhenDue(node, new Holds.Owner(hold.cause(), hold.author())));
  }

  private void liftWhenDue(Node node, Holds.Owner owner) {
    long placedAt = node.holds.placedAt(owner);
    Runnable lift =
        () -> {
          // The node may have been resumed meanwhile, and paused anew.
          if (node.phase != NodePhase.RETIRED
              && node.holds.has(owner)
              && node.holds.placedAt(owner) == placedAt) {
            lifecycle.lift(node, owner);
          }
        };
    long left = Math.max(0, placedAt + PAUSE.toNanos() - lifecycle.machine.now());
    var unused = lifecycle.machine.loop().after(left, lift);
  }

  private static boolean isHeld(Node node, Suspect suspect) {
    return node.holds.all().stream().anyMatch(hold -> suspectOf(hold).equals(Optional.of(suspect)));
  }

  private static Optional<Suspect> suspectOf(NodeHold hold) {
    return Suspect.of(hold.cause(), hold.author());
  }
}
