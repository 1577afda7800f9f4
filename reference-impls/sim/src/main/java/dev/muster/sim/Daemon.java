package dev.muster.sim;

import dev.muster.api.spi.Clock;
import dev.muster.core.MachineExecutors;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;

/** The process that a controller or an agent runs in: its clock and threads, paused or killed. */
final class Daemon implements Clock, Executor {
  private final VirtualClock clock;
  private final List<Runnable> putOff = new ArrayList<>();
  private long pausedUntil;
  private boolean dead;

  Daemon(VirtualClock clock) {
    this.clock = clock;
  }

  MachineExecutors executors() {
    return MachineExecutors.of(this, this, this);
  }

  MachineExecutors executors(SimulatedStore store) {
    return executors().storingOn(store.executor(this));
  }

  @Override
  public Duration monotonic() {
    return clock.monotonic();
  }

  @Override
  public Instant wall() {
    return clock.wall();
  }

  @Override
  public Alarm schedule(Duration delay, Runnable action) {
    return clock.schedule(delay, () -> run(action));
  }

  @Override
  public void execute(Runnable task) {
    clock.execute(() -> run(task));
  }

  /** Runs a task now, or after the pause. */
  void run(Runnable task) {
    if (dead) {
      return;
    }
    if (clock.nanos() < pausedUntil) {
      putOff.add(task);
    } else {
      task.run();
    }
  }

  void pause(Duration time) {
    pausedUntil = Math.max(pausedUntil, clock.nanos() + Checks.notNegative(time).toNanos());
    clock.schedule(time, this::wake);
  }

  void kill() {
    dead = true;
    putOff.clear();
  }

  boolean isDead() {
    return dead;
  }

  // Late timers and waiting packets race, as they do when a real process is continued.
  private void wake() {
    putOff.forEach(this::execute);
    putOff.clear();
  }
}
