package dev.muster.core.shared.tree;

import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Arrays;

/**
 * A set of ranks as frames carry it: ascending runs, so that a whole subtree is two numbers. One
 * instance is filled again and again.
 */
final class Runs {
  private static final int[] NO_BOUNDS = {};

  // Nearly every set is one run, which then needs no array.
  private int first;
  private int firstEnd;

  /** The start and the exclusive end of each run after the first. */
  private int[] bounds = NO_BOUNDS;

  private int runs;
  private int size;

  int runs() {
    return runs;
  }

  int start(int run) {
    return run == 0 ? first : bounds[2 * run - 2];
  }

  int end(int run) {
    return run == 0 ? firstEnd : bounds[2 * run - 1];
  }

  /** The number of ranks. */
  int size() {
    return size;
  }

  int first() {
    return first;
  }

  /** One past the last rank. */
  int limit() {
    return end(runs - 1);
  }

  Runs clear() {
    runs = 0;
    size = 0;
    return this;
  }

  /** Adds a run above all others. */
  Runs append(int start, int end) {
    if (runs == 0) {
      first = start;
      firstEnd = end;
    } else {
      if (2 * runs > bounds.length) {
        bounds = Arrays.copyOf(bounds, 4 * runs);
      }
      bounds[2 * runs - 2] = start;
      bounds[2 * runs - 1] = end;
    }
    runs++;
    size += end - start;
    return this;
  }

  Runs copy() {
    Runs copy = new Runs();
    for (int run = 0; run < runs; run++) {
      copy.append(start(run), end(run));
    }
    return copy;
  }

  boolean contains(int start, int end) {
    int run = firstEndingAfter(start);
    return run < runs && start(run) <= start && end <= end(run);
  }

  boolean containsAll(Runs other) {
    for (int run = 0; run < other.runs; run++) {
      if (!contains(other.start(run), other.end(run))) {
        return false;
      }
    }
    return true;
  }

  private int firstEndingAfter(int rank) {
    if (runs > 0 && firstEnd > rank) {
      return 0;
    }
    int low = 0;
    int high = runs;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (end(middle) > rank) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  /** Replaces the content with the next set in the frame, which is never empty. */
  Runs read(WireReader in) {
    int count = in.getInt(1, NodeSet.MAX_SIZE);
    first = in.getInt(0, NodeSet.MAX_SIZE);
    size = in.getInt(1, NodeSet.MAX_SIZE - first);
    firstEnd = first + size;
    runs = 1;
    while (runs < count) {
      int start = limit() + in.getInt(1, NodeSet.MAX_SIZE);
      append(start, start + in.getInt(1, NodeSet.MAX_SIZE - start));
    }
    return this;
  }

  static void writeOne(WireWriter out, int rank) {
    out.putInt(1).putInt(rank).putInt(1);
  }

  void write(WireWriter out) {
    writeSlice(out, 0, NodeSet.MAX_SIZE);
  }

  /** Writes the ranks from {@code from} up to {@code to}, or returns false if there are none. */
  boolean writeSlice(WireWriter out, int from, int to) {
    int firstRun = firstEndingAfter(from);
    int lastRun = firstRun;
    while (lastRun < runs && start(lastRun) < to) {
      lastRun++;
    }
    out.putInt(lastRun - firstRun);
    int end = 0;
    for (int run = firstRun; run < lastRun; run++) {
      int start = Math.max(start(run), from);
      out.putInt(start - end);
      end = Math.min(end(run), to);
      out.putInt(end - start);
    }
    return lastRun > firstRun;
  }
}
