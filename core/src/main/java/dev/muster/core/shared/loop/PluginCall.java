package dev.muster.core.shared.loop;

import dev.muster.api.spi.ProcessInfo;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A call to a plugin, for as long as it occupies a thread. */
public final class PluginCall {
  private static final int MAX_FRAMES = 64;
  private static final long NOT_BEGUN = -1;

  private @Nullable Thread thread;
  private boolean interrupted;
  private long begunAt = NOT_BEGUN;

  // These two belong to the loop.
  private Timer deadline = Timer.NONE;
  private boolean settled;

  PluginCall() {}

  /** Runs an action on the loop when the call has had its time, unless it is settled first. */
  public void expireAfter(Loop loop, Duration timeout, Runnable expired) {
    long due = loop.now() + timeout.toNanos();
    Runnable unlessPaused =
        () -> {
          long owed = timeOwed(loop.now(), due, timeout);
          if (owed > 0) {
            deadline = loop.after(owed, expired);
          } else {
            expired.run();
          }
        };
    deadline = loop.at(due, unlessPaused);
  }

  /** Ends the deadline. Returns false if that was done before. */
  public boolean settle() {
    deadline.cancel();
    boolean first = !settled;
    settled = true;
    return first;
  }

  /**
   * How much longer a call is owed when its timer fires. A timer that is late shows that this
   * machine was paused, and then the call's time counts from when it could begin.
   */
  synchronized long timeOwed(long now, long due, Duration timeout) {
    return now <= due ? 0 : (begunAt == NOT_BEGUN ? now : begunAt) + timeout.toNanos() - now;
  }

  /** Only the loop would interrupt it or look at its thread, so a call there needs no lock. */
  void beginOnLoop(long now) {
    begunAt = now;
  }

  synchronized boolean enter(long now) {
    begunAt = now;
    thread = interrupted ? null : Thread.currentThread();
    return !interrupted;
  }

  synchronized void leave() {
    thread = null;
    if (interrupted) {
      Thread.interrupted(); // The thread's next task is not the one that was late.
    }
  }

  /** Interrupts the call if it is running, and keeps it from starting if it is still queued. */
  public synchronized void interrupt() {
    interrupted = true;
    if (thread != null) {
      thread.interrupt();
    }
  }

  /** The thread that is inside the plugin, with its stack; empty once the call has returned. */
  public synchronized List<ProcessInfo> stack() {
    if (thread == null) {
      return List.of();
    }
    List<String> frames =
        Arrays.stream(thread.getStackTrace())
            .limit(MAX_FRAMES)
            .map(frame -> "at " + frame)
            .toList();
    return List.of(
        ProcessInfo.builder("thread", thread.getName())
            .state(thread.getState().name())
            .details(frames)
            .build());
  }
}
