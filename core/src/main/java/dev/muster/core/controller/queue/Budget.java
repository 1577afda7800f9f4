package dev.muster.core.controller.queue;

/** Counts the work of one turn, in units of some tens of nanoseconds, so that a pass can pause. */
final class Budget {
  static final long PER_TURN = 40_000;

  /** A query has a turn to itself, where a pass shares its own with requests and a commit. */
  static final long PER_QUERY = 100_000;

  /** The cost of giving a job one node, and of storing that. */
  static final int START = 400;

  private final long limit;
  private long spent;

  Budget(long limit) {
    this.limit = limit;
  }

  void spend(long units) {
    spent += units;
  }

  long spent() {
    return spent;
  }

  boolean isSpent() {
    return spent >= limit;
  }
}
