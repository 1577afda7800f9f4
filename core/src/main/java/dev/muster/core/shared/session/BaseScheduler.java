package dev.muster.core.shared.session;

import static dev.muster.api.SchedulerException.Code.INVALID;
import static dev.muster.api.SchedulerException.Code.NO_RESULT;
import static dev.muster.api.SchedulerException.Code.UNAVAILABLE;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.muster.api.Allocation;
import dev.muster.api.Channel;
import dev.muster.api.ClusterListener;
import dev.muster.api.Job;
import dev.muster.api.JobAttempt;
import dev.muster.api.JobFailedException;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.OutputChunk;
import dev.muster.api.OutputPage;
import dev.muster.api.OutputQuery;
import dev.muster.api.Page;
import dev.muster.api.RecurringJobInfo;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulerException;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepSpec;
import dev.muster.api.Subscription;
import dev.muster.api.TaskInput;
import dev.muster.core.shared.loop.Futures;
import dev.muster.core.shared.loop.LoopFuture;
import dev.muster.core.shared.loop.Outcome;
import dev.muster.core.shared.stream.OutputSource;
import dev.muster.core.shared.stream.StreamClient;
import dev.muster.core.shared.stream.StreamRoute;
import dev.muster.core.shared.view.EventBatch;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** What a scheduler does the same way in the controller's process and in a client's. */
public abstract class BaseScheduler implements Scheduler {

  final StreamClient streams;

  /** A stream that is the caller's now; its route is empty if the step never starts. */
  public record Claim(CompletableFuture<Optional<StreamRoute>> route) {
    /** The same claim, which is made again if the controller restarts after a fault. */
    public Claim outlastingFaults(Supplier<CompletableFuture<Optional<StreamRoute>>> again) {
      return new Claim(
          Futures.ifRefused(
              UNAVAILABLE, route.thenApply(found -> found.map(to -> withEnd(to, again))), again));
    }

    private static StreamRoute withEnd(
        StreamRoute route, Supplier<CompletableFuture<Optional<StreamRoute>>> again) {
      Supplier<CompletableFuture<StreamRoute.End>> later =
          () ->
              again
                  .get()
                  .thenCompose(
                      next -> StreamRoute.ofRun(route.step().key(), next).orElseThrow().end());
      return new StreamRoute(
          route.id(),
          route.step(),
          route.nodes(),
          Futures.ifRefused(UNAVAILABLE, route.end(), later));
    }
  }

  @SuppressWarnings("ArrayRecordComponent") // It is the reader's own copy.
  private record ResultChunk(int rank, Channel channel, long offset, byte[] bytes)
      implements OutputChunk {}

  protected BaseScheduler(StreamClient streams) {
    this.streams = streams;
  }

  /** This scheduler, for requests that come from within a job. */
  public abstract BaseScheduler actingFor(Delegation delegation);

  @Override
  public final Scheduler actingFor(JobAttempt attempt) {
    return actingFor(Delegation.of(attempt));
  }

  /** A stream is given out once, unless its holder asks again. Its nodes know who that is. */
  public abstract CompletableFuture<Claim> claim(StepId step, boolean input, boolean again);

  /** Starts a step. If the caller reads its output, the step's nodes may be told so. */
  protected CompletableFuture<Step> start(JobId job, StepSpec spec, boolean callerReads) {
    return start(job, spec);
  }

  /** Finds a step, provided that it has this key. */
  public abstract CompletableFuture<Step> find(StepId step, Optional<String> key);

  /** As {@link StreamClient.Finder#find}. */
  public abstract CompletableFuture<OutputSource> findOutput(OutputQuery query, long key);

  /** Completes when there are events after the cursor; at once for a cursor beyond the last. */
  public abstract CompletableFuture<EventBatch> eventsAfter(long cursor);

  /** A page of the recurring jobs. */
  public abstract CompletableFuture<Page<RecurringJobInfo>> recurringJobs(Optional<String> after);

  @Override
  public final CompletableFuture<List<RecurringJobInfo>> recurringJobs() {
    return Futures.plain(recurringJobs(Optional.empty(), new ArrayList<>()));
  }

  private CompletableFuture<List<RecurringJobInfo>> recurringJobs(
      Optional<String> after, List<RecurringJobInfo> all) {
    return recurringJobs(after)
        .thenCompose(
            page -> {
              all.addAll(page.items());
              return page.next().isPresent()
                  ? recurringJobs(page.next(), all)
                  : CompletableFuture.completedFuture(List.copyOf(all));
            });
  }

  @Override
  public CompletableFuture<Long> eventCursor() {
    return eventsAfter(Long.MAX_VALUE).thenApply(EventBatch::cursor);
  }

  @Override
  public final CompletableFuture<Allocation> allocate(JobSpec spec) {
    if (!spec.isAllocation()) {
      return CompletableFuture.failedFuture(
          new SchedulerException(INVALID, "a job with a program is submitted, not allocated"));
    }
    CompletableFuture<Allocation> granted = new LoopFuture<>();
    var unused =
        submit(spec)
            .thenCompose(job -> AllocationHandle.whenGranted(this, job))
            .whenComplete(
                (allocation, failure) -> {
                  if (failure != null) {
                    granted.completeExceptionally(failure);
                  } else if (!granted.complete(allocation)) {
                    allocation.close(); // Its caller gave up, so nobody else ever could.
                  }
                });
    return granted;
  }

  @Override
  public final Subscription subscribe(ClusterListener listener) {
    return subscribe(Long.MAX_VALUE, listener);
  }

  @Override
  public final CompletableFuture<Void> output(StepId step, Consumer<? super OutputChunk> reader) {
    requireNonNull(reader);
    CompletableFuture<Boolean> stored = isStored(step);
    Consumer<byte[]> last =
        result -> {
          if (result.length > 0) {
            reader.accept(new ResultChunk(0, Channel.STDOUT, 0, result));
          }
        };
    return claim(step, false, false)
        .thenCompose(claim -> streams.readRest(claim.route, reader))
        .thenCompose(done -> stored)
        .thenCompose(is -> is ? resultOf(step.job()).thenAccept(last) : completedFuture(null));
  }

  @Override
  public final CompletableFuture<OutputPage> output(OutputQuery query) {
    return streams.page(this::findOutput, requireNonNull(query));
  }

  @Override
  public final CompletableFuture<Void> follow(
      OutputQuery query, Consumer<? super OutputPage> reader) {
    return streams.follow(this::findOutput, requireNonNull(query), requireNonNull(reader));
  }

  @Override
  public final CompletableFuture<Step> find(StepId step) {
    return find(step, Optional.empty());
  }

  @Override
  public final CompletableFuture<byte[]> readOutput(StepId step) {
    return isStored(step).thenCompose(is -> is ? resultOf(step.job()) : collect(step, false));
  }

  /** Whether the step's standard output is its job's result, and so not in its stream. */
  private CompletableFuture<Boolean> isStored(StepId step) {
    return step.isBatch()
        ? job(step.job()).thenApply(job -> job.spec().output().isResult() && job.array().isEmpty())
        : completedFuture(false);
  }

  private CompletableFuture<byte[]> resultOf(JobId job) {
    return find(job)
        .thenCompose(Job::result)
        .exceptionallyCompose(
            failure ->
                CompletableFuture.failedFuture(
                    new Outcome<>(null, failure).failure() instanceof JobFailedException ended
                        ? new SchedulerException(
                            NO_RESULT, "the function has no result. " + ended.getMessage(), ended)
                        : failure));
  }

  /** Starts afresh with each attempt. A numbered step has no successor in the next one. */
  private CompletableFuture<byte[]> collect(StepId step, boolean again) {
    CollectedOutput collected = new CollectedOutput(step);
    return claim(step, false, again)
        .thenCompose(claim -> streams.read(claim.route, Map.of(), collected))
        .thenApply(done -> collected.toBytes())
        .exceptionallyCompose(
            failure ->
                step.isBatch() && isRequeue(failure)
                    ? collect(step, true)
                    : CompletableFuture.failedFuture(failure));
  }

  private static boolean isRequeue(Throwable failure) {
    return new Outcome<>(null, failure).failure() instanceof SchedulerException refusal
        && refusal.code() == SchedulerException.Code.REQUEUED;
  }

  @Override
  public final CompletableFuture<TaskInput> input(StepId step) {
    return claim(step, true, false).thenApply(claim -> streams.write(claim.route));
  }

  /** Submits a spec whose key has just been made up, and so cannot be in the archive. */
  protected CompletableFuture<Job> submitNew(JobSpec spec) {
    return submit(spec);
  }
}
