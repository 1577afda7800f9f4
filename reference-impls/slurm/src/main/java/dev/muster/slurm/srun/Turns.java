package dev.muster.slurm.srun;

import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Limits how many calls this process serves at once, since each takes file descriptors. A job that
 * has none being served never waits, and a free place goes to the job that holds the fewest. So one
 * job's surplus delays no other job's first call.
 */
final class Turns {
  private final long places;
  private final Map<Object, Integer> held = new HashMap<>();
  private final Map<Object, Deque<Runnable>> waiting = new LinkedHashMap<>();
  private long taken;

  Turns(long places) {
    this.places = places;
  }

  synchronized boolean tryTake(Object job) {
    boolean free = !waiting.containsKey(job) && hasRoomFor(job);
    if (free) {
      take(job);
    }
    return free;
  }

  /** Takes a place even if none is free, for a call that cannot be put off. */
  synchronized void take(Object job) {
    taken++;
    held.merge(job, 1, Integer::sum);
  }

  /** Runs the action when it has a place, which may be at once. */
  void await(Object job, Runnable action) {
    synchronized (this) {
      waiting.computeIfAbsent(job, unused -> new ArrayDeque<>()).add(action);
    }
    admit();
  }

  void giveBack(Object job) {
    synchronized (this) {
      taken--;
      held.computeIfPresent(job, (unused, count) -> count == 1 ? null : count - 1);
    }
    admit();
  }

  synchronized boolean isServing(Object job) {
    return held.containsKey(job);
  }

  /** Drops the job's waiting actions. */
  synchronized void forget(Object job) {
    waiting.remove(job);
  }

  private void admit() {
    for (Runnable action = next(); action != null; action = next()) {
      action.run();
    }
  }

  private synchronized @Nullable Runnable next() {
    Map.Entry<Object, Deque<Runnable>> first =
        waiting.entrySet().stream()
            .min(Comparator.comparingInt(entry -> held.getOrDefault(entry.getKey(), 0)))
            .filter(entry -> hasRoomFor(entry.getKey()))
            .orElse(null);
    if (first == null) {
      return null;
    }
    take(first.getKey());
    Runnable action = first.getValue().remove();
    if (first.getValue().isEmpty()) {
      waiting.remove(first.getKey());
    }
    return action;
  }

  private boolean hasRoomFor(Object job) {
    return taken < places || !held.containsKey(job);
  }
}
