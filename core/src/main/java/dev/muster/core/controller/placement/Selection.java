package dev.muster.core.controller.placement;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;

/**
 * Chooses between a least and a most number of candidates whose capacities add up to a number of
 * tasks: the first that fit, with the smallest swapped for a larger one while the sum falls short.
 */
public final class Selection {
  private static final Comparator<Pick> SMALLEST_AND_LATEST_FIRST =
      Comparator.comparingInt(Pick::capacity)
          .thenComparing(Pick::candidate, Comparator.reverseOrder());

  private final Size size;
  private final List<Pick> pinned = new ArrayList<>(0);
  private final Queue<Pick> swappable = new PriorityQueue<>(1, SMALLEST_AND_LATEST_FIRST);
  private long capacity;

  /** A candidate, and the tasks that it has room for. */
  public record Pick(int candidate, int capacity) {}

  /**
   * How much is wanted.
   *
   * @param wanted taken if that many are there; more only if the tasks need them
   * @param tasks 0 if any number will do
   */
  public record Size(int least, int wanted, int most, int tasks) {}

  public Selection(Size size) {
    this.size = size;
  }

  /** Takes a candidate for good. */
  public void pin(int candidate, int room) {
    pinned.add(new Pick(candidate, room));
    capacity += room;
  }

  /** Whether another offer could still improve the selection. */
  public boolean wantsMore() {
    return count() < size.wanted || capacity < size.tasks;
  }

  public void offer(int candidate, int room) {
    if (room == 0) {
      return;
    }
    if (count() >= size.most) {
      if (swappable.isEmpty() || swappable.element().capacity >= room) {
        return;
      }
      capacity -= swappable.remove().capacity;
    }
    swappable.add(new Pick(candidate, room));
    capacity += room;
  }

  /** The picks by ascending candidate; empty if they do not suffice. */
  public List<Pick> result() {
    if (count() < size.least || count() > size.most || capacity < size.tasks) {
      return List.of();
    }
    List<Pick> picks = new ArrayList<>(pinned);
    picks.addAll(swappable);
    picks.sort(Comparator.comparingInt(Pick::candidate));
    return picks;
  }

  private int count() {
    return pinned.size() + swappable.size();
  }
}
