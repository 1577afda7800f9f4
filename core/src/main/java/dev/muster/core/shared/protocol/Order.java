package dev.muster.core.shared.protocol;

import static dev.muster.core.shared.wire.Union.variant;

import dev.muster.api.ExitStatus;
import dev.muster.api.JobSpec;
import dev.muster.api.Signal;
import dev.muster.api.StepSpec;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Fields;
import dev.muster.core.shared.wire.Union;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the controller sends down a tree. Carrying out an order twice is the same as once. */
public sealed interface Order {
  Union<Order> CODEC = codec(JobOutline.SIZED, Codecs.STEP_SPEC);

  /** The layout of orders, given those of their bulky parts. */
  static Union<Order> codec(Codec<JobOutline> jobs, Codec<StepSpec> specs) {
    Codec.Layout<Launch> launch =
        f ->
            new Launch(
                f.field(jobs, Launch::job),
                f.field(StepRef.CODEC, Launch::step),
                f.field(specs, Launch::spec),
                f.field(Footprint.CODEC, Launch::footprint),
                f.int64(Launch::jobTimeLeft),
                f.hasMore() && f.flag(Launch::endsAttempt),
                f.hasMore() ? f.nullable(Codec.TEXT, Launch::reader) : null);
    Codec<Launch> staged = Codec.fields(launch);
    return Union.of(
        Order.class,
        List.of(
            variant(1, Prepare.class, f -> new Prepare(f.field(jobs, Prepare::job))),
            variant(2, Launch.class, launch),
            variant(3, Kill.class, f -> new Kill(f.field(StepRef.CODEC, Kill::step))),
            variant(
                4,
                SendSignal.class,
                f ->
                    new SendSignal(
                        f.field(StepRef.CODEC, SendSignal::step),
                        f.int32(SendSignal::serial),
                        f.field(Codecs.SIGNAL, SendSignal::signal),
                        f.flag(SendSignal::tasksOnly),
                        f.text(SendSignal::announcement))),
            variant(5, Terminate.class, Terminate::layout),
            variant(
                6,
                Limit.class,
                f ->
                    new Limit(
                        f.int64(Limit::attempt),
                        f.int32(Limit::serial),
                        f.int64(Limit::timeLeft),
                        f.text(Limit::announcement))),
            variant(
                7,
                Measure.class,
                f -> new Measure(f.field(StepRef.CODEC, Measure::step), f.int64(Measure::key))),
            variant(
                8,
                Stage.class,
                f -> new Stage(f.int64(Stage::line), f.field(staged, Stage::launch))),
            variant(9, Join.class, f -> new Join(f.int64(Join::attempt), f.int64(Join::line))),
            variant(10, Recall.class, f -> new Recall(f.int64(Recall::attempt)))));
  }

  /** Whether a job's end may soon take the place of the order's receipt, which then lingers. */
  static boolean endsAttempt(Order order) {
    return order instanceof Launch launch && launch.endsAttempt;
  }

  /** Whether it is sent once, and has no receipt. If it is lost, a staged job is recalled later. */
  static boolean isUnconfirmed(Order order) {
    return order instanceof Stage || order instanceof Join;
  }

  /** The same order with this outline of its job's spec, as it would be after encoding. */
  static Order forNodes(Order order, JobSpec outline) {
    if (order instanceof Launch launch) {
      return new Launch(
          launch.job.with(outline),
          launch.step,
          launch.spec,
          launch.footprint,
          launch.jobTimeLeft,
          launch.endsAttempt,
          launch.reader);
    }
    if (order instanceof Stage stage) {
      return new Stage(stage.line, (Launch) forNodes(stage.launch, outline));
    }
    return order instanceof Prepare prepare ? new Prepare(prepare.job.with(outline)) : order;
  }

  /** The attempt that it is about. */
  long attempt();

  /** Run the job's prolog. */
  record Prepare(JobOutline job) implements Order {
    @Override
    public long attempt() {
      return job.attempt();
    }
  }

  /**
   * Start a step's tasks, after the prolog.
   *
   * @param jobTimeLeft nanoseconds until the job's limit, or 0 for none: the node enforces it in
   *     case the controller is away by then
   * @param endsAttempt whether the attempt has only this node and is over when this step is, so
   *     that the node may clean up unasked and answer with {@link Notice.Finished}
   * @param reader the node that reads the step's streamed output, or null if that is not known yet
   */
  record Launch(
      JobOutline job,
      StepRef step,
      StepSpec spec,
      Footprint footprint,
      long jobTimeLeft,
      boolean endsAttempt,
      @Nullable String reader)
      implements Order {
    public Launch(
        JobOutline job,
        StepRef step,
        StepSpec spec,
        Footprint footprint,
        long jobTimeLeft,
        boolean endsAttempt) {
      this(job, step, spec, footprint, jobTimeLeft, endsAttempt, null);
    }

    @Override
    public long attempt() {
      return job.attempt();
    }
  }

  /**
   * Keep this launch, and carry it out in the place of the next attempt of its line to finish. The
   * node says so with a {@link Notice.Handover}.
   *
   * @param line names attempts on this node that all have the same footprint
   */
  record Stage(long line, Launch launch) implements Order {
    /** A node starts no launch that it has kept for this many nanoseconds. */
    public static final long LIFETIME = Duration.ofSeconds(2).toNanos();

    /** The most that the controller stages for one line. */
    public static final int MAX_DEPTH = 1024;

    @Override
    public long attempt() {
      return launch.attempt();
    }
  }

  /** When this attempt finishes, give its place to a launch that is staged for this line. */
  record Join(long attempt, long line) implements Order {}

  /** Release a staged attempt and refuse it from now on, unless it has started. */
  record Recall(long attempt) implements Order {}

  /**
   * Enforce this time limit for the job, in place of its launches' and those with lower serial
   * numbers.
   *
   * @param timeLeft as that of {@link Launch}
   * @param announcement what the job's own output is told when that has passed
   */
  record Limit(long attempt, int serial, long timeLeft, String announcement) implements Order {}

  /** Report what a step has used until now, as if it were the result of a step with this key. */
  record Measure(StepRef step, long key) implements Order {
    @Override
    public long attempt() {
      return step.attempt();
    }
  }

  /** Run the kill sequence on a step, or never start it. */
  record Kill(StepRef step) implements Order {
    @Override
    public long attempt() {
      return step.attempt();
    }
  }

  /**
   * Signal a step. The serial number, from 0 for each step, keeps a repeat from signalling twice.
   *
   * @param announcement as that of {@link Terminate}
   */
  record SendSignal(StepRef step, int serial, Signal signal, boolean tasksOnly, String announcement)
      implements Order {
    @Override
    public long attempt() {
      return step.attempt();
    }
  }

  /**
   * Kill what is left of an attempt, run its epilog, and refuse it from now on.
   *
   * @param announcement what the job's own output is told first; may be empty
   */
  record Terminate(long attempt, Optional<ExitStatus> status, String announcement)
      implements Order {
    public static final Codec<Terminate> CODEC = Codec.fields(Terminate::layout);

    public Terminate(long attempt, Optional<ExitStatus> status) {
      this(attempt, status, "");
    }

    public Terminate announcing(String text) {
      return new Terminate(attempt, status, text);
    }

    private static Terminate layout(Fields<Terminate> f) {
      return new Terminate(
          f.int64(Terminate::attempt),
          Severity.status(f.int32(Terminate::severity)),
          f.added(Codec.TEXT, Terminate::announcement, ""));
    }

    private int severity() {
      return status.map(exit -> Severity.of(exit, false)).orElse(Severity.UNKNOWN);
    }
  }
}
