package dev.muster.core.controller.job;

import dev.muster.api.JobState;

/** What somebody has asked to follow the present attempt, whatever its verdict, and why. */
record Intent(Kind kind, Verdict cause) {
  static final Intent NONE = new Intent(Kind.NONE, Verdict.CANCELLED);

  /** The names are stored. */
  enum Kind {
    NONE,
    REQUEUE,
    NO_MORE_ATTEMPTS
  }

  /** The job has to run elsewhere, though neither it nor its node has failed. */
  static Intent toMove(String reason) {
    return new Intent(Kind.REQUEUE, Verdict.ofNode(JobState.CANCELLED, "requeued: " + reason));
  }

  /** What a cancellation makes of it. The first one keeps its cause. */
  Intent cancelled(Verdict why) {
    return isCancel() ? this : new Intent(Kind.NO_MORE_ATTEMPTS, why);
  }

  boolean isRequeue() {
    return kind == Kind.REQUEUE;
  }

  boolean isCancel() {
    return kind == Kind.NO_MORE_ATTEMPTS;
  }
}
