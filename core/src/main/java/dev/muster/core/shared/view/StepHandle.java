package dev.muster.core.shared.view;

import static dev.muster.core.shared.loop.Promises.askAgain;

import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.core.shared.loop.Milestone;
import java.util.concurrent.CompletableFuture;

/** A step, with a way to wait for its start and its end. */
public record StepHandle(StepId id, Milestone.View<StepInfo> start, Milestone.View<StepInfo> end)
    implements Step {
  /** A restart finds the step again at once, since a requeue could later give its id to another. */
  public StepHandle {
    start.keep(open -> askAgain(open, host -> host.find(id).thenCompose(Step::started)));
    end.keep(open -> askAgain(open, host -> host.find(id).thenCompose(Step::completion)));
  }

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
