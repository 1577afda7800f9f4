package dev.muster.core.agent.work;

import com.google.common.collect.Comparators;
import dev.muster.api.Signal;
import dev.muster.api.Wait;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.core.agent.uplink.Waits;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.Fields;
import dev.muster.core.shared.protocol.Moments;
import dev.muster.core.shared.supervise.Inspection;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import dev.muster.spi.proctrack.Container;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The one way in which a step's processes are ended: SIGCONT and SIGTERM, the grace period, time
 * for a core dump, SIGKILL again and again, and then the verdict that they are unkillable.
 *
 * <p>It goes on after that verdict, more slowly, and stops only when the container is empty.
 */
final class KillSequence {
  private static final Duration REPEAT = Duration.ofSeconds(1);
  private static final Duration SLOW_REPEAT = Duration.ofSeconds(10);

  /** Who runs the step. */
  interface Owner {
    void emptied();

    void unkillable(List<ProcessInfo> survivors);

    /** The sequence has moved on, which is worth storing. */
    void changed();
  }

  private enum Phase {
    NOT_BEGUN,
    TERMINATING,
    /** The grace period is over, but a core dump may put SIGKILL off. */
    SPARING_DUMP,
    KILLING,
    UNKILLABLE,
    EMPTY
  }

  private final Machine machine;
  private final Waits.Slot wait;
  private final Owner owner;
  private final SignalQueue signals;
  private @Nullable Container container;
  private Phase phase = Phase.NOT_BEGUN;
  private Timer repeat = Timer.NONE;
  private long phaseEnds;
  private boolean watching;

  KillSequence(Machine machine, Waits.Slot wait, Owner owner) {
    this.machine = machine;
    this.wait = wait;
    this.owner = owner;
    this.signals = new SignalQueue(machine, this::signalled);
  }

  boolean hasBegun() {
    return phase != Phase.NOT_BEGUN;
  }

  void write(WireWriter out) {
    // The next agent finds out for itself that the container is empty.
    Fields.putEnum(out, phase == Phase.EMPTY ? Phase.KILLING : phase);
    Moments.put(out, machine, phaseEnds);
  }

  void read(WireReader in) {
    phase = Fields.getEnum(in, Phase.class);
    phaseEnds = Moments.get(in, machine);
  }

  /** Goes on from where an earlier agent had got to. */
  void carryOn() {
    Duration left = Duration.ofNanos(Math.max(0, phaseEnds - machine.now()));
    switch (phase) {
      case TERMINATING -> awaitGrace(left);
      case SPARING_DUMP -> lookForDump(left);
      case KILLING -> {
        // No SIGKILL may have got through yet, and one must have time to work.
        awaitDeath(
            Comparators.max(
                left, Comparators.min(SLOW_REPEAT, machine.config().unkillableStepTimeout())));
      }
      case UNKILLABLE -> {
        outwait();
        kill();
        inspect(
            survivors -> {
              if (phase == Phase.UNKILLABLE) {
                wait.detail(Inspection.summary(survivors));
              }
            });
      }
      case NOT_BEGUN, EMPTY -> {}
    }
    watch();
  }

  void connect(Container target) {
    container = target;
    signals.connect(target);
  }

  /**
   * A user's signal, which keeps its place among those of the sequence. See {@link
   * SignalQueue#hold}.
   */
  Runnable hold(Signal signal, boolean tasksOnly) {
    return signals.hold(signal, tasksOnly);
  }

  /** Writes a line to the tasks' standard error, ahead of the signals. */
  void announce(String line) {
    signals.announce(line);
  }

  void terminate() {
    if (phase == Phase.NOT_BEGUN) {
      signals.send(Signal.CONT);
      signals.send(Signal.TERM);
      awaitGrace(machine.config().killWait());
    }
  }

  void killNow() {
    if (phase.compareTo(Phase.KILLING) < 0) {
      awaitDeath(machine.config().unkillableStepTimeout());
    }
  }

  /** There is nothing, or nothing more, to kill. */
  void emptied() {
    if (phase != Phase.EMPTY) {
      phase = Phase.EMPTY;
      repeat.cancel();
      signals.disconnect();
      wait.clear();
      owner.emptied();
    }
  }

  private void enter(Phase next, Duration limit) {
    phase = next;
    phaseEnds = machine.now() + limit.toNanos();
    owner.changed();
  }

  private void awaitGrace(Duration limit) {
    enter(Phase.TERMINATING, limit);
    wait.until(Wait.Kind.TERMINATING, limit, "it will be sent SIGKILL", this::graceEnded);
  }

  private void awaitDeath(Duration limit) {
    enter(Phase.KILLING, limit);
    wait.until(Wait.Kind.KILLING, limit, "it will be declared unkillable", this::giveUp);
    kill();
  }

  private void outwait() {
    enter(Phase.UNKILLABLE, Duration.ZERO);
    wait.open(Wait.Kind.UNKILLABLE, "their share of the node stays reserved until they are gone");
  }

  private void graceEnded() {
    lookForDump(machine.config().coreDumpGrace());
  }

  private void lookForDump(Duration grace) {
    if (grace.isZero()) {
      killNow();
      return;
    }
    enter(Phase.SPARING_DUMP, grace);
    wait.until(
        Wait.Kind.KILLING,
        Inspection.timeout(machine.config()),
        "it will be sent SIGKILL",
        this::killNow);
    spareDump(
        () -> wait.until(Wait.Kind.CORE_DUMP, grace, "it will be sent SIGKILL", this::killNow));
  }

  private void spareDump(Runnable ifDumping) {
    inspect(
        processes -> {
          List<ProcessInfo> dumping = processes.stream().filter(ProcessInfo::dumpingCore).toList();
          if (phase == Phase.SPARING_DUMP && dumping.isEmpty()) {
            killNow();
          } else if (phase == Phase.SPARING_DUMP) {
            ifDumping.run();
            wait.detail(Inspection.summary(dumping));
            repeat = machine.loop().after(REPEAT, () -> spareDump(() -> {}));
          }
        });
  }

  private void kill() {
    signals.send(Signal.KILL);
    repeat.cancel();
    repeat = machine.loop().after(phase == Phase.KILLING ? REPEAT : SLOW_REPEAT, this::kill);
  }

  private void signalled(Signal signal) {
    if (signal.equals(Signal.TERM) || signal.equals(Signal.KILL)) {
      watch();
    }
  }

  private void watch() {
    Container target = container;
    if (hasBegun() && phase != Phase.EMPTY && !watching && target != null) {
      watching = true;
      machine
          .plugins()
          .<@Nullable Void>call(
              target::awaitEmpty,
              outcome -> {
                watching = false; // After a failure, the next signal asks again.
                if (!outcome.failed()) {
                  emptied();
                }
              });
    }
  }

  private void giveUp() {
    wait.bounded(
        Wait.Kind.KILLING, Inspection.timeout(machine.config()), "it will be declared unkillable");
    inspect(
        survivors -> {
          if (phase == Phase.KILLING) {
            outwait();
            wait.detail(Inspection.summary(survivors));
            owner.unkillable(survivors);
          }
        });
  }

  private void inspect(Consumer<List<ProcessInfo>> found) {
    Container target = container;
    if (target == null) {
      found.accept(List.of());
    } else {
      Inspection.run(machine, target::inspect, found);
    }
  }
}
