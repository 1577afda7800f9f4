package dev.muster.sim;

import dev.muster.api.spi.HookActivity;
import dev.muster.api.spi.HookRequest;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.sim.Observation.Kind;
import dev.muster.sim.SimulatedHook.Ending;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** One call of a simulated hook, acted out as a helper process. */
final class HookProcess implements HookActivity {
  private final Workspace workspace;
  private final HookRequest request;
  private final SimulatedHook plan;
  private final int pid;
  private final CompletableFuture<Void> done = new CompletableFuture<>();

  HookProcess(Workspace workspace, HookRequest request, SimulatedHook plan) {
    this.workspace = workspace;
    this.request = request;
    this.plan = plan;
    pid = workspace.nextPid();
  }

  CompletionStage<Void> start() {
    workspace.recorder.hook(Kind.HOOK_STARTED, request);
    if (plan.ending == Ending.THROW) {
      workspace.recorder.hook(Kind.HOOK_FAILED, request);
      throw new IllegalStateException(plan.message);
    }
    request.report(this);
    if (plan.ending == Ending.HANG) {
      workspace.whenUnstuck(() -> end(Kind.HOOK_SUCCEEDED, ""));
    } else {
      Kind outcome = plan.ending == Ending.FAIL ? Kind.HOOK_FAILED : Kind.HOOK_SUCCEEDED;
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
    end(Kind.HOOK_KILLED, plan.name + " was killed");
  }

  private void end(Kind outcome, String failure) {
    if (done.isDone()) {
      return;
    }
    workspace.recorder.hook(outcome, request);
    if (outcome == Kind.HOOK_SUCCEEDED) {
      done.complete(null);
    } else {
      done.completeExceptionally(new IOException(failure));
    }
  }
}
