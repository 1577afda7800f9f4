package dev.muster.api.spi;

import dev.muster.api.ExitStatus;
import dev.muster.api.NodeSpec;
import dev.muster.api.StepId;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** See {@link HookRequest#observedBy}. It lives here so that it grows with the interface. */
record ObservedRequest(HookRequest request, Consumer<? super HookActivity> observer)
    implements HookRequest {
  @Override
  public void report(HookActivity activity) {
    observer.accept(activity);
    request.report(activity);
  }

  @Override
  public HookPoint point() {
    return request.point();
  }

  @Override
  public NodeSpec node() {
    return request.node();
  }

  @Override
  public Optional<JobContext> job() {
    return request.job();
  }

  @Override
  public Optional<ExitStatus> exitStatus() {
    return request.exitStatus();
  }

  @Override
  public Optional<StepId> step() {
    return request.step();
  }

  @Override
  public List<ProcessInfo> survivors() {
    return request.survivors();
  }

  @Override
  public List<String> features() {
    return request.features();
  }

  @Override
  public Duration timeout() {
    return request.timeout();
  }

  @Override
  public void drain(String owner, String reason) {
    request.drain(owner, reason);
  }

  @Override
  public void undrain(String owner) {
    request.undrain(owner);
  }

  @Override
  public String toString() {
    return request.toString();
  }
}
