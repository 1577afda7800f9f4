package dev.muster.core.shared.journal;

import static com.google.common.base.Preconditions.checkState;

import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/** Names one piece of stored state. Its latest value is all that counts. */
public record Fact(Kind kind, long owner, long item) implements Comparable<Fact> {
  private static final Comparator<Fact> ORDER =
      Comparator.comparing(Fact::kind).thenComparingLong(Fact::owner).thenComparingLong(Fact::item);

  /** What is stored. A code is never reused. */
  public enum Kind {
    COUNTERS(1),
    CONFIG(2),
    NODE(3),
    SHARE(4),
    STAGING(115),
    JOB_SPEC(5),
    JOB(6),
    ATTEMPT(7),
    STEP(8),
    STEP_LAUNCH(9),
    EVENT(10),
    EVIDENCE(11),
    ARRAY_TASKS(12),
    USAGE(13),
    RESERVATION(14),
    REVOCATIONS(15),
    REVOKED_JOBS(75),
    SPEC_PART(16),
    SETTINGS(135),
    QUOTA(70),
    CAPABILITIES(60),

    JOB_RESULT(44),
    PAST_ATTEMPT(50),
    PROGRESS(64),
    LOG_TAIL(65),
    RECURRING_JOB(55),
    RECURRING_PROGRESS(56),
    INBOX_ANSWER(57),
    CLOCK(31),

    // An agent's.
    AGENT(32),
    AGENT_SETUP(33),
    OUTBOX(34),
    NOTICE(35),
    CHANGE(36),
    WORK(37),
    WORK_OUTLINE(38),
    STEPS_SEEN(39),
    RUN(40),
    RUN_ORDER(41),
    RESULT(42),
    WORK_LIMIT(51),
    SHARED_PART(43);

    private static final @Nullable Kind[] BY_CODE = new Kind[256];

    static {
      for (Kind kind : values()) {
        checkState(BY_CODE[kind.code] == null, "%s reuses a code", kind);
        BY_CODE[kind.code] = kind;
      }
    }

    final int code;

    Kind(int code) {
      this.code = code;
    }

    public Fact of(long owner) {
      return of(owner, 0);
    }

    public Fact of(long owner, long item) {
      return new Fact(this, owner, item);
    }

    public boolean isOfNode() {
      return this == NODE || this == SHARE || this == STAGING || this == CAPABILITIES;
    }

    /** Every code is below this. */
    static int codeLimit() {
      return BY_CODE.length;
    }

    static Kind withCode(int code) {
      Kind kind = code >= 0 && code < BY_CODE.length ? BY_CODE[code] : null;
      if (kind == null) {
        throw new Seal.LaterVersion("it has a kind of fact, " + code + ", from a later version");
      }
      return kind;
    }
  }

  /** The id of the job that it belongs to, the negative of its node's number, or else 0. */
  public long subject() {
    return switch (kind) {
      case NODE, SHARE, STAGING, CAPABILITIES -> -owner;
      case JOB_SPEC, JOB, ATTEMPT, STEP, STEP_LAUNCH, EVENT, EVIDENCE, ARRAY_TASKS -> owner;
      case JOB_RESULT, PAST_ATTEMPT, PROGRESS, LOG_TAIL -> owner;
      default -> 0;
    };
  }

  /** A record's own methods go through method handles, which the quick compiler makes slow. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Fact fact
        && kind == fact.kind
        && owner == fact.owner
        && item == fact.item;
  }

  @Override
  public int hashCode() {
    return 31 * (31 * kind.code + Long.hashCode(owner)) + Long.hashCode(item);
  }

  @Override
  public String toString() {
    return "fact " + kind + " " + owner + "." + item;
  }

  @Override
  public int compareTo(Fact other) {
    return ORDER.compare(this, other);
  }
}
