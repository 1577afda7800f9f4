package dev.muster.api;

import static java.util.Objects.requireNonNull;

import java.time.Duration;

/** A signal that a job gets, once in each attempt, some time before its time is up. Immutable. */
public final class TimeWarning {
  private final Signal signal;
  private final Duration before;
  private final boolean forBatchStep;

  private TimeWarning(Signal signal, Duration before, boolean forBatchStep) {
    this.signal = requireNonNull(signal);
    this.before = Checks.notNegative("a warning's lead", before);
    this.forBatchStep = forBatchStep;
  }

  /** Signals the processes of the job's numbered steps, and not its own program. */
  public static TimeWarning toSteps(Signal signal, Duration before) {
    return new TimeWarning(signal, before, false);
  }

  /** Signals the job's own program, and neither what it has started nor its numbered steps. */
  public static TimeWarning toBatchStep(Signal signal, Duration before) {
    return new TimeWarning(signal, before, true);
  }

  /** The signal. */
  public Signal signal() {
    return signal;
  }

  /** How long before the end it is sent. */
  public Duration before() {
    return before;
  }

  /** Whether it goes to the job's own program, in place of its numbered steps. */
  public boolean forBatchStep() {
    return forBatchStep;
  }

  @Override
  public String toString() {
    return signal
        + " to "
        + (forBatchStep ? "the batch step " : "steps ")
        + before
        + " before the end";
  }
}
