package dev.muster.core.shared.tree;

import dev.muster.core.shared.loop.Timer;

/**
 * One timer for the first repeats of broadcasts that start at one moment, with ids in a row. Nearly
 * all are confirmed before it is due. Each of them cancels it once, and the last one stops it.
 */
final class FirstRepeats implements Timer, Runnable {
  /** This bounds the work of one timer. */
  private static final int MAX_BROADCASTS = 64;

  private final Root root;
  private final long firstId;
  private final long deadline;
  private final Timer timer;
  private int members = 1;
  private int open = 1;

  FirstRepeats(Root root, long firstId, long now, long delay) {
    this.root = root;
    this.firstId = firstId;
    this.deadline = now + delay;
    this.timer = root.timers.after(delay, this);
  }

  /** Returns whether it takes this broadcast on. */
  boolean join(long id, long due) {
    if (open == 0 || due != deadline || id != firstId + members || members == MAX_BROADCASTS) {
      return false;
    }
    members++;
    open++;
    return true;
  }

  @Override
  public void cancel() {
    if (open > 0 && --open == 0) {
      timer.cancel();
    }
  }

  @Override
  public void run() {
    open = 0;
    for (int i = 0; i < members; i++) {
      Broadcast broadcast = root.broadcasts.get(firstId + i);
      if (broadcast != null) {
        broadcast.run();
      }
    }
  }
}
