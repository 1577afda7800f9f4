package dev.muster.testkit;

import dev.muster.api.Redirect;
import dev.muster.api.spi.StepContext;
import dev.muster.api.spi.TaskDraft;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A task for a setup to adjust, which refuses what an agent's would. */
final class SampleDraft implements TaskDraft {
  private final StepContext step;
  private final int localRank;
  private final Map<String, String> environment;
  private Redirect input;
  private Redirect output;
  private Redirect error;

  SampleDraft(StepContext step, int localRank) {
    this.step = step;
    this.localRank = localRank;
    environment = new LinkedHashMap<>(step.spec().environment());
    input = step.spec().input();
    output = step.spec().output();
    error = step.spec().error().orElse(output);
  }

  @Override
  public StepContext step() {
    return step;
  }

  @Override
  public int rank() {
    return step.ranks().get(localRank);
  }

  @Override
  public int localRank() {
    return localRank;
  }

  @Override
  public Map<String, String> environment() {
    return environment;
  }

  @Override
  public Redirect input() {
    return input;
  }

  @Override
  public void input(Redirect input) {
    this.input = checked(input, step.spec().input());
  }

  @Override
  public Redirect output() {
    return output;
  }

  @Override
  public void output(Redirect output) {
    this.output =
        checked(output, step.spec().output(), step.spec().error().orElse(step.spec().output()));
  }

  @Override
  public Redirect error() {
    return error;
  }

  @Override
  public void error(Redirect error) {
    this.error =
        checked(error, step.spec().output(), step.spec().error().orElse(step.spec().output()));
  }

  private static Redirect checked(Redirect redirect, Redirect... ofSpec) {
    if (redirect.equals(Redirect.stream()) && !List.of(ofSpec).contains(redirect)) {
      throw new AssertionError(
          "prepare() added a stream that the step's spec lacks. Nobody would be at its other end:"
              + " look at the spec first.");
    }
    return redirect;
  }
}
