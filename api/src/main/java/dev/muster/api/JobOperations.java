package dev.muster.api;

import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The part of a {@link Scheduler} that submits, changes and follows jobs and their steps. Only
 * Muster implements it, so methods may be added.
 */
public interface JobOperations {
  /** Queues a job. One that the cluster's nodes could never run is refused with the reason. */
  CompletableFuture<Job> submit(JobSpec spec);

  /**
   * Is refused as {@link #submit} would now refuse this job, but queues nothing. The {@link
   * dev.muster.api.spi.Admission} is asked as for a submission.
   */
  default CompletableFuture<Void> check(JobSpec spec) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("check"));
  }

  /** Queues a job of a {@link Task}. */
  default <R extends @Nullable Object> CompletableFuture<TypedJob<R>> submit(
      TypedJob.Builder<R> job) {
    Task<?, R> task = job.task();
    return submit(job.build()).thenApply(queued -> TypedJob.of(task, queued));
  }

  /**
   * Queues a {@link JobSpec#allocation()}, and completes when it is granted. To learn its id while
   * it still waits, {@link #submit} it instead, and end it with {@link #finish}. If the future was
   * cancelled or timed out meanwhile, the nodes are given back at once.
   */
  CompletableFuture<Allocation> allocate(JobSpec spec);

  /** Finds a job again. */
  CompletableFuture<Job> find(JobId job);

  /** Finds a job of a task again, or one {@linkplain JobId#task task} of an array of them. */
  default <R extends @Nullable Object> CompletableFuture<TypedJob<R>> find(
      Task<?, R> task, JobId job) {
    return find(job).thenApply(found -> TypedJob.of(task, found));
  }

  /** Finds a step of a job's latest attempt again. */
  CompletableFuture<Step> find(StepId step);

  /** Adds a step to a running job, and completes when it has its id. It may still wait for CPUs. */
  CompletableFuture<Step> start(JobId job, StepSpec spec);

  /**
   * Ends a running allocation: as COMPLETED if the status is success, else as FAILED. It is
   * OUT_OF_MEMORY if the status is that of a step which ran out.
   */
  CompletableFuture<Void> finish(JobId job, ExitStatus status);

  /** Starts a job's {@link JobSpec#lease()} afresh. Refused once the job is ending. */
  CompletableFuture<Void> renew(JobId job);

  /** Sends a signal, once, to the processes of every step of a job, batch included. */
  CompletableFuture<Void> signal(JobId job, Signal signal);

  /** Sends a signal, once, to some of a job's processes. It is no error if there are none. */
  default CompletableFuture<Void> signal(JobId job, Signal signal, SignalScope scope) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("signal"));
  }

  /** Sends a signal, once, to the processes of a step. */
  CompletableFuture<Void> signal(StepId step, Signal signal);

  /**
   * Begins to end a job. Harmless if it is ending or has ended. If the job is staged on a node that
   * stays silent, this fails with {@code OUTCOME_UNKNOWN}, and the job is cancelled all the same.
   */
  CompletableFuture<Void> cancel(JobId job);

  /**
   * Cancels a job only if it is pending, so that one which has just started runs on. Of an array it
   * cancels the tasks that still {@linkplain ArrayProgress#waiting() wait as part of it}.
   */
  default CompletableFuture<Void> cancelPending(JobId job) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("cancelPending"));
  }

  /**
   * Begins to end the tasks of an array that have these indexes, of which there may be 1,048,576.
   * Those that wait as part of it never become jobs of their own, and so cannot be requeued.
   *
   * @return the indexes that the array lacks. A job that is no array lacks all
   */
  default CompletableFuture<Optional<JobArray>> cancel(JobId array, JobArray tasks) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("cancel"));
  }

  /** As {@link #cancel(JobId, JobArray)}, but only for the tasks that are pending. */
  default CompletableFuture<Optional<JobArray>> cancelPending(JobId array, JobArray tasks) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("cancelPending"));
  }

  /**
   * Begins to end a step. Its job goes on, unless this is the batch step. Harmless if it has ended,
   * but NOT_FOUND once it is forgotten.
   */
  CompletableFuture<Void> cancel(StepId step);

  /** Keeps a pending job from starting. */
  CompletableFuture<Void> hold(JobId job);

  /**
   * As {@link #hold}, but the job's owner may release it even if an administrator has asked. An
   * administrator's request takes the place of any other hold.
   */
  default CompletableFuture<Void> holdForOwner(JobId job) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("holdForOwner"));
  }

  /** Lets a held job start. It also lifts the hold of a job that is not yet back in the queue. */
  CompletableFuture<Void> release(JobId job);

  /** Ends a job's present attempt, if it has one, and queues it again. Not for allocations. */
  CompletableFuture<Void> requeue(JobId job);

  /** A {@link #requeue} and a {@link #hold} in one, so that the job cannot start in between. */
  default CompletableFuture<Void> requeueHeld(JobId job) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("requeueHeld"));
  }

  /**
   * As {@link #requeue}, for a job that asks for it itself. It ends only the attempt that has this
   * many {@linkplain JobInfo#restarts() restarts}, and does nothing once that one has been
   * requeued, so it is harmless to repeat. It is refused if the job has ended or was cancelled.
   */
  default CompletableFuture<Void> requeueAttempt(JobId job, int restarts) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("requeueAttempt"));
  }

  /**
   * Changes a job, a task, or an array with all its unfinished tasks, and gives it as it then is.
   * The change is checked as a submission is, also by the {@link dev.muster.api.spi.Admission},
   * which may amend it. It is made whole or not at all, and goes into the job's history.
   *
   * <p>Partitions, a begin time and a dependency need a pending job. An array's tasks that have
   * started keep theirs. Only an administrator may raise a priority, or the time limit of a job
   * that has nodes. A limit cannot be raised into another reservation, and a dependency is refused
   * if it would make a cycle or can never be met.
   *
   * <p>A running job's new time limit is confirmed once all its nodes have it, which takes {@link
   * ClusterConfig#nodeTimeout()} at most. If a node has ended the job at the old limit by then,
   * this fails with WRONG_STATE, and the change holds only for later attempts. After
   * OUTCOME_UNKNOWN it is safe to ask again.
   */
  default CompletableFuture<JobInfo> update(JobId job, JobUpdate update) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("update"));
  }

  /** A snapshot of a job. */
  CompletableFuture<JobInfo> job(JobId job);

  /** A snapshot of a step. */
  CompletableFuture<StepInfo> step(StepId step);

  /**
   * What a job's latest attempt has used until now. The nodes of its first 1,000 running steps are
   * asked, and have five seconds to answer; what has ended comes from its record. It is for the
   * job's owner and for administrators.
   */
  default CompletableFuture<UsageReport> usage(JobId job) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("usage"));
  }

  /** As {@link #usage(JobId)}, for one step. */
  default CompletableFuture<UsageReport> usage(StepId step) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("usage"));
  }

  /**
   * A page of jobs. A spec that has an environment, a script or an input is {@linkplain
   * JobSpec#isAbridged() abridged}, unless the query asks for {@linkplain JobQuery#withWholeSpecs()
   * whole specs}.
   */
  CompletableFuture<Page<JobInfo>> jobs(JobQuery query);

  /**
   * How many jobs a query lists on all its pages together. With an archive it is quick if the query
   * goes only by id, state, user and end; anything else has to read each record.
   */
  default CompletableFuture<Long> count(JobQuery query) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("count"));
  }

  /** What a job is waiting for, or how it ended. */
  CompletableFuture<Explanation> why(JobId job);

  /** What a step is waiting for, or how it ended. */
  CompletableFuture<Explanation> why(StepId step);

  /**
   * Reads the output that a step sends to {@link Redirect#stream()}, from its start. May be called
   * before the step starts and until {@link ClusterConfig#outputRetention()} after it ends, once.
   *
   * <p>The reader is called on the callback executor, one chunk at a time, in order for each task
   * and channel. While it blocks, the tasks are held back. If it throws, the future fails and the
   * rest is discarded. The future completes when the step has ended and all its output was read.
   *
   * <p>It fails with NO_RESULT if the step never starts or is a function that does not complete,
   * and with REQUEUED if the program's job is requeued: ask again for the next attempt. A host that
   * has restarted may ask again too, and gets what its earlier reader had not consumed.
   */
  CompletableFuture<Void> output(StepId step, Consumer<? super OutputChunk> reader);

  /**
   * All of a step's streamed standard output, task after task, up to 64 MiB: for a function, its
   * result. If a program's job is requeued, this gives the output of its final attempt. It fails as
   * {@link #output} does, and also if an earlier reader has taken a part. A job's {@linkplain
   * Job#result() stored result} can be read any number of times.
   */
  CompletableFuture<byte[]> readOutput(StepId step);

  /**
   * Reads a page of a job's output, and waits for no more to be written. Any number of readers may
   * do so, at any time, and none of them holds the job back. It is for the job's owner and for
   * administrators.
   *
   * <p>It fails with WRONG_STATE if the output is discarded or inherited, with OUTPUT_LOST if its
   * file cannot be read, and with UNAVAILABLE if a running job's node has it and does not answer.
   */
  default CompletableFuture<OutputPage> output(OutputQuery query) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("output"));
  }

  /**
   * Reads a job's output page after page, as {@link #output(OutputQuery)} does, through all its
   * attempts, and completes after the {@linkplain OutputPage#isLast() last}. New output comes
   * within about a second. A page that says nothing is left out.
   *
   * <p>The reader is called on the callback executor, one page at a time. While it blocks, nothing
   * more is fetched for it. If it throws, the future fails. Cancelling the future ends the reading.
   * After a failure, go on from the last page's {@link OutputPage#next()}.
   */
  default CompletableFuture<Void> follow(OutputQuery query, Consumer<? super OutputPage> reader) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("follow"));
  }

  /** Opens the input of a step that takes it from {@link Redirect#stream()}. Once for each step. */
  CompletableFuture<TaskInput> input(StepId step);

  /**
   * Declares a recurring job, or replaces the one of its name. It is harmless to repeat, so every
   * instance of an application can do it at each start: the job stays paused if it is, and keeps
   * its place unless its expression or zone has changed. A user's key can replace only its own.
   *
   * <p>There may be 10,000, and a user's key may have 1,000. A controller with no {@link
   * dev.muster.api.spi.Cron} refuses them all.
   */
  default CompletableFuture<RecurringJobInfo> schedule(RecurringJob job) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("schedule"));
  }

  /** Removes a recurring job. The runs that are jobs already go on. Harmless if there is none. */
  default CompletableFuture<Void> unschedule(String name) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("unschedule"));
  }

  /** Has a recurring job make no runs. The runs that are jobs already go on. Harmless to repeat. */
  default CompletableFuture<Void> pauseRecurring(String name) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("pauseRecurring"));
  }

  /** Ends a recurring job's pause, whose runs are not made up for. Harmless to repeat. */
  default CompletableFuture<Void> resumeRecurring(String name) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("resumeRecurring"));
  }

  /** The recurring jobs, in the order of their first declaration. */
  default CompletableFuture<List<RecurringJobInfo>> recurringJobs() {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("recurringJobs"));
  }
}
