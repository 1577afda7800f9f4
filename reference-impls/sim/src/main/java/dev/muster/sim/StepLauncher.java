package dev.muster.sim;

import dev.muster.api.ExitStatus;
import dev.muster.api.Scheduler;
import dev.muster.api.Step;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.spi.JobContext;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** What {@code srun} is to a simulated script: it runs a step through the scheduler. */
final class StepLauncher {
  private static final Duration RECONNECT = Duration.ofMillis(100);
  private static final ExitStatus FAILURE = ExitStatus.exited(1);

  private final Supplier<Scheduler> schedulers;
  private final SimulatedNetwork network;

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
    Scheduler scheduler = schedulers.get();
    CompletableFuture<ExitStatus> ended =
        scheduler
            .start(job.id(), spec.toBuilder().afterRestarts(job.restarts()).build())
            .thenCompose(Step::completion)
            .thenApply(StepLauncher::status)
            .exceptionally(refusal -> FAILURE);
    workspace.when(ended, () -> whenEnded.accept(ended.join()));
  }

  private static ExitStatus status(StepInfo step) {
    if (step.state() == StepState.COMPLETED) {
      return ExitStatus.SUCCESS;
    }
    int code = step.exitStatus().orElse(FAILURE).shellCode();
    return code == 0 ? FAILURE : ExitStatus.exited(code);
  }
}
