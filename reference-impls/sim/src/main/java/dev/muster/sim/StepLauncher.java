package dev.muster.sim;

import dev.muster.api.ExitStatus;
import dev.muster.api.Scheduler;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.spi.JobContext;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What {@code srun} is to a simulated script: it runs a step through the scheduler. */
final class StepLauncher {
  private static final Duration RECONNECT = Duration.ofMillis(100);
  private static final Duration POLL = Duration.ofSeconds(1);
  private static final ExitStatus FAILURE = ExitStatus.exited(1);

  private final Supplier<Scheduler> schedulers;
  private final SimulatedNetwork network;

  private final Set<Caller> waiting = new LinkedHashSet<>();

  /** A script that waits for a step, whose id it knows once the start is confirmed. */
  private static final class Caller {
    final Workspace workspace;
    final CompletableFuture<ExitStatus> ended = new CompletableFuture<>();
    @Nullable StepId step;

    Caller(Workspace workspace) {
      this.workspace = workspace;
    }
  }

  StepLauncher(Supplier<Scheduler> schedulers, SimulatedNetwork network) {
    this.schedulers = schedulers;
    this.network = network;
  }

  /** Runs a step in this attempt of a job, unless the caller dies before it gets through. */
  void run(
      Workspace workspace,
      JobContext job,
      StepSpec spec,
      BooleanSupplier callerLives,
      Consumer<ExitStatus> whenEnded) {
    if (!callerLives.getAsBoolean()) {
      return;
    }
    if (!network.reachesController(job.node().name())) {
      workspace.after(RECONNECT, () -> run(workspace, job, spec, callerLives, whenEnded));
      return;
    }
    Caller caller = new Caller(workspace);
    waiting.add(caller);
    var unused =
        schedulers
            .get()
            .start(job.id(), spec.toBuilder().requireRestarts(job.restarts()).build())
            .whenComplete(
                (step, refusal) -> {
                  if (refusal != null) {
                    caller.ended.complete(FAILURE);
                  } else {
                    caller.step = step.id();
                    var unusedToo =
                        step.completion().thenAccept(end -> caller.ended.complete(status(end)));
                  }
                });
    workspace.when(
        caller.ended,
        () -> {
          waiting.remove(caller);
          whenEnded.accept(caller.ended.join());
        });
  }

  /** There is a new controller. A script that cannot know whether its step exists gives up. */
  void reconnect() {
    for (Caller caller : waiting) {
      if (caller.step == null) {
        caller.ended.complete(FAILURE);
      } else {
        poll(caller.workspace, caller.step, caller.ended);
      }
    }
  }

  private void poll(Workspace workspace, StepId step, CompletableFuture<ExitStatus> ended) {
    CompletableFuture<StepInfo> answer = schedulers.get().step(step);
    workspace.when(
        answer,
        () -> {
          if (!answer.isCompletedExceptionally() && answer.join().state().isEnded()) {
            ended.complete(status(answer.join()));
          } else if (!ended.isDone()) {
            workspace.after(POLL, () -> poll(workspace, step, ended));
          }
        });
  }

  private static ExitStatus status(StepInfo step) {
    if (step.state() == StepState.COMPLETED) {
      return ExitStatus.SUCCESS;
    }
    int code = step.exitStatus().orElse(FAILURE).shellCode();
    return code == 0 ? FAILURE : ExitStatus.exited(code);
  }
}
