package dev.muster.core.agent.uplink;

import dev.muster.api.Wait;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.NodeWait;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Everything that this node is waiting for, so that the controller can explain it. */
public final class Waits {
  /** What usually passes in a moment is worth a heartbeat only once it has lasted this long. */
  private static final Duration NOTABLE = Duration.ofSeconds(1);

  private static final Set<Wait.Kind> USUALLY_BRIEF =
      EnumSet.of(
          Wait.Kind.LAUNCH,
          Wait.Kind.KILLING,
          Wait.Kind.CLEANUP,
          Wait.Kind.OUTPUT,
          Wait.Kind.RESULT,
          Wait.Kind.BARRIER,
          Wait.Kind.AGENT_STORE);
  private static final int MAX_REPORTED = 1024;

  private final Machine machine;

  /** The head of a ring of the occupied slots, in the order in which their waits began. */
  private final Slot head = new Slot(0, 0);

  private Runnable onChange = () -> {};
  private boolean checkPending;

  public Waits(Machine machine) {
    this.machine = machine;
  }

  /** A place for one thing's present wait. The attempt is 0 for the node's own work. */
  public Slot slot(long attempt, int step) {
    return new Slot(attempt, step);
  }

  void onChange(Runnable action) {
    onChange = action;
  }

  /**
   * Leaves out the brief waits that are not yet notable. The end of a reported wait calls for
   * another heartbeat, so on a busy node each would lead to the next.
   */
  List<NodeWait> report() {
    occupied().forEach(slot -> slot.reported = slot.notableAt <= machine.now());
    check();
    return occupied()
        .filter(slot -> slot.reported)
        .limit(MAX_REPORTED)
        .map(Slot::describe)
        .toList();
  }

  private Stream<Slot> occupied() {
    return Stream.iterate(head.later, slot -> slot != head, slot -> slot.later);
  }

  private void checkAfter(long nanos) {
    if (!checkPending) {
      checkPending = true;
      machine
          .loop()
          .after(
              nanos,
              () -> {
                checkPending = false;
                check();
              });
    }
  }

  private void check() {
    Slot oldest = occupied().filter(slot -> !slot.reported).findFirst().orElse(null);
    if (oldest == null) {
      return;
    }
    long left = oldest.notableAt - machine.now();
    if (left > 0) {
      checkAfter(left);
    } else {
      onChange.run();
    }
  }

  /** Holds one wait at a time, and its timer: entering the next wait ends the one before. */
  public final class Slot {
    private final long attempt;
    private final int step;
    private Wait.Kind kind = Wait.Kind.RUNNING;
    private String detail = "";
    private String outcome = "";
    private long since;
    private long deadline;
    private long notableAt;
    private Timer timer = Timer.NONE;
    private boolean reported;
    private Slot earlier = this;
    private Slot later = this;

    private Slot(long attempt, int step) {
      this.attempt = attempt;
      this.step = step;
    }

    /** Waits, and at the deadline runs an action. */
    public void until(Wait.Kind what, Duration limit, String outcome, Runnable expired) {
      bounded(what, limit, outcome);
      timer = machine.loop().after(limit, expired);
    }

    /** Waits for something whose own deadline ends the wait in time. */
    public void bounded(Wait.Kind what, Duration limit, String outcome) {
      enter(what, machine.now() + limit.toNanos(), outcome);
    }

    /** The same, until a moment. */
    public void by(Wait.Kind what, long moment, String outcome) {
      enter(what, moment, outcome);
    }

    /** Waits with no deadline, by somebody's choice. */
    public void open(Wait.Kind what, String ending) {
      enter(what, NodeWait.NO_DEADLINE, ending);
    }

    public void detail(String text) {
      String line = Text.line(text);
      if (!line.equals(detail)) {
        detail = line;
        if (reported) {
          onChange.run();
        }
      }
    }

    public void clear() {
      if (later == this) {
        return;
      }
      timer.cancel();
      earlier.later = later;
      later.earlier = earlier;
      earlier = this;
      later = this;
      if (reported) {
        onChange.run();
      }
      reported = false;
    }

    private void enter(Wait.Kind what, long until, String then) {
      boolean followsReported = reported;
      clear();
      kind = what;
      detail = "";
      outcome = then;
      since = machine.now();
      deadline = until;
      earlier = head.earlier;
      later = head;
      earlier.later = this;
      head.earlier = this;
      if (USUALLY_BRIEF.contains(what) && !followsReported) {
        notableAt = since + NOTABLE.toNanos();
        checkAfter(NOTABLE.toNanos());
      } else {
        notableAt = since;
        onChange.run();
      }
    }

    private NodeWait describe() {
      long now = machine.now();
      long remaining = deadline == NodeWait.NO_DEADLINE ? deadline : Math.max(0, deadline - now);
      return new NodeWait(kind, attempt, step, detail, now - since, remaining, outcome);
    }
  }
}
