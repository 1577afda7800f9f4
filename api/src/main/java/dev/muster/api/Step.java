package dev.muster.api;

import java.util.concurrent.CompletableFuture;

/**
 * A handle on a step. Cancelling its future does not cancel the step. Only Muster implements it, so
 * methods may be added.
 */
public interface Step {
  /** The id. */
  StepId id();

  /** Completes when the step has its CPUs and nodes, or has ended without them. */
  CompletableFuture<StepInfo> started();

  /** Completes, whatever the verdict, when the step has ended on all its nodes. */
  CompletableFuture<StepInfo> completion();
}
