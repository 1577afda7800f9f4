package dev.muster.slurm.srun;

import dev.muster.api.AgentScheduler;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulerException;
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.TaskInput;
import dev.muster.api.spi.JobContext;
import dev.muster.slurm.task.Attributes;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** All that {@code srun} does with the scheduler, for one attempt of one job. */
final class JobSteps {
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(30);
  private static final Duration TICK = Duration.ofSeconds(1);
  private static final Duration EXPLAIN_AFTER = Duration.ofSeconds(10);

  final JobContext job;
  final LastPlan lastPlan = new LastPlan();
  private final CompletableFuture<Scheduler> connection;
  private final Duration patience;
  private volatile boolean left;

  /** Whoever waits for the controller. */
  interface Waiter {
    boolean hasGivenUp();

    void explain(String wait);
  }

  JobSteps(JobContext job, CompletableFuture<Scheduler> connection, Duration patience) {
    this.job = job;
    this.connection = connection;
    this.patience = patience;
  }

  /** The steps are the next service's now, so nothing cancels them any more. */
  void leave() {
    left = true;
  }

  /** Starts a step, or finds the one that has its key. Empty if the waiter gave up. */
  Optional<Step> start(StepSpec spec, String key, Waiter waiter)
      throws InterruptedException, ExecutionException {
    StepSpec pinned =
        spec.toBuilder()
            .requireRestarts(job.restarts())
            .key(key)
            .attribute(Attributes.FROM_SRUN, key)
            .build();
    Scheduler scheduler = awaitScheduler();
    return insist(
        () ->
            scheduler instanceof AgentScheduler agent
                ? agent.startForReading(job.id(), pinned)
                : scheduler.start(job.id(), pinned),
        waiter);
  }

  /** Finds a step that was started with this key. Empty if the waiter gave up. */
  Optional<Step> find(int number, String key, Waiter waiter)
      throws InterruptedException, ExecutionException {
    StepId id = StepId.of(job.id(), number);
    Scheduler scheduler = awaitScheduler();
    return insist(
        () ->
            scheduler
                .step(id)
                .thenCompose(
                    step -> {
                      if (!hasKey(step, key)) {
                        throw new SchedulerException(
                            SchedulerException.Code.NOT_FOUND,
                            "step " + id + " is forgotten, since its job was requeued");
                      }
                      return scheduler.find(id);
                    }),
        waiter);
  }

  /** The scheduler with the rights of the job's user. */
  CompletableFuture<Scheduler> asUser() {
    return connection.thenApply(scheduler -> scheduler.actingFor(job));
  }

  CompletableFuture<StepInfo> info(Step step) {
    return connection.join().step(step.id());
  }

  /** On an agent, the first reader is like a later one that has read nothing, so both resume. */
  CompletableFuture<Void> output(Step step, OutputRelay relay) {
    return connection.join() instanceof AgentScheduler agent
        ? agent.resumeOutput(step, relay.progress(), relay)
        : connection.join().output(step.id(), relay);
  }

  CompletableFuture<TaskInput> input(Step step) {
    return connection.join() instanceof AgentScheduler agent
        ? agent.resumeInput(step.id())
        : connection.join().input(step.id());
  }

  CompletableFuture<Void> signal(Step step, Signal signal) {
    return connection.join().signal(step.id(), signal);
  }

  void cancel(Step step) {
    keepTrying(scheduler -> scheduler.cancel(step.id()), deadline());
  }

  /** Cancels the step that has this key, if one was ever started. */
  void cancel(String key) {
    keepTrying(
        scheduler ->
            scheduler
                .job(job.id())
                .thenCompose(
                    info ->
                        info.steps().stream()
                            .filter(step -> hasKey(step, key))
                            .findAny()
                            .map(step -> scheduler.cancel(step.id()))
                            .orElseGet(() -> CompletableFuture.completedFuture(null))),
        deadline());
  }

  static boolean hasCode(@Nullable Throwable failure, SchedulerException.Code code) {
    return failure instanceof SchedulerException refusal
        ? refusal.code() == code
        : failure != null && hasCode(failure.getCause(), code);
  }

  static boolean mayPass(@Nullable Throwable failure) {
    return hasCode(failure, SchedulerException.Code.UNAVAILABLE)
        || hasCode(failure, SchedulerException.Code.OUTCOME_UNKNOWN);
  }

  private static boolean hasKey(StepInfo step, String key) {
    return key.equals(step.attributes().get(Attributes.FROM_SRUN));
  }

  private long deadline() {
    return System.nanoTime() + patience.toNanos();
  }

  private Scheduler awaitScheduler() throws InterruptedException, ExecutionException {
    try {
      return connection.get(CONNECT_TIMEOUT.toSeconds(), TimeUnit.SECONDS);
    } catch (TimeoutException e) {
      throw unavailable("the host has not connected srun to a scheduler");
    }
  }

  /** Repeats a request while the controller is away or its store fails. */
  private <T> Optional<T> insist(Supplier<CompletableFuture<T>> request, Waiter waiter)
      throws InterruptedException, ExecutionException {
    long since = System.nanoTime();
    boolean explained = false;
    String trouble = "the controller does not answer";
    CompletableFuture<T> asked = request.get();
    while (true) {
      try {
        return Optional.of(asked.get(TICK.toMillis(), TimeUnit.MILLISECONDS));
      } catch (TimeoutException e) {
        // Time to look at the deadline.
      } catch (ExecutionException e) {
        if (!mayPass(e)) {
          throw e;
        }
        trouble = String.valueOf(Objects.requireNonNullElse(e.getCause(), e).getMessage());
        Thread.sleep(TICK.toMillis());
        asked = request.get();
      }
      Duration waited = Duration.ofNanos(System.nanoTime() - since);
      if (waiter.hasGivenUp()) {
        return Optional.empty();
      } else if (waited.compareTo(patience) >= 0) {
        throw unavailable("gave up after " + patience.toSeconds() + " s: " + trouble);
      } else if (!explained && waited.compareTo(EXPLAIN_AFTER) >= 0) {
        explained = true;
        waiter.explain(trouble + "; waiting up to " + patience.toSeconds() + " s");
      }
    }
  }

  /** Any other failure means that the step or the scheduler is gone already. */
  private void keepTrying(Function<Scheduler, CompletableFuture<Void>> request, long deadline) {
    if (!left) {
      var unused =
          connection
              .thenCompose(request)
              .whenComplete(
                  (done, failure) -> {
                    if (mayPass(failure) && System.nanoTime() - deadline < 0) {
                      CompletableFuture.delayedExecutor(TICK.toMillis(), TimeUnit.MILLISECONDS)
                          .execute(() -> keepTrying(request, deadline));
                    }
                  });
    }
  }

  private static ExecutionException unavailable(String why) {
    return new ExecutionException(new SchedulerException(SchedulerException.Code.UNAVAILABLE, why));
  }
}
