package dev.muster.jdbc.sample;

import static java.util.concurrent.CompletableFuture.completedStage;

import dev.muster.api.ExitStatus;
import dev.muster.api.Program;
import dev.muster.api.Signal;
import dev.muster.api.Usage;
import dev.muster.api.spi.Clock;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.RecoverRequest;
import dev.muster.spi.proctrack.StartRequest;
import dev.muster.spi.proctrack.TaskListener;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/**
 * Tasks that a later JVM can recover, because a container's handle is the time at which they end.
 *
 * <p>A task's arguments are the seconds that it runs and its exit code. The programs {@code
 * stubborn} and {@code unkillable} resist signals, and {@code hog} ends by exceeding its memory.
 */
final class Tasks implements ProcessTracker {
  private static final Usage USAGE =
      Usage.of(Duration.ofMillis(1500), Duration.ofMillis(250), 64 << 20);

  /** One line for each start of a step on a node. */
  final List<String> starts = new ArrayList<>();

  private final Clock clock;

  Tasks(Clock clock) {
    this.clock = clock;
  }

  @Override
  public String name() {
    return "sample";
  }

  @Override
  public boolean runs(Program.Kind kind) {
    return true;
  }

  @Override
  public CompletionStage<Container> start(StartRequest request) {
    StepContext step = request.step();
    starts.add(
        "step %s starts on %s after %d restarts"
            .formatted(step.id(), step.job().node().name(), step.job().restarts()));
    Instant end = clock.wall().plusSeconds(argument(step, 0));
    return completedStage(new Running(step, request.listener(), end));
  }

  @Override
  public CompletionStage<Optional<Container>> recover(RecoverRequest request) {
    return completedStage(
        request
            .handle()
            .map(end -> new Running(request.step(), request.listener(), Instant.parse(end))));
  }

  private static int argument(StepContext step, int index) {
    List<String> arguments = step.spec().program().arguments();
    return index < arguments.size() ? Integer.parseInt(arguments.get(index)) : 0;
  }

  private final class Running implements Container {
    private final StepContext step;
    private final TaskListener listener;
    private final Instant end;
    private final String program;
    private final CompletableFuture<Void> empty = new CompletableFuture<>();

    Running(StepContext step, TaskListener listener, Instant end) {
      this.step = step;
      this.listener = listener;
      this.end = end;
      program = step.spec().program().name();
      Instant now = clock.wall();
      clock.schedule(end.isAfter(now) ? Duration.between(now, end) : Duration.ZERO, this::finish);
    }

    private void finish() {
      if (program.equals("hog")) {
        listener.outOfMemory("it took 2 GiB");
        exit(ExitStatus.signalled(Signal.KILL));
      } else {
        exit(ExitStatus.exited(argument(step, 1)));
      }
    }

    private void exit(ExitStatus status) {
      if (empty.complete(null)) {
        step.ranks().forEach(rank -> listener.exited(rank, status, USAGE));
      }
    }

    @Override
    public String handle() {
      return end.toString();
    }

    @Override
    public CompletionStage<Void> signal(Signal signal) {
      boolean fatal =
          signal.equals(Signal.KILL) || (signal.equals(Signal.TERM) && !program.equals("stubborn"));
      if (fatal && !program.equals("unkillable")) {
        exit(ExitStatus.signalled(signal));
      }
      return completedStage(null);
    }

    @Override
    public CompletionStage<List<ProcessInfo>> inspect() {
      return completedStage(List.of());
    }

    @Override
    public CompletionStage<Void> awaitEmpty() {
      return empty;
    }

    @Override
    public CompletionStage<Void> destroy() {
      return completedStage(null);
    }
  }
}
