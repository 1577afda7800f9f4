package dev.muster.core.shared.loop;

import com.google.common.math.IntMath;
import org.jspecify.annotations.Nullable;

/** Repeats a message, ever less often, until it is told that the answer has come. */
public final class Repeater {
  private final Machine machine;
  private final Runnable repeat;
  private @Nullable Timer timer;
  private int repeats;

  public Repeater(Machine machine, Runnable repeat) {
    this.machine = machine;
    this.repeat = repeat;
  }

  /** Begins to wait for an answer, unless it is waiting already. Sends nothing now. */
  public void start() {
    if (timer == null) {
      timer = machine.loop().after(machine.retryDelay(repeats), this::fire);
    }
  }

  public void stop() {
    if (timer != null) {
      timer.cancel();
      timer = null;
    }
    repeats = 0;
  }

  private void fire() {
    timer = null;
    repeats = IntMath.saturatedAdd(repeats, 1);
    start();
    repeat.run();
  }
}
