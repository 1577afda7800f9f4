package dev.muster.api;

import java.util.concurrent.CompletableFuture;

/**
 * A handle on a job. Cancelling one of its futures does not cancel the job. Only Muster implements
 * it, so methods may be added.
 */
public interface Job {
  /** The id. */
  JobId id();

  /** Completes when the job is RUNNING for the first time, or has ended without ever running. */
  CompletableFuture<JobInfo> started();

  /** Completes, whatever the verdict, when the job has ended and its nodes are released. */
  CompletableFuture<JobInfo> completion();
}
