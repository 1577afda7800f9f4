package dev.muster.core.controller.node;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.primitives.Longs;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Silence;
import dev.muster.core.shared.loop.Timer;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Notices silent nodes. They are kept in order of last contact, so a check looks at the first only.
 *
 * <p>The check also runs a few times in each timeout when nothing is due. If it runs very late, the
 * controller itself was not listening, and every node gets a fresh timeout.
 */
final class Liveness {
  private static final int CHECKS_PER_TIMEOUT = 6;

  private final Machine machine;
  private final Consumer<Node> onLate;
  private final Consumer<Node> onSilent;

  private final ContactOrder punctual = new ContactOrder();

  private final Set<Node> late = new LinkedHashSet<>();

  /** The nodes whose timeout has passed during an absence that they announced. */
  private final Map<Node, Timer> absent = new HashMap<>();

  private Timer timer = Timer.NONE;
  private long checkDue;

  Liveness(Machine machine, Consumer<Node> onLate, Consumer<Node> onSilent) {
    this.machine = machine;
    this.onLate = onLate;
    this.onSilent = onSilent;
  }

  /** Starts the node's timeout afresh. */
  void heard(Node node) {
    if (!late.isEmpty() || !absent.isEmpty()) {
      late.remove(node);
      endAbsence(node);
    }
    node.lastHeard = machine.now();
    punctual.moveToEnd(node);
    if (timer == Timer.NONE) {
      scheduleCheck();
    }
  }

  void forget(Node node) {
    punctual.remove(node);
    late.remove(node);
    endAbsence(node);
  }

  private void endAbsence(Node node) {
    Timer wait = absent.remove(node);
    if (wait != null) {
      wait.cancel();
    }
  }

  /** When the node will be declared down if it stays silent. */
  long deadline(Node node) {
    return node.lastHeard + timeout() + node.session.absence();
  }

  void forgiveAll() {
    late.forEach(punctual::moveToEnd);
    late.clear();
    punctual.forEach(node -> node.lastHeard = machine.now());
    scheduleCheck();
  }

  private void check() {
    if (machine.now() - checkDue > timeout() / (2 * CHECKS_PER_TIMEOUT)) {
      forgiveAll();
      return;
    }
    while (dueOf(punctual.first(), timeout() / 2) <= machine.now()) {
      Node node = requireNonNull(punctual.first());
      punctual.remove(node);
      late.add(node);
      onLate.accept(node);
    }
    while (dueOf(Iterables.getFirst(late, null), timeout()) <= machine.now()) {
      Node node = late.iterator().next();
      late.remove(node);
      Duration absence = Duration.ofNanos(node.session.absence());
      if (absence.isZero()) {
        onSilent.accept(node);
      } else {
        absent.put(node, Silence.after(machine.loop(), absence, () -> onSilent.accept(node)));
      }
    }
    scheduleCheck();
  }

  private void scheduleCheck() {
    timer.cancel();
    checkDue =
        Longs.min(
            machine.now() + Math.max(1, timeout() / CHECKS_PER_TIMEOUT),
            dueOf(punctual.first(), timeout() / 2),
            dueOf(Iterables.getFirst(late, null), timeout()));
    timer = machine.loop().at(checkDue, this::check);
  }

  private static long dueOf(@Nullable Node node, long allowed) {
    return node == null ? Long.MAX_VALUE : node.lastHeard + allowed;
  }

  private long timeout() {
    return machine.config().nodeTimeout().toNanos();
  }
}
