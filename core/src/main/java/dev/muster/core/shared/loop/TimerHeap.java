package dev.muster.core.shared.loop;

import com.google.common.math.LongMath;
import java.util.Arrays;
import java.util.function.LongSupplier;

/**
 * Timers in a binary heap whose entries know their place, so that cancelling one frees it at once,
 * in O(log n). Timers that are due together fire in the order they were set.
 */
public final class TimerHeap implements Timers {
  private final LongSupplier clock;
  private Entry[] heap = new Entry[16];
  private int size;
  private long nextSequence;

  public TimerHeap(LongSupplier nanoClock) {
    this.clock = nanoClock;
  }

  @Override
  public long now() {
    return clock.getAsLong();
  }

  @Override
  public Timer after(long delayNanos, Runnable action) {
    Entry entry =
        new Entry(LongMath.saturatedAdd(now(), Math.max(0, delayNanos)), nextSequence++, action);
    if (size == heap.length) {
      heap = Arrays.copyOf(heap, size * 2);
    }
    siftUp(entry, size++);
    return entry;
  }

  /** When the earliest timer is due, or {@code Long.MAX_VALUE} if there is none. */
  public long nextDeadline() {
    return size == 0 ? Long.MAX_VALUE : heap[0].deadline;
  }

  /** Runs every timer that is due. */
  public void runDue() {
    long now = now();
    while (nextDeadline() <= now) {
      Entry first = heap[0];
      first.cancel();
      first.action.run();
    }
  }

  @SuppressWarnings("NullAway") // Slots from size on are never read.
  private void remove(int index) {
    Entry last = heap[--size];
    heap[size] = null;
    if (index < size) {
      siftDown(last, index);
      siftUp(last, last.index);
    }
  }

  private void siftUp(Entry entry, int from) {
    int index = from;
    while (index > 0 && entry.isBefore(heap[(index - 1) / 2])) {
      place(heap[(index - 1) / 2], index);
      index = (index - 1) / 2;
    }
    place(entry, index);
  }

  private void siftDown(Entry entry, int from) {
    int index = from;
    while (2 * index + 1 < size) {
      int child = 2 * index + 1;
      if (child + 1 < size && heap[child + 1].isBefore(heap[child])) {
        child++;
      }
      if (!heap[child].isBefore(entry)) {
        break;
      }
      place(heap[child], index);
      index = child;
    }
    place(entry, index);
  }

  private void place(Entry entry, int index) {
    heap[index] = entry;
    entry.index = index;
  }

  private final class Entry implements Timer {
    final long deadline;
    final long sequence;
    final Runnable action;
    int index;

    Entry(long deadline, long sequence, Runnable action) {
      this.deadline = deadline;
      this.sequence = sequence;
      this.action = action;
    }

    boolean isBefore(Entry other) {
      return deadline < other.deadline || (deadline == other.deadline && sequence < other.sequence);
    }

    @Override
    public void cancel() {
      int place = index;
      if (place >= 0) {
        index = -1;
        remove(place);
      }
    }
  }
}
