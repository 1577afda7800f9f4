package dev.muster.core.shared.view;

import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.core.shared.loop.Milestone;
import java.util.concurrent.CompletableFuture;

/** A step, with a way to wait for its start and its end. */
public record StepHandle(StepId id, Milestone.View<StepInfo> start, Milestone.View<StepInfo> end)
    implements Step {
  @Override
  public CompletableFuture<StepInfo> started() {
    return start.future();
  }

  @Override
  public CompletableFuture<StepInfo> completion() {
    return end.future();
  }

  @Override
  public String toString() {
    return "step " + id;
  }
}
