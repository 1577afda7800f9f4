package dev.muster.core.shared.tree;

import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Arrays;

/**
 * A set of ranks as frames carry it: ascending runs, so that a whole subtree is two numbers. One
 * instance is filled again and again.
 */
final class Runs {
  /** The start and the exclusive end of each run. */
  private int[] bounds = new int[2];

  private int runs;
  private int size;

  int runs() {
    return runs;
  }

  int start(int run) {
    return bounds[2 * run];
  }

  int end(int run) {
    return bounds[2 * run + 1];
  }

  /** The number of ranks. */
  int size() {
    return size;
  }

  int first() {
    return bounds[0];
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
    if (2 * runs == bounds.length) {
      bounds = Arrays.copyOf(bounds, 4 * runs);
    }
    bounds[2 * runs] = start;
    bounds[2 * runs + 1] = end;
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
    clear();
    int end = 0;
    for (int left = in.getInt(1, NodeSet.MAX_SIZE); left > 0; left--) {
      int start = end + in.getInt(runs == 0 ? 0 : 1, NodeSet.MAX_SIZE);
      end = start + in.getInt(1, NodeSet.MAX_SIZE - start);
      append(start, end);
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
