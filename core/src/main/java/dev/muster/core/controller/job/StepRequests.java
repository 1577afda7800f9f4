package dev.muster.core.controller.job;

import static dev.muster.api.SchedulerException.Code.REQUEUED;
import static dev.muster.core.controller.job.JobRequests.invalid;
import static dev.muster.core.controller.job.JobRequests.notFound;
import static dev.muster.core.controller.job.JobRequests.wrongState;

import dev.muster.api.JobState;
import dev.muster.api.SchedulerException;
import dev.muster.api.Signal;
import dev.muster.api.SignalScope;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepSpec;
import dev.muster.api.Usage;
import dev.muster.api.UsageReport;
import dev.muster.core.controller.step.Delivery;
import dev.muster.core.controller.step.StepMachine;
import dev.muster.core.controller.step.StepRecord;
import dev.muster.core.controller.step.Steps;
import dev.muster.core.shared.stream.StreamRoute;
import dev.muster.core.shared.stream.StreamRoute.End;
import dev.muster.core.shared.stream.Streams;
import dev.muster.core.shared.view.UsageView;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What a client can ask of a job's steps. */
public final class StepRequests {
  private final JobMachine job;

  StepRequests(JobMachine job) {
    this.job = job;
  }

  /** The reader is a node that the output is sent to without being asked for, or null. */
  public Step start(StepSpec step, @Nullable String reader) {
    if (job.tasks != null) {
      throw invalid("job " + job.id + " is an array: name one of its tasks");
    }
    job.requests().require(JobState.RUNNING, "given a step");
    int restarts = job.state().restarts().count();
    if (step.requiredRestarts().orElse(restarts) != restarts) {
      throw wrongState(
          "the step is for another attempt of job " + job.id + " than the one that is running");
    }
    return job.attempt().steps.start(step, reader);
  }

  public void signalAll(Signal signal, SignalScope scope, Requester by) {
    if (job.tasks != null) {
      List<JobMachine> running =
          job.tasks.inState(state -> state == JobState.RUNNING || state == JobState.COMPLETING);
      if (running.isEmpty()) {
        throw wrongState("no task of array " + job.id + " is running");
      }
      running.forEach(task -> task.steps().signalAll(signal, scope, by));
      return;
    }
    if (job.jobState() != JobState.COMPLETING) {
      job.requests().require(JobState.RUNNING, "signalled");
    }
    Steps steps = job.attempt().steps;
    switch (scope) {
      case ALL -> {
        job.note(null, by.asked("sent " + signal));
        steps.signalAll(step -> !step.isExtern(), delivery(signal, by));
      }
      case STEPS -> {
        job.note(null, by.asked("sent " + signal + " to its steps"));
        steps.signalAll(step -> step.number().isPresent(), delivery(signal, by));
      }
      case PROGRAM -> {
        job.note(null, by.asked("sent " + signal + " to its program"));
        steps.signalAll(StepId::isBatch, new Delivery(signal, true, by.asked("sent"), ""));
      }
    }
  }

  public void signal(StepId step, Signal signal, Requester by) {
    live(step)
        .orElseThrow(() -> wrongState("step " + step + " has ended"))
        .signal(delivery(signal, by));
    job.note(null, by.asked("sent " + signal + " to step " + step.name()));
  }

  private static Delivery delivery(Signal signal, Requester by) {
    return new Delivery(signal, false, by.asked("sent"), "");
  }

  public void cancel(StepId step, Requester by) {
    Optional<StepMachine> live = live(step);
    if (step.isExtern()) {
      throw invalid("the extern step ends only with its job");
    } else if (live.isPresent() && step.isBatch()) {
      job.requests().cancel(by);
    } else {
      live.ifPresent(running -> running.cancel(by.asked("cancelled")));
    }
  }

  /** Answers, now or within a deadline, with what the job has used until now. */
  public void measureAll(Consumer<UsageReport> answer) {
    if (job.attempt == null) {
      answer.accept(UsageView.ofRecords(Usage.NONE, List.of(), job.jobs.machine.loop().wall()));
    } else {
      job.attempt.steps.measureAll(answer);
    }
  }

  /** The same for one step. */
  public void measure(StepId step, Consumer<UsageReport> answer) {
    StepRecord record = get(step);
    job.attempt().steps.measure(record, answer);
  }

  public StepRecord get(StepId step) {
    return Optional.ofNullable(job.attempt)
        .flatMap(latest -> latest.steps.find(step))
        .orElseThrow(() -> notFound("there is no step " + step + ", or it is forgotten"));
  }

  /** Finds a step's stream. That of a batch step may be asked for before the job has started. */
  public void claimStream(
      StepId step, boolean input, boolean again, CompletableFuture<Optional<StreamRoute>> route) {
    if (!step.isBatch()
        || job.tasks != null
        || hasBatchStep()
        || !(input ? Streams.ofInput(job.spec()) : Streams.ofOutput(job.spec()))) {
      claimNow(step, input, again, route);
      return;
    }
    job.started()
        .onLoop(
            info -> {
              try {
                if (hasBatchStep()) {
                  claimNow(step, input, again, route);
                } else {
                  StepRecord.neverStarted(input, info.toString(), route);
                }
              } catch (SchedulerException e) {
                route.completeExceptionally(e);
              }
            },
            route);
  }

  private boolean hasBatchStep() {
    return job.attempt != null && job.attempt.steps.find(StepId.batch(job.id)).isPresent();
  }

  private void claimNow(
      StepId step, boolean input, boolean again, CompletableFuture<Optional<StreamRoute>> route) {
    StepRecord record = get(step);
    Attempt attempt = job.attempt();
    boolean ofJob = !input && step.isBatch();
    record.claimStream(input, again, route, (end, how) -> endStream(ofJob, attempt, end, how));
  }

  /** The job's own output fails if it is requeued, which is known only when the attempt is over. */
  private void endStream(boolean ofJob, Attempt attempt, CompletableFuture<End> end, End how) {
    if (!ofJob || job.isEnded() || !job.isToBeRequeued()) {
      end.complete(how);
      return;
    }
    Function<Verdict, End> requeued =
        verdict -> how.failing(REQUEUED, "job " + job.id + " was requeued: " + verdict.reason());
    attempt.over().onLoop(last -> end.complete(job.isEnded() ? how : requeued.apply(last)), end);
  }

  private Optional<StepMachine> live(StepId step) {
    get(step);
    return job.attempt().steps.findLive(step);
  }
}
