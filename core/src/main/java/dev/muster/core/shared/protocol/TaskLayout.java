package dev.muster.core.shared.protocol;

import dev.muster.api.Distribution;

/** Says how many tasks each node gets, and which ranks. Every node gets at least one. */
public final class TaskLayout {
  private TaskLayout() {}

  /** Fills the first nodes first, which leaves the most room for other jobs. */
  public static int[] packed(int tasks, int[] capacities) {
    int[] counts = new int[capacities.length];
    int left = tasks - capacities.length;
    for (int i = 0; i < counts.length; i++) {
      int extra = Math.min(left, capacities[i] - 1);
      counts[i] = 1 + extra;
      left -= extra;
    }
    return counts;
  }

  /** As evenly as the capacities allow, with the odd tasks on the first nodes. */
  public static int[] balanced(int tasks, int[] capacities) {
    int level = 1;
    for (int high = tasks; level < high; ) {
      int middle = (level + high + 1) >>> 1;
      if (filledTo(middle, capacities) <= tasks) {
        level = middle;
      } else {
        high = middle - 1;
      }
    }
    int[] counts = new int[capacities.length];
    long left = tasks - filledTo(level, capacities);
    for (int i = 0; i < counts.length; i++) {
      boolean oneMore = capacities[i] > level && left-- > 0;
      counts[i] = Math.min(level, capacities[i]) + (oneMore ? 1 : 0);
    }
    return counts;
  }

  /** One node's part of something that is spread evenly, with the odd units on the first nodes. */
  public static long part(long total, int rank, int nodes) {
    return total / nodes + (rank < total % nodes ? 1 : 0);
  }

  /** The ranks of one node's tasks, when nodes take turns at taking some. */
  public static int[] ranks(int[] counts, int node, Distribution distribution) {
    long perTurn = distribution.ranksPerTurn();
    int[] ranks = new int[counts[node]];
    for (long done = 0; done < ranks.length; done += perTurn) {
      long first = 0;
      for (int i = 0; i < counts.length; i++) {
        first += Math.min(counts[i], i < node ? done + perTurn : done);
      }
      for (long i = done; i < Math.min(ranks.length, done + perTurn); i++) {
        ranks[(int) i] = (int) (first + i - done);
      }
    }
    return ranks;
  }

  private static long filledTo(int level, int[] capacities) {
    long sum = 0;
    for (int capacity : capacities) {
      sum += Math.min(level, capacity);
    }
    return sum;
  }
}
