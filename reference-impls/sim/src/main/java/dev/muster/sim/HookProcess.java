package dev.muster.sim;

import dev.muster.api.spi.HookActivity;
import dev.muster.api.spi.HookRequest;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.Supervised;
import dev.muster.sim.Observation.Kind;
import dev.muster.sim.SimulatedHook.Ending;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;

/** One call of a simulated hook or plugin, acted out as a helper process. */
final class HookProcess implements HookActivity {
  /** How far a call has come, and what that is observed as for a hook and for a plugin. */
  enum Stage {
    STARTED(Kind.HOOK_STARTED, Kind.CALL_STARTED),
    SUCCEEDED(Kind.HOOK_SUCCEEDED, Kind.CALL_SUCCEEDED),
    FAILED(Kind.HOOK_FAILED, Kind.CALL_FAILED),
    KILLED(Kind.HOOK_KILLED, Kind.CALL_KILLED);

    final Kind ofHook;
    final Kind ofCall;

    Stage(Kind ofHook, Kind ofCall) {
      this.ofHook = ofHook;
      this.ofCall = ofCall;
    }
  }

  private final Workspace workspace;
  private final SimulatedHook plan;
  private final Consumer<Stage> observer;
  private final Runnable effect;
  private final int pid;
  private final CompletableFuture<Void> done = new CompletableFuture<>();

  HookProcess(Workspace workspace, SimulatedHook plan, Consumer<Stage> observer, Runnable effect) {
    this.workspace = workspace;
    this.plan = plan;
    this.observer = observer;
    this.effect = effect;
    pid = workspace.nextPid();
  }

  /** Starts a hook's call, and has it observed. The effect follows from its success. */
  static CompletionStage<Void> run(
      Workspace workspace, SimulatedHook plan, HookRequest request, Runnable effect) {
    return new HookProcess(
            workspace, plan, stage -> workspace.recorder.hook(stage.ofHook, request), effect)
        .start(request);
  }

  CompletionStage<Void> start(Supervised request) {
    observer.accept(Stage.STARTED);
    if (plan.ending == Ending.THROW) {
      observer.accept(Stage.FAILED);
      throw new IllegalStateException(plan.message);
    }
    request.report(this);
    if (plan.ending == Ending.HANG) {
      workspace.whenUnstuck(() -> end(Stage.SUCCEEDED, ""));
    } else {
      Stage outcome = plan.ending == Ending.FAIL ? Stage.FAILED : Stage.SUCCEEDED;
      workspace.after(plan.time, () -> end(outcome, plan.message));
    }
    return done;
  }

  @Override
  public String name() {
    return plan.name;
  }

  @Override
  public List<ProcessInfo> inspect() {
    if (done.isDone()) {
      return List.of();
    }
    return List.of(
        ProcessInfo.builder(Integer.toString(pid), plan.name)
            .state("S (sleeping)")
            .waitChannel(plan.ending == Ending.HANG ? "pipe_read" : "hrtimer_nanosleep")
            .build());
  }

  @Override
  public void kill() {
    end(Stage.KILLED, plan.name + " was killed");
  }

  private void end(Stage outcome, String failure) {
    if (done.isDone()) {
      return;
    }
    observer.accept(outcome);
    if (outcome != Stage.SUCCEEDED) {
      done.completeExceptionally(new IOException(failure));
      return;
    }
    if (plan.ending != Ending.LIE) {
      effect.run();
    }
    done.complete(null);
  }
}
