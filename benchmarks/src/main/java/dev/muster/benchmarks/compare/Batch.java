package dev.muster.benchmarks.compare;

import static com.google.common.base.Preconditions.checkState;

import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Scheduler;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/** Pushes jobs through a scheduler's public API, from submission to completion. */
final class Batch {
  /** As many as a host would have on its way, and enough to keep every CPU busy. */
  private static final int IN_FLIGHT = 4096;

  private Batch() {}

  static double jobsPerSecond(Scheduler scheduler, Supplier<JobSpec> specs, int count)
      throws Exception {
    Semaphore room = new Semaphore(IN_FLIGHT);
    AtomicInteger completed = new AtomicInteger();
    double rate =
        Race.perSecond(
            count,
            () -> {
              for (int i = 0; i < count; i++) {
                room.acquire();
                var unused =
                    scheduler
                        .submit(specs.get())
                        .thenCompose(Job::completion)
                        .whenComplete(
                            (job, failure) -> {
                              completed.addAndGet(
                                  job != null && job.state() == JobState.COMPLETED ? 1 : 0);
                              room.release();
                            });
              }
              checkState(room.tryAcquire(IN_FLIGHT, 10, TimeUnit.MINUTES), "the jobs did not end");
            });
    checkState(completed.get() == count, "%s of %s jobs completed", completed, count);
    return rate;
  }
}
