package dev.muster.process.container;

import dev.muster.process.linux.PidCursor;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Remembers recent pids that a scan found dead or to be threads, since containers that live at the
 * same time search the same ones. Within one run of the {@link PidCursor} no pid is handed out
 * twice, so that stays true. It may forget any of them. Thread-safe.
 */
final class EndedPids {
  private static final int SLOTS = 256;

  private final AtomicLongArray slots = new AtomicLongArray(SLOTS);

  void add(long run, int pid) {
    slots.set(pid % SLOTS, entry(run, pid));
  }

  boolean contains(long run, int pid) {
    return slots.get(pid % SLOTS) == entry(run, pid);
  }

  private static long entry(long run, int pid) {
    return run << Integer.SIZE | pid;
  }
}
