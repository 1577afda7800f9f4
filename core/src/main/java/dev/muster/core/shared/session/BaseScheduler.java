package dev.muster.core.shared.session;

import static dev.muster.api.SchedulerException.Code.INVALID;
import static java.util.Objects.requireNonNull;

import dev.muster.api.Allocation;
import dev.muster.api.ClusterListener;
import dev.muster.api.JobSpec;
import dev.muster.api.OutputChunk;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulerException;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.Subscription;
import dev.muster.api.TaskInput;
import dev.muster.core.shared.loop.LoopFuture;
import dev.muster.core.shared.loop.Outcome;
import dev.muster.core.shared.stream.StreamClient;
import dev.muster.core.shared.stream.StreamRoute;
import dev.muster.core.shared.view.EventBatch;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** What a scheduler does the same way in the controller's process and in a client's. */
public abstract class BaseScheduler implements Scheduler {

  private final StreamClient streams;

  /** A stream that is the caller's now; its route is empty if the step never starts. */
  public record Claim(CompletableFuture<Optional<StreamRoute>> route) {}

  protected BaseScheduler(StreamClient streams) {
    this.streams = streams;
  }

  /** A stream is given out once, unless its holder asks again. Its nodes know who that is. */
  public abstract CompletableFuture<Claim> claim(StepId step, boolean input, boolean again);

  /** Finds a step, provided that it has this key. */
  public abstract CompletableFuture<Step> find(StepId step, Optional<String> key);

  /** Completes when there are events after the cursor; at once for a cursor beyond the last. */
  public abstract CompletableFuture<EventBatch> eventsAfter(long cursor);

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
    return claim(step, false, false).thenCompose(claim -> streams.readRest(claim.route, reader));
  }

  @Override
  public final CompletableFuture<Step> find(StepId step) {
    return find(step, Optional.empty());
  }

  @Override
  public final CompletableFuture<byte[]> readOutput(StepId step) {
    return collect(step, false);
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
}
