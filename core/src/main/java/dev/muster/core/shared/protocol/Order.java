package dev.muster.core.shared.protocol;

import dev.muster.api.ExitStatus;
import dev.muster.api.Signal;
import dev.muster.api.StepSpec;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Optional;

/** What the controller sends down a tree. Carrying out an order twice is the same as once. */
public sealed interface Order {
  /** The attempt that it is about. */
  long attempt();

  /** Writes the order's tag, then its fields. */
  void write(WireWriter out);

  default byte[] encode() {
    WireWriter out = new WireWriter(256);
    write(out);
    return out.toBytes();
  }

  /** Empty for an order that a later version added. */
  static Optional<Order> read(WireReader in) {
    return Optional.ofNullable(
        switch (in.getInt()) {
          case Prepare.TAG -> new Prepare(JobOutline.read(in.getRecord()));
          case Launch.TAG -> Launch.read(in);
          case Kill.TAG -> new Kill(StepRef.read(in));
          case SendSignal.TAG ->
              new SendSignal(
                  StepRef.read(in),
                  in.getInt(),
                  Codecs.SIGNAL.read(in),
                  in.getBoolean(),
                  in.hasMore() ? in.getString() : "");
          case Terminate.TAG -> Terminate.readFields(in);
          default -> null;
        });
  }

  /** Run the job's prolog. */
  record Prepare(JobOutline job) implements Order {
    static final int TAG = 1;

    @Override
    public long attempt() {
      return job.attempt();
    }

    @Override
    public void write(WireWriter out) {
      out.putInt(TAG).putRecord(job::write);
    }
  }

  /**
   * Start a step's tasks, after the prolog.
   *
   * @param jobTimeLeft nanoseconds until the job's limit, or 0 for none: the node enforces it in
   *     case the controller is away by then
   */
  record Launch(JobOutline job, StepRef step, StepSpec spec, Footprint footprint, long jobTimeLeft)
      implements Order {
    static final int TAG = 2;

    @Override
    public long attempt() {
      return job.attempt();
    }

    @Override
    public void write(WireWriter out) {
      out.putInt(TAG).putRecord(job::write);
      step.write(out);
      out.putRecord(record -> SpecCodec.putStep(record, spec));
      out.putRecord(footprint::write).putLong(jobTimeLeft);
    }

    private static Launch read(WireReader in) {
      return new Launch(
          JobOutline.read(in.getRecord()),
          StepRef.read(in),
          Codecs.STEP_SPEC.read(in),
          Footprint.read(in.getRecord()),
          in.getLong());
    }
  }

  /** Run the kill sequence on a step, or never start it. */
  record Kill(StepRef step) implements Order {
    static final int TAG = 3;

    @Override
    public long attempt() {
      return step.attempt();
    }

    @Override
    public void write(WireWriter out) {
      step.write(out.putInt(TAG));
    }
  }

  /**
   * Signal a step. The serial number, from 0 for each step, keeps a repeat from signalling twice.
   *
   * @param announcement as that of {@link Terminate}
   */
  record SendSignal(StepRef step, int serial, Signal signal, boolean tasksOnly, String announcement)
      implements Order {
    static final int TAG = 4;

    @Override
    public long attempt() {
      return step.attempt();
    }

    @Override
    public void write(WireWriter out) {
      step.write(out.putInt(TAG));
      out.putInt(serial).putInt(signal.number()).putBoolean(tasksOnly).putString(announcement);
    }
  }

  /**
   * Kill what is left of an attempt, run its epilog, and refuse it from now on.
   *
   * @param announcement what the job's own output is told first; may be empty
   */
  record Terminate(long attempt, Optional<ExitStatus> status, String announcement)
      implements Order {
    static final int TAG = 5;

    public Terminate(long attempt, Optional<ExitStatus> status) {
      this(attempt, status, "");
    }

    public Terminate announcing(String text) {
      return new Terminate(attempt, status, text);
    }

    @Override
    public void write(WireWriter out) {
      writeFields(out.putInt(TAG));
    }

    public void writeFields(WireWriter out) {
      writeBrief(out);
      out.putString(announcement);
    }

    public static Terminate readFields(WireReader in) {
      return readBrief(in).announcing(in.hasMore() ? in.getString() : "");
    }

    /** Without the announcement, for a list whose entries cannot grow. */
    void writeBrief(WireWriter out) {
      out.putLong(attempt)
          .putInt(status.map(exit -> Severity.of(exit, false)).orElse(Severity.UNKNOWN));
    }

    static Terminate readBrief(WireReader in) {
      return new Terminate(in.getLong(), Severity.status(in.getInt()));
    }
  }
}
