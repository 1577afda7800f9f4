package dev.muster.slurm.srun;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.OsText;
import dev.muster.api.Redirect;
import dev.muster.api.ResourceLimit;
import dev.muster.api.SchedulerException;
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.slurm.option.OptionValues;
import dev.muster.slurm.option.Options;
import dev.muster.slurm.srun.OutputPlan.Route;
import dev.muster.slurm.task.FilePattern;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs one {@code srun}, from its request to its exit status, on a thread that may block. One that
 * an earlier service began is run from the start again: each part finds what is already done.
 */
final class Session implements Client.Listener, JobSteps.Waiter {
  private static final Logger LOG = LoggerFactory.getLogger(Session.class);
  private static final Signal PIPE = Signal.parse("PIPE");

  /** A step that has not got its CPUs by now is worth a question. */
  private static final Duration PROMPT_START = Duration.ofMillis(50);

  /**
   * What a session is told.
   *
   * @param key its step's
   * @param inherited whether an earlier service may have started that step
   * @param durable whether a later service may take over
   * @param propagated the limits that pass to its step unless {@code --propagate} names others
   */
  record Setting(String key, boolean inherited, boolean durable, Set<ResourceLimit> propagated) {}

  private final Client client;
  private final JobSteps steps;
  private final Setting setting;
  private final Executor threads;
  private final InputFeed input;
  private final List<String> losses = new ArrayList<>();

  /** Why the client no longer wants its step. */
  private final CompletableFuture<Signal> abandoned = new CompletableFuture<>();

  private volatile @Nullable Step unfinishedStep;
  private boolean mayHaveUnknownStep;
  private boolean quiet;

  /** The status for an error of srun's own, and for a step that {@code --immediate} gave up on. */
  private int errorStatus = 1;

  private int busyStatus = 1;

  Session(Client client, JobSteps steps, Setting setting, Executor threads) {
    this.client = client;
    this.steps = steps;
    this.setting = setting;
    this.threads = threads;
    input = new InputFeed(client, steps);
    mayHaveUnknownStep = setting.inherited;
  }

  /** Returns when the client has ended: true if its FIFOs are fit for another. */
  boolean run() throws IOException, InterruptedException {
    threads.execute(() -> client.listen(this));
    try {
      if (client.meet()) {
        serve();
      }
    } finally {
      cancelStep();
      if (mayHaveUnknownStep) {
        steps.cancel(setting.key);
      }
    }
    return client.awaitEnd();
  }

  private void serve() throws IOException, InterruptedException {
    try {
      Request request = client.request();
      if (request.command().equals("scontrol")) {
        printAndExit(new JobControl(steps, this).run(request));
        return;
      }
      errorStatus = request.status("SLURM_EXIT_ERROR");
      busyStatus = request.status("SLURM_EXIT_IMMEDIATE");
      StepCommand command = new StepCommand(request, steps.job);
      Optional<String> information = command.information();
      if (information.isPresent()) {
        printAndExit(information.get());
      } else {
        runStep(command, new OutputPlan(command.options(), request.oneOutput()));
      }
    } catch (ClosedChannelException e) {
      throw e;
    } catch (IllegalArgumentException | IOException e) {
      client.exit(errorStatus, "error: " + e.getMessage());
    } catch (ExecutionException e) {
      if (setting.durable && JobSteps.hasCode(e, SchedulerException.Code.CLOSED)) {
        steps.leave();
        throw new ClosedChannelException(); // The agent is going, and the next one will go on.
      }
      client.exit(
          errorStatus, "error: " + Objects.requireNonNullElse(e.getCause(), e).getMessage());
    } catch (RuntimeException e) { // A client that is told nothing would wait for another service.
      LOG.warn("An srun of job " + steps.job.id() + " failed", e);
      client.exit(errorStatus, "error: " + e);
    }
  }

  private void printAndExit(String output) throws IOException {
    client.copy(Channel.STDOUT, Redirect.inherit());
    ByteBuffer text = ByteBuffer.wrap(OsText.encode(output));
    client.write(
        Channel.STDOUT,
        text.position((int) Math.min(text.limit(), client.bytesFromBefore(Channel.STDOUT))));
    client.exit(abandoned.isDone() ? ExitStatus.signalled(abandoned.join()).shellCode() : 0, "");
  }

  private void runStep(StepCommand command, OutputPlan outputs)
      throws IOException, InterruptedException, ExecutionException {
    OptionValues options = command.options();
    StepSpec spec = command.spec(steps.job.id(), outputs, setting.propagated, client::isProgram);
    if (command.changesUmask(spec)) {
      client.setUmask(spec.umask().orElseThrow());
    }
    Memo before = client.memo();
    quiet = options.has(Options.QUIET);
    if (!before.hasStep()) {
      options.warnings().forEach(warning -> client.say("warning: " + warning));
    }
    List<Route> namedAfterStep = openOutputs(outputs.copiedByClient());
    Step step = abandoned.isDone() ? null : obtainStep(spec, before).orElse(null);
    if (step == null) {
      client.exit(ExitStatus.signalled(abandoned.get()).shellCode(), "");
      return;
    }
    namedAfterStep.forEach(route -> copy(route, step.id()));
    if (spec.maxWait().filter(Duration::isZero).isEmpty() && !before.hasStep()) {
      explainAnyWait(step);
    }
    StepInfo started = step.started().get();
    if (!started.nodes().isEmpty()) {
      if (spec.input().kind() == Redirect.Kind.STREAM) {
        input.start(step, threads);
      }
      if (!outputs.copiedByClient().isEmpty()) {
        int tasks = started.tasksPerNode().stream().mapToInt(Integer::intValue).sum();
        relay(step, new OutputRelay(client, outputs, options, tasks, () -> onCancel(PIPE)));
      }
    }
    StepInfo ended = step.completion().get();
    unfinishedStep = null;
    input.loss().ifPresent(losses::add);
    exit(ended, spec.maxWait().isPresent() && started.nodes().isEmpty() ? busyStatus : errorStatus);
  }

  private Optional<Step> obtainStep(StepSpec spec, Memo before)
      throws InterruptedException, ExecutionException {
    mayHaveUnknownStep = true;
    Optional<Step> found =
        before.hasStep()
            ? steps.find(before.step(), setting.key, this)
            : steps.start(spec, setting.key, this);
    if (found.isPresent()) {
      unfinishedStep = found.get();
      mayHaveUnknownStep = false;
      client.remember(memo -> memo.withStep(found.get().id().number().orElseThrow()));
      if (abandoned.isDone()) {
        cancelStep();
      }
    }
    return found;
  }

  /** Opens the files that can be named already, so that a bad name runs nothing. Gives the rest. */
  private List<Route> openOutputs(List<Route> routes) throws IOException, InterruptedException {
    List<Route> later = new ArrayList<>();
    boolean opensFile = false;
    for (Route route : routes) {
      if (new FilePattern(route.atClient().path()).namesStep()) {
        later.add(route);
      } else {
        copy(route, StepId.of(steps.job.id(), 0));
        opensFile |= !route.atClient().path().isEmpty();
      }
    }
    if (opensFile) {
      client.catchUp();
    }
    return later;
  }

  private void copy(Route route, StepId step) {
    Redirect target = FilePattern.expand(route.atClient(), steps.job, step, 0, 0);
    if (target.kind() == Redirect.Kind.FILE && !target.overwrites()) {
      steps.job.earlierOutputSuffix().ifPresent(client::keepEarlierOutput);
    }
    client.copy(route.fifo(), target);
  }

  private void explainAnyWait(Step step) throws InterruptedException, ExecutionException {
    try {
      step.started().get(PROMPT_START.toMillis(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException e) {
      if (!quiet && steps.info(step).get().state() == StepState.PENDING) {
        explain("step " + step.id() + " is waiting for CPUs or memory that other steps hold");
      }
    }
  }

  private void relay(Step step, OutputRelay relay)
      throws ClosedChannelException, InterruptedException, ExecutionException {
    try (relay) {
      if (setting.durable) {
        relay.keepLog();
      }
      try {
        steps.output(step, relay).get();
        if (client.memo().outputHasGap()) {
          losses.add("some of the output of step " + step.id() + " was lost");
        }
      } catch (ExecutionException e) {
        if (!JobSteps.hasCode(e, SchedulerException.Code.OUTPUT_LOST)) {
          throw e;
        }
        losses.add(String.valueOf(Objects.requireNonNullElse(e.getCause(), e).getMessage()));
      }
      relay.finish();
    } catch (ClosedChannelException e) {
      throw e;
    } catch (IOException e) {
      throw new ExecutionException(
          new IOException(
              "the output of step " + step.id() + " cannot be resumed: " + e.getMessage(), e));
    }
  }

  private void exit(StepInfo step, int statusOfError) throws IOException {
    int status = step.exitStatus().map(ExitStatus::shellCode).orElse(0);
    Signal cause = abandoned.getNow(null);
    List<String> errors = new ArrayList<>();
    if (cause == null && step.state() != StepState.COMPLETED) {
      String why = step.reason().or(() -> step.exitStatus().map(Object::toString)).orElse("");
      String name = "step " + step.id() + " ";
      errors.add(why.contains(name) ? why : name + step.state() + ": " + why);
    } else if (cause != null && (status == 0 || cause.equals(PIPE))) {
      status = ExitStatus.signalled(cause).shellCode();
    }
    errors.addAll(losses);
    if (errors.isEmpty()) {
      client.exit(status, "");
    } else {
      client.exit(status == 0 ? statusOfError : status, "error: " + String.join("; ", errors));
    }
  }

  @Override
  public boolean hasGivenUp() {
    return abandoned.isDone();
  }

  @Override
  public void explain(String wait) {
    if (!quiet) {
      client.say(wait);
    }
  }

  @Override
  public void onCancel(Signal signal) {
    if (abandoned.complete(signal)) {
      cancelStep();
    }
  }

  @Override
  public void onSignal(Signal signal) {
    Step step = unfinishedStep;
    if (step != null) {
      var unused =
          steps
              .signal(step, signal)
              .whenCompleteAsync(
                  (sent, failure) -> {
                    if (JobSteps.mayPass(failure)) {
                      client.say("warning: " + signal + " may not have reached step " + step.id());
                    }
                  },
                  threads);
    }
  }

  private void cancelStep() {
    Step step = unfinishedStep;
    if (step != null) {
      steps.cancel(step);
    }
  }
}
