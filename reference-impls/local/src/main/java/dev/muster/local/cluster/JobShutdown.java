package dev.muster.local.cluster;

import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobState;
import dev.muster.api.Scheduler;
import dev.muster.api.Signal;
import dev.muster.process.threads.Deadline;
import dev.muster.process.threads.Stages;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;

/** Ends a cluster's jobs while its controller still runs, so that each gets its verdict. */
public final class JobShutdown {
  private static final Duration GRACE = Duration.ofSeconds(2);
  private static final JobQuery PENDING = JobQuery.all().inState(JobState.PENDING);
  private static final JobQuery ACTIVE =
      JobQuery.all().inState(JobState.CONFIGURING, JobState.RUNNING, JobState.COMPLETING);

  private JobShutdown() {}

  /** Cancels every job, and kills those that outlast a short grace. Waits a bounded time. */
  public static void endAll(Scheduler scheduler) {
    // The queue first, or its jobs would start on the nodes that the others leave.
    Deadline.after(GRACE).awaitDone(forEach(scheduler, PENDING, scheduler::cancel));
    if (!endActive(scheduler, scheduler::cancel)) {
      endActive(scheduler, job -> scheduler.signal(job, Signal.KILL));
    }
  }

  private static boolean endActive(Scheduler scheduler, Function<JobId, CompletionStage<?>> end) {
    Queue<CompletionStage<?>> completions = new ConcurrentLinkedQueue<>();
    CompletionStage<Void> told =
        forEach(
            scheduler,
            ACTIVE,
            job -> {
              completions.add(scheduler.find(job).thenCompose(Job::completion));
              return end.apply(job);
            });
    return Deadline.after(GRACE)
        .awaitDone(told.thenCompose(all -> Stages.all(completions.stream())));
  }

  /** Acts on a page of jobs at a time. A refusal only means that the job has moved on. */
  private static CompletionStage<Void> forEach(
      Scheduler scheduler, JobQuery query, Function<JobId, CompletionStage<?>> action) {
    return scheduler
        .jobs(query)
        .thenCompose(
            page ->
                Stages.all(page.items().stream().map(JobInfo::id).map(action))
                    .exceptionally(refused -> null)
                    .thenCompose(
                        done ->
                            page.next()
                                .map(token -> forEach(scheduler, query.after(token), action))
                                .orElse(Stages.DONE)));
  }
}
