package dev.muster.core.controller.queue;

/** A place in a pool's order. */
record Rank(boolean starving, double score, long turn) implements Comparable<Rank> {
  @Override
  public int compareTo(Rank other) {
    if (starving != other.starving) {
      return starving ? -1 : 1;
    }
    return !starving && score != other.score
        ? Double.compare(other.score, score)
        : Long.compare(turn, other.turn);
  }
}
