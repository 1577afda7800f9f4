package dev.muster.core.controller.node;

import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.protocol.Condition;
import org.jspecify.annotations.Nullable;

/**
 * Remembers, whatever the node's phase, that its reboot hook may have been called. The machine can
 * then go down at any moment, and an agent that restarts meanwhile has to be told so.
 */
final class RebootInFlight {
  @Nullable Change change;
  long until;

  void ordered(Change order) {
    change = order.kind().reboots() ? order : null;
  }

  /** Follows a heartbeat. An announced reboot is given up on at {@code deadline}. */
  void heard(Condition condition, boolean newBoot, long deadline) {
    if (change == null) {
      return;
    }
    boolean same = condition.change() == change.id();
    if ((newBoot && change.announced()) || (same && condition.stage() == Change.Stage.ENDED)) {
      change = null;
    } else if (same && condition.stage() == Change.Stage.GOING_DOWN && !change.announced()) {
      change = change.announce();
      until = deadline;
    }
  }

  /** What a pulse carries, given the change that the node's phase calls for. */
  @Nullable Change orElse(@Nullable Change wanted, long now) {
    if (change == null || !change.announced()) {
      return wanted;
    }
    return (wanted == null ? now < until : wanted.id() == change.id()) ? change : wanted;
  }
}
