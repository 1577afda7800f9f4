package dev.muster.core.agent.work;

import java.util.ArrayDeque;
import java.util.Deque;

/**
 * Keeps changes to the node apart from all other work, in order of arrival.
 *
 * <p>Prologs, tasks, epilogs and health checks share it. A feature change, reboot or power-off
 * takes it alone. Work that cannot be made to end stands aside: it then keeps out every change but
 * an administrator's reboot.
 */
final class Gate {
  enum Mode {
    SHARED,
    ALONE,
    /** Alone, but for work that stands aside. */
    FORCED
  }

  private enum Place {
    OUTSIDE,
    QUEUED,
    INSIDE,
    ASIDE
  }

  private final Deque<Pass> queue = new ArrayDeque<>(2);
  private int sharing;
  private int aside;
  private boolean taken;

  /** When the change that holds or awaits the gate is over at the latest. */
  long closedUntil;

  Pass pass(Mode mode) {
    return new Pass(mode);
  }

  /** Whether any work shares it, or stands aside. */
  boolean isShared() {
    return sharing > 0 || aside > 0;
  }

  /** How many have it alone, or wait for it. */
  int length() {
    return queue.size() + (taken ? 1 : 0);
  }

  private void admit() {
    while (!queue.isEmpty() && mayEnter(queue.getFirst().mode)) {
      Pass next = queue.removeFirst();
      next.place = Place.INSIDE;
      if (next.mode == Mode.SHARED) {
        sharing++;
      } else {
        taken = true;
      }
      next.admitted.run();
    }
  }

  private boolean mayEnter(Mode mode) {
    return !taken && (mode == Mode.SHARED || (sharing == 0 && (mode == Mode.FORCED || aside == 0)));
  }

  /** One party's way through the gate. */
  final class Pass {
    private final Mode mode;
    private Place place = Place.OUTSIDE;
    private Runnable admitted = () -> {};

    private Pass(Mode mode) {
      this.mode = mode;
    }

    boolean isInside() {
      return place == Place.INSIDE;
    }

    boolean isAside() {
      return place == Place.ASIDE;
    }

    boolean isQueued() {
      return place == Place.QUEUED;
    }

    /** Work that stood aside goes first, since the change at the front may be waiting for it. */
    void enter(Runnable then) {
      boolean returns = place == Place.ASIDE;
      vacate();
      admitted = then;
      place = Place.QUEUED;
      if (returns) {
        queue.addFirst(this);
      } else {
        queue.addLast(this);
      }
      admit();
    }

    void standAside() {
      vacate();
      place = Place.ASIDE;
      aside++;
      admit();
    }

    void leave() {
      vacate();
      admit();
    }

    private void vacate() {
      if (place == Place.QUEUED) {
        queue.remove(this);
      } else if (place == Place.ASIDE) {
        aside--;
      } else if (place == Place.INSIDE && mode == Mode.SHARED) {
        sharing--;
      } else if (place == Place.INSIDE) {
        taken = false;
      }
      place = Place.OUTSIDE;
    }
  }
}
