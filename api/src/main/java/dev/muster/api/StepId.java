package dev.muster.api;

import static java.util.Objects.requireNonNull;

import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Names a step of a job's latest attempt. Numbers start again at 0 after a requeue. */
public final class StepId {
  private static final int BATCH = -1;
  private static final int EXTERN = -2;

  private final JobId job;
  private final int number;

  private StepId(JobId job, int number) {
    this.job = requireNonNull(job);
    this.number = number;
  }

  /** A numbered step. */
  public static StepId of(JobId job, int number) {
    return new StepId(job, Checks.range("a step number", number, 0, Integer.MAX_VALUE));
  }

  /** The step that runs the job's own program. */
  public static StepId batch(JobId job) {
    return new StepId(job, BATCH);
  }

  /** The container that every node holds for the job under {@link PrologFlag#CONTAIN}. */
  public static StepId extern(JobId job) {
    return new StepId(job, EXTERN);
  }

  /** The job that the step belongs to. */
  public JobId job() {
    return job;
  }

  /** The number; empty for the batch and extern steps. */
  public OptionalInt number() {
    return number < 0 ? OptionalInt.empty() : OptionalInt.of(number);
  }

  /** Whether this is the batch step. */
  public boolean isBatch() {
    return number == BATCH;
  }

  /** Whether this is the extern step. */
  public boolean isExtern() {
    return number == EXTERN;
  }

  /** {@code batch}, {@code extern} or the number. */
  public String name() {
    return isBatch() ? "batch" : isExtern() ? "extern" : Integer.toString(number);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof StepId id && id.job.equals(job) && id.number == number;
  }

  @Override
  public int hashCode() {
    return 31 * job.hashCode() + number;
  }

  /** For example {@code 42.0} or {@code 42.batch}. */
  @Override
  public String toString() {
    return job + "." + name();
  }
}
