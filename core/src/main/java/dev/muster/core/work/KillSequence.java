package dev.muster.core.work;

import dev.muster.api.Signal;
import dev.muster.api.Wait;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.core.loop.Machine;
import dev.muster.core.loop.Timer;
import dev.muster.core.supervise.Inspection;
import dev.muster.core.uplink.Waits;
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
  private final Signals signals;
  private @Nullable Container container;
  private Phase phase = Phase.NOT_BEGUN;
  private Timer repeat = Timer.NONE;
  private boolean watching;

  KillSequence(Machine machine, Waits.Slot wait, Owner owner) {
    this.machine = machine;
    this.wait = wait;
    this.owner = owner;
    this.signals = new Signals(machine, this::signalled);
  }

  boolean hasBegun() {
    return phase != Phase.NOT_BEGUN;
  }

  void connect(Container target) {
    container = target;
    signals.connect(target);
  }

  /** A user's signal, which keeps its place among those of the sequence. */
  void pass(Signal signal) {
    signals.send(signal);
  }

  void terminate() {
    if (phase == Phase.NOT_BEGUN) {
      phase = Phase.TERMINATING;
      signals.send(Signal.CONT);
      signals.send(Signal.TERM);
      wait.until(
          Wait.Kind.TERMINATING,
          machine.config().killWait(),
          "it will be sent SIGKILL",
          this::graceEnded);
    }
  }

  void killNow() {
    if (phase.compareTo(Phase.KILLING) < 0) {
      phase = Phase.KILLING;
      wait.until(
          Wait.Kind.KILLING,
          machine.config().unkillableStepTimeout(),
          "it will be declared unkillable",
          this::giveUp);
      kill();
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

  private void graceEnded() {
    Duration grace = machine.config().coreDumpGrace();
    if (grace.isZero()) {
      killNow();
      return;
    }
    phase = Phase.SPARING_DUMP;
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
    Container target = container;
    boolean fatal = signal.equals(Signal.TERM) || signal.equals(Signal.KILL);
    if (fatal && hasBegun() && phase != Phase.EMPTY && !watching && target != null) {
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
            phase = Phase.UNKILLABLE;
            wait.open(
                Wait.Kind.UNKILLABLE, "their share of the node stays reserved until they are gone");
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
