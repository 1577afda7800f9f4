package dev.muster.core.controller.job;

/** What somebody has asked to follow the present attempt, whatever its verdict, and why. */
record Intent(Kind kind, Verdict cause) {
  static final Intent NONE = new Intent(Kind.NONE, Verdict.CANCELLED);

  /** The names are stored. */
  enum Kind {
    NONE,
    REQUEUE,
    NO_MORE_ATTEMPTS
  }

  boolean isRequeue() {
    return kind == Kind.REQUEUE;
  }

  boolean isCancel() {
    return kind == Kind.NO_MORE_ATTEMPTS;
  }
}
