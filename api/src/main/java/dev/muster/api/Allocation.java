package dev.muster.api;

import java.util.concurrent.CompletableFuture;

/**
 * Nodes that a host holds in order to run steps on them. Only Muster implements it, so methods may
 * be added.
 */
public interface Allocation extends Job, AutoCloseable {
  /** The nodes. */
  HostList nodes();

  /** As {@link Scheduler#start}. */
  CompletableFuture<Step> start(StepSpec spec);

  /** Runs a step, and completes, whatever the verdict, when it has ended. */
  default CompletableFuture<StepInfo> run(StepSpec spec) {
    return start(spec).thenCompose(Step::completion);
  }

  /** Ends the job as COMPLETED, killing any steps. Does not wait: see {@link #completion()}. */
  @Override
  void close();
}
