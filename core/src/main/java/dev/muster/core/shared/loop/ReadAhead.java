package dev.muster.core.shared.loop;

import java.util.Iterator;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * Brings the next records of a queue into the processor's cache.
 *
 * <p>A record that has waited is in main memory, or in the cache of the core that made it, and each
 * of its objects then costs as much as a transition. Java cannot prefetch, but the misses of a
 * short loop overlap. So for every few records that leave the queue, this reads a field of each
 * object of the next few.
 */
public final class ReadAhead<T> {
  private static final int RECORDS = 16;

  private final ToLongFunction<T> read;
  private int left;

  /** It means nothing, but keeps the compiler from dropping the reads. */
  @SuppressWarnings("UnusedVariable")
  private long sum;

  /** The function must change nothing. */
  public ReadAhead(ToLongFunction<T> read) {
    this.read = read;
  }

  /** All of these records are about to be used. */
  public void all(List<T> records) {
    for (int i = 0; i < records.size(); i++) {
      sum += read.applyAsLong(records.get(i));
    }
  }

  /** The first of these records is about to be used. */
  public void next(Iterable<T> queue) {
    if (--left <= 0) {
      left = 0;
      for (Iterator<T> ahead = queue.iterator(); left < RECORDS && ahead.hasNext(); left++) {
        sum += read.applyAsLong(ahead.next());
      }
    }
  }
}
