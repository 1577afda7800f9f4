package dev.muster.core.controller.job;

import dev.muster.api.ExitStatus;
import dev.muster.api.JobState;
import dev.muster.api.Retry;
import dev.muster.api.StepInfo;
import dev.muster.api.StepState;
import dev.muster.api.TaskException;
import dev.muster.core.controller.step.Steps;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;

/**
 * Why an attempt ends.
 *
 * @param state what the job becomes unless it is requeued
 * @param reason the root cause
 * @param nodeFault whether a node is to blame, so that another attempt may do better
 * @param retryable whether the job itself has failed, in a way that its {@link Retry} covers
 */
record Verdict(JobState state, String reason, boolean nodeFault, boolean retryable) {
  static final Verdict CANCELLED = cancelled("cancelled on request");
  static final Verdict REQUEUED = cancelled("requeued on request");

  private static final Verdict DONE = of(JobState.COMPLETED, "its program is done");

  static Verdict of(JobState state, String reason) {
    return new Verdict(state, reason, false, false);
  }

  static Verdict cancelled(String reason) {
    return of(JobState.CANCELLED, reason);
  }

  static Verdict ofNode(JobState state, String reason) {
    return new Verdict(state, reason, true, false);
  }

  /** What becomes of a job whose batch or extern step has ended in this state. */
  static JobState after(StepState step) {
    return switch (step) {
      case COMPLETED -> JobState.COMPLETED;
      case OUT_OF_MEMORY -> JobState.OUT_OF_MEMORY;
      default -> JobState.FAILED;
    };
  }

  /**
   * The verdict that a batch step gives its job. A script that fails after one of its steps has
   * failed usually only passes that on, so the step comes first.
   */
  static Verdict ofBatch(StepInfo batch, Steps steps) {
    if (batch.state() == StepState.COMPLETED && batch.reason().isEmpty()) {
      return DONE;
    }
    String own = batch.reason().orElse(DONE.reason);
    if (batch.state() != StepState.FAILED) {
      return of(after(batch.state()), own);
    }
    return steps
        .failureBehind(batch.exitStatus())
        .map(step -> afterFailure(step, batch.exitStatus(), "its program failed: " + own))
        .orElseGet(() -> of(JobState.FAILED, own));
  }

  /** As {@link #ofBatch}, for an allocation that its holder has finished. */
  static Verdict ofHolder(ExitStatus status, Optional<Steps> steps) {
    String own = "its holder ended it with " + status;
    if (status.succeeded()) {
      return of(JobState.COMPLETED, own);
    }
    return steps
        .flatMap(all -> all.failureBehind(Optional.of(status)))
        .map(step -> afterFailure(step, Optional.of(status), own))
        .orElseGet(() -> of(JobState.FAILED, own));
  }

  private static Verdict afterFailure(StepInfo step, Optional<ExitStatus> exit, String then) {
    boolean outOfMemory = step.state() == StepState.OUT_OF_MEMORY && Steps.passesOn(exit, step);
    String first = "step " + step.id() + " was " + step.state() + ": " + step.reason().orElse("");
    JobState state = outOfMemory ? JobState.OUT_OF_MEMORY : JobState.FAILED;
    return of(state, first + "; then " + then);
  }

  Verdict retryableIf(boolean covered) {
    return new Verdict(state, reason, nodeFault, covered);
  }

  /**
   * This verdict of a batch step under its job's rule. A step that was cancelled or ended by a
   * signal through Muster has not failed by itself.
   */
  Verdict under(Retry rule, StepInfo batch, Optional<TaskException> thrown) {
    Set<String> classes = new HashSet<>();
    for (TaskException next = thrown.orElse(null); next != null; next = next.getCause()) {
      classes.addAll(next.classNames());
    }
    return retryableIf(
        state == JobState.OUT_OF_MEMORY
            ? rule.coversOutOfMemory()
            : batch.state() == StepState.FAILED
                && batch.exitStatus().filter(status -> rule.covers(status, classes)).isPresent());
  }

  /** Whether the attempt ends only so that there can be another. */
  boolean isRequeue() {
    return state == JobState.CANCELLED && reason.startsWith("requeued");
  }

  /** What becomes of the steps that are still running. */
  StepState forSteps() {
    return switch (state) {
      case TIMEOUT -> StepState.TIMEOUT;
      case NODE_FAIL -> StepState.NODE_FAIL;
      default -> StepState.CANCELLED;
    };
  }
}
