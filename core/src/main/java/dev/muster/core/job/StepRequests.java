package dev.muster.core.job;

import static java.util.Objects.requireNonNull;

import dev.muster.api.JobState;
import dev.muster.api.SchedulerException;
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.core.step.StepMachine;
import dev.muster.core.step.StepRecord;
import dev.muster.core.stream.StreamRoute;
import dev.muster.core.stream.Streams;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** What a client can ask of a job's steps. */
public final class StepRequests {
  private final JobMachine job;

  StepRequests(JobMachine job) {
    this.job = job;
  }

  public Step start(StepSpec step) {
    if (job.tasks != null) {
      throw new SchedulerException(
          SchedulerException.Code.INVALID, "job " + job.id + " is an array: name one of its tasks");
    }
    job.require(JobState.RUNNING, "given a step");
    if (step.requiredRestarts().orElse(job.restarts) != job.restarts) {
      throw new SchedulerException(
          SchedulerException.Code.WRONG_STATE,
          "the step is for another attempt of job " + job.id + " than the one that is running");
    }
    return requireNonNull(job.attempt).steps.start(step);
  }

  public void signalAll(Signal signal) {
    if (job.tasks != null) {
      List<JobMachine> running =
          job.tasks.inState(state -> state == JobState.RUNNING || state == JobState.COMPLETING);
      if (running.isEmpty()) {
        throw new SchedulerException(
            SchedulerException.Code.WRONG_STATE, "no task of array " + job.id + " is running");
      }
      running.forEach(task -> task.steps().signalAll(signal));
      return;
    }
    if (job.state != JobState.COMPLETING) {
      job.require(JobState.RUNNING, "signalled");
    }
    job.note(null, "sent " + signal);
    requireNonNull(job.attempt).steps.signalAll(signal);
  }

  public void signal(StepId step, Signal signal) {
    live(step)
        .orElseThrow(
            () ->
                new SchedulerException(
                    SchedulerException.Code.WRONG_STATE, "step " + step + " has ended"))
        .signal(signal);
    job.note(null, "sent " + signal + " to step " + step.name());
  }

  public void cancel(StepId step) {
    Optional<StepMachine> live = live(step);
    if (step.isExtern()) {
      throw new SchedulerException(
          SchedulerException.Code.INVALID, "the extern step ends only with its job");
    } else if (live.isPresent() && step.isBatch()) {
      job.cancel();
    } else {
      live.ifPresent(running -> running.kill(StepState.CANCELLED, Verdict.CANCELLED.reason()));
    }
  }

  public StepRecord get(StepId step) {
    return Optional.ofNullable(job.attempt)
        .flatMap(latest -> latest.steps.find(step))
        .orElseThrow(
            () ->
                new SchedulerException(
                    SchedulerException.Code.NOT_FOUND,
                    "there is no step " + step + ", or it is forgotten"));
  }

  /** Finds a step's stream. That of a batch step may be asked for before the job has started. */
  public void claimStream(
      StepId step, boolean input, boolean again, CompletableFuture<Optional<StreamRoute>> route) {
    boolean notYet =
        job.tasks == null && (job.state == JobState.PENDING || job.state == JobState.CONFIGURING);
    if (!step.isBatch()
        || !notYet
        || !(input ? Streams.ofInput(job.spec) : Streams.ofOutput(job.spec))) {
      get(step).claimStream(input, again, route);
      return;
    }
    job.started.onLoop(
        info -> {
          try {
            if (job.state.isEnded()) {
              route.complete(Optional.empty());
            } else {
              get(step).claimStream(input, again, route);
            }
          } catch (SchedulerException e) {
            route.completeExceptionally(e);
          }
        },
        route);
  }

  private Optional<StepMachine> live(StepId step) {
    get(step);
    return requireNonNull(job.attempt).steps.findLive(step);
  }
}
