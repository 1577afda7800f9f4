package dev.muster.slurm.srun;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Redirect;
import dev.muster.api.Scheduler;
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.TaskInput;
import dev.muster.api.spi.JobContext;
import dev.muster.slurm.option.OptionValues;
import dev.muster.slurm.option.Options;
import dev.muster.slurm.srun.OutputPlan.Route;
import dev.muster.slurm.task.FilePattern;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** Runs one {@code srun}, from its request to its exit status, on a thread that may block. */
final class Session implements Client.Listener {
  private static final System.Logger LOG = System.getLogger(Session.class.getName());
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(30);
  private static final Signal PIPE = Signal.parse("PIPE");
  private static final int INPUT_CHUNK = 64 * 1024;

  private final Client client;
  private final JobContext job;
  private final CompletableFuture<Scheduler> connection;
  private final Executor threads;
  private final CompletableFuture<Void> confirmed = new CompletableFuture<>();

  /** Why the client no longer wants its step. */
  private final CompletableFuture<Signal> abandoned = new CompletableFuture<>();

  private volatile @Nullable StepId unfinishedStep;

  Session(
      Client client, JobContext job, CompletableFuture<Scheduler> connection, Executor threads) {
    this.client = client;
    this.job = job;
    this.connection = connection;
    this.threads = threads;
  }

  void run() throws IOException, InterruptedException {
    threads.execute(() -> client.listen(this));
    try {
      Request request = client.request();
      StepCommand command = new StepCommand(request);
      Optional<String> information = command.information();
      if (information.isPresent()) {
        client.copy(Channel.STDOUT, Redirect.inherit());
        client.write(Channel.STDOUT, information.get().getBytes(UTF_8));
        client.exit(0, "");
      } else {
        runStep(command, new OutputPlan(command.options(), request.oneOutput()));
      }
    } catch (IllegalArgumentException e) {
      client.exit(1, "error: " + e.getMessage());
    } catch (ExecutionException e) {
      client.exit(1, "error: " + Objects.requireNonNullElse(e.getCause(), e).getMessage());
    } catch (TimeoutException e) {
      client.exit(1, "error: the host has not connected srun to a scheduler");
    } finally {
      cancelStep();
    }
  }

  private void runStep(StepCommand command, OutputPlan outputs)
      throws IOException, InterruptedException, ExecutionException, TimeoutException {
    OptionValues options = command.options();
    StepSpec spec =
        command.spec(job.id(), outputs).toBuilder().afterRestarts(job.restarts()).build();
    options.warnings().forEach(warning -> client.say("warning: " + warning));
    Scheduler scheduler = connection.get(CONNECT_TIMEOUT.toSeconds(), TimeUnit.SECONDS);

    List<Route> namedAfterStep = openOutputs(outputs.copiedByClient());
    if (abandoned.isDone()) {
      client.exit(ExitStatus.signalled(abandoned.get()).shellCode(), "");
      return;
    }
    Step step = scheduler.start(job.id(), spec).get();
    unfinishedStep = step.id();
    if (abandoned.isDone()) {
      cancelStep();
    }
    namedAfterStep.forEach(route -> copy(route, step.id()));
    boolean mayWait = spec.maxWait().filter(Duration::isZero).isEmpty();
    if (mayWait && !step.started().isDone() && !options.has(Options.QUIET)) {
      explainWait(scheduler.step(step.id()).get());
    }

    StepInfo started = step.started().get();
    if (!started.nodes().isEmpty()) {
      if (spec.input().kind() == Redirect.Kind.STREAM) {
        FileChannel input = client.input();
        threads.execute(() -> feed(input, scheduler.input(step.id())));
      }
      if (!outputs.copiedByClient().isEmpty()) {
        int tasks = started.tasksPerNode().stream().mapToInt(Integer::intValue).sum();
        OutputRelay relay = new OutputRelay(client, outputs, options, tasks, () -> onCancel(PIPE));
        relay(scheduler, step, relay);
      }
    }
    StepInfo ended = step.completion().get();
    unfinishedStep = null;
    exit(ended);
  }

  /** Opens the files that can be named already, so that a bad name runs nothing. Gives the rest. */
  private List<Route> openOutputs(List<Route> routes)
      throws InterruptedException, ExecutionException {
    List<Route> later = new ArrayList<>();
    boolean opensFile = false;
    for (Route route : routes) {
      if (new FilePattern(route.atClient().path()).namesStep()) {
        later.add(route);
      } else {
        copy(route, StepId.of(job.id(), 0));
        opensFile |= !route.atClient().path().isEmpty();
      }
    }
    if (opensFile) {
      client.askToConfirm();
      CompletableFuture.anyOf(confirmed, abandoned).get();
    }
    return later;
  }

  private void copy(Route route, StepId step) {
    client.copy(route.fifo(), FilePattern.expand(route.atClient(), job, step, 0, 0));
  }

  private void explainWait(StepInfo step) {
    if (step.state() == StepState.PENDING) {
      client.say("step " + step.id() + " is waiting for CPUs or memory that other steps hold");
    }
  }

  private static void relay(Scheduler scheduler, Step step, OutputRelay relay)
      throws InterruptedException, ExecutionException {
    try {
      scheduler.output(step.id(), relay).get();
    } catch (ExecutionException e) {
      // What ended the step, such as a lost node, says more than the lost output does.
      if (scheduler.step(step.id()).get().reason().isEmpty()) {
        relay.finish();
        throw e;
      }
    }
    relay.finish();
  }

  private static void feed(FileChannel from, CompletableFuture<TaskInput> to) {
    ByteBuffer buffer = ByteBuffer.allocate(INPUT_CHUNK);
    try (TaskInput tasks = to.get()) {
      boolean wanted = true;
      while (wanted && from.read(buffer.clear()) >= 0) {
        wanted = tasks.write(Arrays.copyOf(buffer.array(), buffer.position())).get();
      }
    } catch (IOException | ExecutionException | InterruptedException e) {
      LOG.log(System.Logger.Level.DEBUG, "A step ended before its input did", e);
    }
  }

  private void exit(StepInfo step) throws IOException {
    int status = step.exitStatus().map(ExitStatus::shellCode).orElse(0);
    Signal cause = abandoned.getNow(null);
    if (cause != null) {
      boolean own = status != 0 && !cause.equals(PIPE);
      client.exit(own ? status : ExitStatus.signalled(cause).shellCode(), "");
    } else if (step.state() == StepState.COMPLETED) {
      client.exit(status, "");
    } else {
      String why = step.reason().or(() -> step.exitStatus().map(Object::toString)).orElse("");
      String name = "step " + step.id() + " ";
      String message = why.contains(name) ? why : name + step.state() + ": " + why;
      client.exit(Math.max(1, status), "error: " + message);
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
    tellStep((scheduler, step) -> scheduler.signal(step, signal));
  }

  @Override
  public void onConfirmed() {
    confirmed.complete(null);
  }

  private void cancelStep() {
    tellStep(Scheduler::cancel);
  }

  private void tellStep(BiFunction<Scheduler, StepId, CompletableFuture<Void>> request) {
    StepId step = unfinishedStep;
    if (step != null) {
      // It fails only if the step is over already.
      var unused = request.apply(connection.join(), step);
    }
  }
}
