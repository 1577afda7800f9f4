package dev.muster.core.shared.protocol;

import dev.muster.api.NodeHold;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Optional;

/**
 * What an agent tells the controller directly. Notices arrive once and in order, so a node is
 * drained before the release that would have let the next job in.
 */
public sealed interface Notice {
  /** Writes the notice's tag, then its fields. */
  void write(WireWriter out);

  /** Empty for a notice that a later version added. */
  static Optional<Notice> read(WireReader in) {
    return Optional.ofNullable(
        switch (in.getInt()) {
          case PrologDone.TAG -> new PrologDone(in.getLong(), in.getString());
          case StepTrouble.TAG ->
              new StepTrouble(StepRef.read(in), Fields.getEnum(in, Trouble.class), in.getString());
          case Stuck.TAG -> new Stuck(in.getLong());
          case Released.TAG -> new Released(in.getLong());
          case Captured.TAG -> new Captured(in.getLong(), in.getString(), in.getString());
          case Hold.TAG ->
              new Hold(
                  Fields.getEnum(in, NodeHold.Cause.class),
                  in.getString(),
                  in.getString(),
                  in.getBoolean());
          case Unhold.TAG -> new Unhold(Fields.getEnum(in, NodeHold.Cause.class), in.getString());
          case Leaving.TAG -> new Leaving(in.getFixedLong(), in.getBoolean());
          default -> null;
        });
  }

  /** For a stored notice, which must not be skipped. */
  static Notice readKnown(WireReader in) {
    return read(in).orElseThrow(() -> new WireException("it has a notice from a later version"));
  }

  /** A notice that matters only while its attempt has a share of the node. */
  sealed interface OfAttempt extends Notice {
    long attempt();
  }

  /** The prolog has ended; the failure is empty if it went well. */
  record PrologDone(long attempt, String failure) implements OfAttempt {
    static final int TAG = 1;

    @Override
    public void write(WireWriter out) {
      out.putInt(TAG).putLong(attempt).putString(failure);
    }
  }

  /** What can go wrong with a step on one node. */
  enum Trouble {
    /** Only explains the status that will follow. Lines after the first are evidence. */
    REMARK,
    /** The step cannot go on, through the job's own fault. */
    STEP_FAILED,
    OUT_OF_MEMORY,
    NODE_FAULT,
    STEP_TIMEOUT,
    JOB_TIMEOUT
  }

  /** Reaches the controller before this node's result for the step does. */
  record StepTrouble(StepRef step, Trouble trouble, String message) implements OfAttempt {
    static final int TAG = 2;

    @Override
    public long attempt() {
      return step.attempt();
    }

    @Override
    public void write(WireWriter out) {
      step.write(out.putInt(TAG));
      Fields.putEnum(out, trouble);
      out.putString(message);
    }
  }

  /** Only unkillable processes are left. The job may end, but its share stays reserved. */
  record Stuck(long attempt) implements OfAttempt {
    static final int TAG = 3;

    @Override
    public void write(WireWriter out) {
      out.putInt(TAG).putLong(attempt);
    }
  }

  /** Nothing of the attempt is left here, and all its results were confirmed. */
  record Released(long attempt) implements OfAttempt {
    static final int TAG = 4;

    @Override
    public void write(WireWriter out) {
      out.putInt(TAG).putLong(attempt);
    }
  }

  /** Evidence of something stuck. The attempt is 0 if no job is concerned. */
  record Captured(long attempt, String summary, String text) implements Notice {
    static final int TAG = 5;

    @Override
    public void write(WireWriter out) {
      out.putInt(TAG).putLong(attempt).putString(summary).putString(text);
    }
  }

  /** Drain this node, or with {@code fail} put it in FAIL. */
  record Hold(NodeHold.Cause cause, String author, String reason, boolean fail) implements Notice {
    static final int TAG = 6;

    @Override
    public void write(WireWriter out) {
      Fields.putEnum(out.putInt(TAG), cause);
      out.putString(author).putString(reason).putBoolean(fail);
    }
  }

  /** Lift a hold that this node placed. */
  record Unhold(NodeHold.Cause cause, String author) implements Notice {
    static final int TAG = 7;

    @Override
    public void write(WireWriter out) {
      Fields.putEnum(out.putInt(TAG), cause);
      out.putString(author);
    }
  }

  /**
   * This agent is going, and kills its jobs or leaves them to the next, which may be the sender.
   */
  record Leaving(long instance, boolean killsJobs) implements Notice {
    static final int TAG = 8;

    @Override
    public void write(WireWriter out) {
      out.putInt(TAG).putFixedLong(instance).putBoolean(killsJobs);
    }
  }
}
