package dev.muster.sim;

import dev.muster.api.spi.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionStage;

/** Where the tasks or hooks of one process run. They go on while it is paused, and die with it. */
final class Workspace {
  private static final int FIRST_PID = 1000;

  final Recorder recorder;
  final StepLauncher launcher;
  private final VirtualClock clock;
  private final Daemon owner;
  private final List<Runnable> stuck = new ArrayList<>();
  private int pid = FIRST_PID;

  Workspace(VirtualClock clock, Daemon owner, Recorder recorder, StepLauncher launcher) {
    this.clock = clock;
    this.owner = owner;
    this.recorder = recorder;
    this.launcher = launcher;
  }

  /** Under an even seed trackers say "exited and empty" at once. Under an odd one they never do. */
  boolean saysEmptyWithExit() {
    return clock.seed() % 2 == 0;
  }

  /** A tracker never blocks, but says so only under every third seed. */
  boolean saysItNeverBlocks() {
    return clock.seed() % 3 == 1;
  }

  int nextPid() {
    return pid++;
  }

  /** Runs an action in this instant, racing with everything else. */
  void soon(Runnable action) {
    clock.execute(() -> runIfAlive(action));
  }

  Clock.Alarm after(Duration time, Runnable action) {
    return clock.schedule(time, () -> runIfAlive(action));
  }

  /** Runs an action when a stage has completed in any way, and never on the completing stack. */
  void when(CompletionStage<?> stage, Runnable action) {
    var unused = stage.whenComplete((result, failure) -> soon(action));
  }

  void whenUnstuck(Runnable action) {
    stuck.add(action);
  }

  void unstick() {
    stuck.forEach(this::soon);
    stuck.clear();
  }

  private void runIfAlive(Runnable action) {
    if (!owner.isDead()) {
      action.run();
    }
  }
}
