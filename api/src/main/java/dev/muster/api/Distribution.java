package dev.muster.api;

import org.jspecify.annotations.Nullable;

/** How ranks are dealt out to nodes, once it is settled how many tasks each node runs. */
public final class Distribution {
  /** Each node gets consecutive ranks. */
  public static final Distribution BLOCK = new Distribution(Integer.MAX_VALUE);

  /** Nodes take one rank each in turn. */
  public static final Distribution CYCLIC = new Distribution(1);

  private final int ranksPerTurn;

  private Distribution(int ranksPerTurn) {
    this.ranksPerTurn = ranksPerTurn;
  }

  /** Nodes take this many consecutive ranks each in turn. */
  public static Distribution plane(int ranksPerTurn) {
    return new Distribution(Checks.range("the plane size", ranksPerTurn, 1, Integer.MAX_VALUE));
  }

  /** How many consecutive ranks a node takes in one turn, if it has room for them. */
  public int ranksPerTurn() {
    return ranksPerTurn;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Distribution distribution && distribution.ranksPerTurn == ranksPerTurn;
  }

  @Override
  public int hashCode() {
    return ranksPerTurn;
  }

  /** {@code block}, {@code cyclic} or {@code plane=N}. */
  @Override
  public String toString() {
    return equals(BLOCK) ? "block" : equals(CYCLIC) ? "cyclic" : "plane=" + ranksPerTurn;
  }
}
