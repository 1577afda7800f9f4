package dev.muster.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.Program;
import dev.muster.api.Signal;
import dev.muster.api.spi.StepContext;
import dev.muster.local.cluster.AdaptiveExecutor;
import dev.muster.local.cluster.Roster;
import dev.muster.local.function.FunctionContainer;
import dev.muster.process.launch.Caveat;
import dev.muster.process.launch.Caveats;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.StartRequest;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;

/**
 * The tracker {@code function}, whose tasks are Java functions registered by name. Any number of
 * agents may share one.
 *
 * <p>SIGTERM, SIGINT, SIGHUP and SIGKILL interrupt a task, and its status is then the last of them
 * that it was sent, whatever it returns. Other signals do nothing. Its usage is the CPU time of its
 * own thread, to within 0.1 ms.
 */
public final class FunctionTracker implements ProcessTracker, AutoCloseable {
  private final Map<String, TaskFunction> functions;
  private final Executor threads;
  private final Runnable endThreads;
  private final Roster<FunctionContainer> live = new Roster<>();
  private final Caveats caveats =
      Caveats.of(List.of(new Caveat("Functions are not held to their CPUs or memory", true)));

  private FunctionTracker(
      Map<String, TaskFunction> functions, Executor threads, Runnable endThreads) {
    this.threads = threads;
    this.endThreads = endThreads;
    this.functions = Map.copyOf(functions);
  }

  /** A tracker for these functions, by name. */
  public static FunctionTracker of(Map<String, TaskFunction> functions) {
    AdaptiveExecutor workers = new AdaptiveExecutor("function");
    return new FunctionTracker(functions, workers, workers::close);
  }

  /** The same on the caller's threads, of which there must be one for each task that runs. */
  public static FunctionTracker of(Map<String, TaskFunction> functions, Executor threads) {
    return new FunctionTracker(functions, threads, () -> {});
  }

  @Override
  public String name() {
    return "function";
  }

  @Override
  public boolean runs(Program.Kind kind) {
    return kind == Program.Kind.FUNCTION;
  }

  @Override
  public Optional<Set<String>> functions() {
    return Optional.of(functions.keySet());
  }

  /** A function runs on a thread of its own, and so does the opening of its output files. */
  @Override
  public boolean neverBlocks() {
    return true;
  }

  @Override
  public CompletionStage<List<String>> caveats() {
    return caveats.ask();
  }

  @Override
  public CompletionStage<Container> start(StartRequest request) {
    String name = request.step().spec().program().name();
    TaskFunction function = functions.get(name);
    if (function == null) {
      return CompletableFuture.failedStage(
          StartException.notFound("no function is registered as " + name));
    }
    Log log = new Log(request);
    return FunctionContainer.start(
        request, task -> () -> function.call(new Call(request.step(), task, log)), threads, live);
  }

  /** Kills the tasks that still run, and waits up to two seconds for the threads to end. */
  @Override
  public void close() {
    live.drain().forEach(container -> container.signal(Signal.KILL));
    endThreads.run();
  }

  /** The log that a step's tasks share on one node. */
  private static final class Log {
    final StartRequest request;
    private long size;

    Log(StartRequest request) {
      this.request = request;
    }

    synchronized void append(byte[] line) {
      request.listener().log(size, line);
      size += line.length;
    }
  }

  private record Call(StepContext step, StartRequest.Task task, Log shared)
      implements FunctionCall {
    @Override
    public void log(String line) {
      String label = step.ranks().size() > 1 ? task.rank() + ": " : "";
      shared.append((label + line + "\n").getBytes(UTF_8));
    }

    @Override
    public void progress(long done, long total, String message) {
      shared.request.listener().progress(done, total, Objects.toString(message, ""));
    }

    @Override
    public byte[] input() {
      return step.spec().program().bytes();
    }

    @Override
    public int rank() {
      return task.rank();
    }

    @Override
    public Map<String, String> environment() {
      Map<String, String> all =
          new HashMap<>(step.spec().inheritsEnvironment() ? System.getenv() : Map.of());
      all.putAll(task.environment());
      return Collections.unmodifiableMap(all);
    }
  }
}
