package dev.muster.core.shared.loop;

import com.google.common.math.LongMath;
import java.util.PriorityQueue;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Timers that are sorted only once they are near. Most are cancelled long before that, and setting
 * and cancelling one of those takes constant time and one object.
 *
 * <p>A far timer is kept in an unsorted ring, one ring for each fourfold of distance, as in the
 * hierarchical wheels of Varghese and Lauck. When a ring's earliest deadline comes, its timers are
 * filed again by the time that they have left, so each is touched at most four times in a ring.
 * Timers that are due together fire in the order in which they were set.
 */
public final class TimerQueue implements Timers {
  /** A timer is near when it has less than 2 to this power in nanoseconds left: about 4 ms. */
  private static final int NEAR_BITS = 22;

  private static final int RINGS = (Long.SIZE - NEAR_BITS) / 2;

  private final LongSupplier clock;

  /** A cancelled timer stays here, without its action, for the moment until its deadline. */
  private final PriorityQueue<Entry> near = new PriorityQueue<>(1);

  /**
   * A head is no timer: it has its ring's number, and the earliest deadline that the ring has held.
   */
  private final @Nullable Entry[] rings = new Entry[RINGS];

  /** Most timers go into the same ring as the one before, and this saves a cache miss. */
  private @Nullable Entry lastHead;

  private long nextSequence;

  public TimerQueue(LongSupplier nanoClock) {
    this.clock = nanoClock;
  }

  @Override
  public long now() {
    return clock.getAsLong();
  }

  @Override
  public Timer after(long delayNanos, Runnable action) {
    long now = now();
    Entry entry = new Entry(LongMath.saturatedAdd(now, Math.max(0, delayNanos)), nextSequence++);
    entry.action = action;
    file(entry, now);
    return entry;
  }

  /**
   * When {@link #runDue} should be called next, or {@code Long.MAX_VALUE} if there is no timer. It
   * may be the deadline of a timer that was cancelled.
   */
  public long nextDeadline() {
    while (!near.isEmpty() && near.element().action == null) {
      near.remove();
    }
    long next = near.isEmpty() ? Long.MAX_VALUE : near.element().deadline;
    for (Entry head : rings) {
      if (head != null && head.next != head) {
        next = Math.min(next, head.deadline);
      }
    }
    return next;
  }

  /** Hands the action of every timer that is due to the runner. */
  public void runDue(Consumer<Runnable> runner) {
    long now = now();
    for (Entry head : rings) {
      if (head != null && head.deadline <= now) {
        refile(head, now);
      }
    }
    while (!near.isEmpty() && near.element().deadline <= now) {
      Entry first = near.remove();
      Runnable action = first.action;
      if (action != null) {
        first.action = null;
        runner.accept(action);
      }
    }
  }

  private void refile(Entry head, long now) {
    Entry entry = head.next;
    head.next = head;
    head.previous = head;
    while (entry != head) {
      Entry following = entry.next;
      file(entry, now);
      entry = following;
    }
  }

  private void file(Entry entry, long now) {
    long distance = (entry.deadline - now) >> NEAR_BITS;
    if (distance <= 0) {
      entry.next = entry;
      entry.previous = entry;
      near.add(entry);
      return;
    }
    int ring = (Long.SIZE - 1 - Long.numberOfLeadingZeros(distance)) / 2;
    Entry head = lastHead;
    if (head == null || head.sequence != ring) {
      head = rings[ring] != null ? rings[ring] : new Entry(Long.MAX_VALUE, ring);
      rings[ring] = head;
      lastHead = head;
    }
    head.deadline = head.next == head ? entry.deadline : Math.min(head.deadline, entry.deadline);
    entry.next = head;
    entry.previous = head.previous;
    head.previous.next = entry;
    head.previous = entry;
  }

  private static final class Entry implements Timer, Comparable<Entry> {
    final long sequence;
    long deadline;
    @Nullable Runnable action;
    Entry previous = this;
    Entry next = this;

    Entry(long deadline, long sequence) {
      this.deadline = deadline;
      this.sequence = sequence;
    }

    @Override
    public int compareTo(Entry other) {
      return deadline != other.deadline
          ? Long.compare(deadline, other.deadline)
          : Long.compare(sequence, other.sequence);
    }

    @Override
    public void cancel() {
      action = null;
      previous.next = next;
      next.previous = previous;
      previous = this;
      next = this;
    }
  }
}
