package dev.muster.core.shared.loop;

import java.time.Duration;

/**
 * A deadline for a peer that does not count this machine's own pauses.
 *
 * <p>It waits in slices. A slice that ends very late shows that this machine was not listening, and
 * the peer gets the whole time again. The last slice is repeated if the machine stood still in it,
 * however briefly, since it may then have dropped the answer.
 */
public final class Silence implements Timer {
  private static final int SLICES = 4;

  private final Loop loop;
  private final long slice;
  private final Runnable expired;
  private Timer timer = Timer.NONE;
  private int slicesLeft = SLICES;
  private long due;

  private Silence(Loop loop, Duration limit, Runnable expired) {
    this.loop = loop;
    this.slice = Math.max(1, limit.toNanos() / SLICES);
    this.expired = expired;
  }

  public static Silence after(Loop loop, Duration limit, Runnable expired) {
    return since(loop, loop.now(), limit, expired);
  }

  /** One that began at an earlier moment. See {@link #mayStartLate}. */
  public static Silence since(Loop loop, long start, Duration limit, Runnable expired) {
    Silence silence = new Silence(loop, limit, expired);
    silence.waitASlice(start);
    return silence;
  }

  /** Whether nothing is lost if one with this limit is made only after this delay. */
  public static boolean mayStartLate(Duration limit, Duration delay) {
    return delay.toNanos() < limit.toNanos() / SLICES;
  }

  /** When it expires, on the loop's monotonic clock, if this machine keeps running. */
  public long deadline() {
    // After a pause, messages are handled before the slice's timer has noticed it.
    return hasPaused() ? loop.now() + SLICES * slice : due + (slicesLeft - 1) * slice;
  }

  @Override
  public void cancel() {
    timer.cancel();
  }

  private void waitASlice(long from) {
    due = from + slice;
    timer = loop.after(due - loop.now(), this::sliceEnded);
  }

  private boolean hasPaused() {
    return loop.now() - due > slice / 2;
  }

  private void sliceEnded() {
    if (hasPaused()) {
      slicesLeft = SLICES;
    } else if (slicesLeft > 1 || !loop.heldTimersAfter(due - slice)) {
      slicesLeft--;
    }
    if (slicesLeft == 0) {
      expired.run();
    } else {
      waitASlice(loop.now());
    }
  }
}
