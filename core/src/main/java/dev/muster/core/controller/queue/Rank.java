package dev.muster.core.controller.queue;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A place in a pool's order. Only a lane's {@linkplain Lane#place own key} ever changes. */
final class Rank implements Comparable<Rank> {
  private boolean starving;
  private double score;
  private long turn;

  Rank(boolean starving, double score, long turn) {
    this.starving = starving;
    this.score = score;
    this.turn = turn;
  }

  boolean starving() {
    return starving;
  }

  double score() {
    return score;
  }

  void moveTo(Rank other) {
    starving = other.starving;
    score = other.score;
    turn = other.turn;
  }

  @Override
  public int compareTo(Rank other) {
    if (starving != other.starving) {
      return starving ? -1 : 1;
    }
    return !starving && score != other.score
        ? Double.compare(other.score, score)
        : Long.compare(turn, other.turn);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Rank rank
        && starving == rank.starving
        && Double.compare(score, rank.score) == 0
        && turn == rank.turn;
  }

  @Override
  public int hashCode() {
    return Objects.hash(starving, score, turn);
  }
}
