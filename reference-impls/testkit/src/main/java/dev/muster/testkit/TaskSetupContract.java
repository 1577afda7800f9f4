package dev.muster.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.Program;
import dev.muster.api.Redirect;
import dev.muster.api.StepId;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.StepContext;
import dev.muster.api.spi.TaskSetup;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * What Muster relies on in a {@link TaskSetup}.
 *
 * <p><b>What it calls.</b> It calls {@code prepare}, {@code adopt} and {@code release} for made-up
 * jobs, whose ids lie above two thousand million. It starts no task, and releases every job that it
 * has prepared.
 */
public abstract class TaskSetupContract extends Contract {
  /** For subclasses. */
  protected TaskSetupContract() {}

  /** A new setup. */
  protected abstract TaskSetup newSetup() throws Exception;

  @Test
  void preparesEveryKindOfStepOfAJobThatSetsNothingOptional() {
    TaskSetup setup = setup();
    String advice =
        "A job may have no user, directory, time limit, variables or attributes, and its steps may"
            + " be commands, scripts or functions, with or without streams.";
    SampleJob job = SampleJob.bare().onFirstNode();
    StepSpec script = StepSpec.of(Program.script("#!/bin/sh\n".getBytes(UTF_8), List.of())).build();
    prepare(setup, new SampleStep(StepId.batch(job.id()), job, script), advice);
    Redirect none = Redirect.discard();
    Redirect stream = Redirect.stream();
    int number = 0;
    for (StepSpec.Builder spec :
        List.of(
            command().input(none).output(none).clearEnvironment(),
            command().input(stream).output(stream),
            command().output(Redirect.file(scratch.resolve("out").toString())),
            StepSpec.function("sample", new byte[0]))) {
      prepare(setup, job.step(number++, spec.build()), advice);
    }
    release(setup, job, "Remove what was made for the job.");
  }

  @Test
  void preparesSeveralStepsAtOnce() {
    TaskSetup setup = setup();
    List<SampleJob> jobs = List.of(SampleJob.bare(), SampleJob.bare());
    Rule rule = rule("Steps are prepared at the same time, of one job and of several.");
    rule.atOnce(8, i -> prepare(setup, jobs.get(i % 2).step(i, command().build()), rule.text()));
    rule.atOnce(2, i -> release(setup, jobs.get(i), rule.text()));
  }

  @Test
  void aRequeuedJobComesBack() {
    TaskSetup setup = setup();
    SampleJob job = SampleJob.bare();
    String advice = "A requeued job comes back under the same id, with more restarts().";
    for (SampleJob attempt : List.of(job, job.requeued())) {
      prepare(setup, attempt.step(0, command().build()), advice);
      release(setup, attempt, advice);
    }
  }

  @Test
  void releasingMayBeRepeatedAndNeedsNothingPrepared() {
    TaskSetup setup = setup();
    String advice =
        "release() also comes for a job with no prepared task, and again after an agent's restart.";
    release(setup, SampleJob.bare(), advice);
    SampleJob job = SampleJob.bare();
    prepare(setup, job.step(0, command().build()), "An ordinary step must be prepared.");
    release(setup, job, advice);
    release(setup, job, advice);
  }

  @Test
  void theNextAgentsSetupTakesAJobOver() {
    SampleJob job = SampleJob.bare();
    SampleStep step = job.step(0, command().build());
    TaskSetup old = setup();
    prepareTasks(old, step, "An ordinary step must be prepared.");
    closeNow(old);
    TaskSetup next = setup();
    String advice = "After an agent's restart a new setup meets what the old one has made.";
    rule(advice).run("adopt()", () -> next.adopt(step));
    prepare(next, job.step(1, command().build()), advice);
    release(next, job, advice);
  }

  private static StepSpec.Builder command() {
    return StepSpec.command("true");
  }

  private TaskSetup setup() {
    return make("newSetup()", this::newSetup);
  }

  private void prepare(TaskSetup setup, StepContext step, String advice) {
    closeAfterCheck(
        () ->
            rule("The contract could not clean up.")
                .attempt(
                    "release()",
                    () -> {
                      setup.release(step.job());
                      return true;
                    }));
    prepareTasks(setup, step, advice);
  }

  private void prepareTasks(TaskSetup setup, StepContext step, String advice) {
    for (int localRank = 0; localRank < step.ranks().size(); localRank++) {
      SampleDraft draft = new SampleDraft(step, localRank);
      rule(advice).run("prepare() of task " + draft.rank(), () -> setup.prepare(draft));
      Rule variables = rule("No process can have it. To unset a variable, remove it from the map.");
      draft
          .environment()
          .forEach(
              (name, value) -> {
                variables.require(
                    name != null && name.matches("[^=\\x00]+"),
                    "A variable is named \"" + name + "\"");
                variables.require(
                    value != null && value.indexOf(0) < 0,
                    "The variable " + name + " is null or holds NUL");
              });
    }
  }

  private void release(TaskSetup setup, JobContext job, String advice) {
    rule(advice).run("release()", () -> setup.release(job));
  }
}
