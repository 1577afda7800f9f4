package dev.muster.core.controller.node;

/** The nodes in service on which the last shares were released, numbered from 0. */
public final class Releases {
  private static final int KEPT = 4096;

  private final int[] nodes = new int[KEPT];
  private long count;

  public long count() {
    return count;
  }

  public boolean remembers(long number) {
    return count - number <= KEPT;
  }

  public int nodeOf(long number) {
    return nodes[(int) (number % KEPT)];
  }

  void add(Node node) {
    nodes[(int) (count++ % KEPT)] = node.index;
  }
}
