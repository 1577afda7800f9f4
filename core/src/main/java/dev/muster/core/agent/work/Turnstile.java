package dev.muster.core.agent.work;

import java.util.ArrayDeque;
import java.util.Deque;

/** Lets one hook through at a time, in order of arrival. */
final class Turnstile {
  private final Deque<Runnable> queue = new ArrayDeque<>();

  /** How many are inside or waiting. */
  int length() {
    return queue.size();
  }

  void enter(Runnable admitted) {
    queue.addLast(admitted);
    if (queue.size() == 1) {
      admitted.run();
    }
  }

  /** Leaves, from inside or from the queue. */
  void leave(Runnable admitted) {
    boolean wasInside = queue.peekFirst() == admitted;
    queue.remove(admitted);
    if (wasInside && !queue.isEmpty()) {
      queue.getFirst().run();
    }
  }
}
