package dev.muster.local.function;

import dev.muster.api.ExitStatus;
import dev.muster.api.Signal;
import dev.muster.api.Usage;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.local.cluster.Roster;
import dev.muster.process.threads.Stages;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.Measurement;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.StartRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The calls that one step makes on one node. */
public final class FunctionContainer implements Container {
  private static final Set<Signal> FATAL = Set.of(Signal.TERM, Signal.INT, Signal.HUP, Signal.KILL);

  private final StartRequest request;
  private final Results results;
  private final Roster<FunctionContainer>.Place place;
  private final List<FunctionTask> tasks;
  private final AtomicInteger running;
  private final CompletableFuture<Void> empty = new CompletableFuture<>();

  private FunctionContainer(
      StartRequest request,
      Function<StartRequest.Task, Callable<byte[]>> calls,
      Roster<FunctionContainer> live) {
    this.request = request;
    results = Results.open(request);
    tasks = new ArrayList<>(request.tasks().size());
    for (StartRequest.Task task : request.tasks()) {
      tasks.add(new FunctionTask(task, calls.apply(task), results, request.listener()));
    }
    running = new AtomicInteger(tasks.size());
    place = live.add(this);
  }

  /**
   * As {@link ProcessTracker#start}.
   *
   * @param live holds the container while any of its tasks runs
   */
  public static CompletionStage<Container> start(
      StartRequest request,
      Function<StartRequest.Task, Callable<byte[]>> calls,
      Executor threads,
      Roster<FunctionContainer> live) {
    if (!Results.hasFiles(request)) {
      return new FunctionContainer(request, calls, live).start(threads);
    }
    CompletableFuture<Container> started = new CompletableFuture<>();
    BiConsumer<Container, @Nullable Throwable> answer =
        (container, failure) -> {
          if (failure == null) {
            started.complete(container);
          } else {
            started.completeExceptionally(failure);
          }
        };
    try {
      threads.execute(
          () -> {
            try {
              var unused =
                  new FunctionContainer(request, calls, live).start(threads).whenComplete(answer);
            } catch (RuntimeException | Error e) {
              started.completeExceptionally(e);
            }
          });
    } catch (RejectedExecutionException | OutOfMemoryError noThread) {
      started.completeExceptionally(fault(noThread));
    }
    return started;
  }

  private CompletionStage<Container> start(Executor threads) {
    int started = 0;
    try {
      for (FunctionTask task : tasks) {
        threads.execute(() -> run(task));
        started++;
      }
      return CompletableFuture.completedStage(this);
    } catch (RejectedExecutionException | OutOfMemoryError noThread) {
      signal(Signal.KILL);
      StartException fault = fault(noThread);
      StartException failure = started > 0 ? fault.partway() : fault;
      CompletableFuture<Container> failed = new CompletableFuture<>();
      Stages.whenDone(empty, () -> failed.completeExceptionally(failure));
      return failed;
    } finally {
      if (started < tasks.size() || tasks.isEmpty()) {
        leave(tasks.size() - started);
      }
    }
  }

  private static StartException fault(Throwable noThread) {
    String cause =
        noThread instanceof OutOfMemoryError ? noThread.getMessage() : "the tracker is closed";
    return StartException.nodeFault("cannot start a function: " + cause);
  }

  private void run(FunctionTask task) {
    ExitStatus status = ExitStatus.exited(1);
    try {
      status = task.run();
    } finally {
      Usage usage = usageOf(task.cpuNanos());
      if (leave(1)) {
        request.listener().exitedAndEmpty(task.rank(), status, usage);
      } else {
        request.listener().exited(task.rank(), status, usage);
      }
    }
  }

  /** Returns whether that has emptied the container. */
  private boolean leave(int count) {
    boolean last = running.addAndGet(-count) == 0;
    if (last) {
      results.close();
      place.leave();
      empty.complete(null);
    }
    return last;
  }

  @Override
  public String handle() {
    return "function:" + request.step().id();
  }

  @Override
  public CompletionStage<Void> signal(Signal signal) {
    if (FATAL.contains(signal)) {
      tasks.forEach(task -> task.kill(signal));
    }
    return Stages.DONE;
  }

  @Override
  public CompletionStage<List<ProcessInfo>> inspect() {
    String name = request.step().spec().program().name();
    return CompletableFuture.completedStage(
        tasks.stream().flatMap(task -> task.describe(name).stream()).toList());
  }

  @Override
  public CompletionStage<Measurement> usage() {
    long nanos = tasks.stream().mapToLong(FunctionTask::cpuNanos).sum();
    return CompletableFuture.completedStage(Measurement.of(usageOf(nanos)));
  }

  /** To tell user mode from the kernel, the JVM would read a file of {@code /proc}. */
  private static Usage usageOf(long cpuNanos) {
    return Usage.of(Duration.ofNanos(cpuNanos), Duration.ZERO, 0);
  }

  @Override
  public CompletionStage<Void> awaitEmpty() {
    return empty.minimalCompletionStage();
  }

  @Override
  public CompletionStage<Void> destroy() {
    return Stages.DONE; // The last task to leave has freed everything.
  }
}
