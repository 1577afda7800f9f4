package dev.muster.process.keeper;

import static java.util.Objects.requireNonNull;

import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import dev.muster.api.TerminalSize;
import dev.muster.process.launch.Command;
import dev.muster.process.launch.Launch;
import dev.muster.process.launch.ScriptFiles;
import dev.muster.process.linux.NativeRuntime;
import dev.muster.process.linux.OsException;
import dev.muster.process.linux.Poller;
import dev.muster.process.linux.SpawnThreads;
import dev.muster.process.pmi.PmiServer;
import dev.muster.process.procfs.ProcessId;
import dev.muster.process.threads.Stages;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.TaskListener;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A task group whose tasks are children of this JVM. */
final class ChildTasks implements TaskGroup {
  /** Covers what one spawn opens for a moment: a directory, a gate, the child's ends of pipes. */
  private static final int DESCRIPTORS_PER_SPAWN = 12;

  private @Nullable Launch unstarted;
  private final Function<Launch, Spawner> spawners;

  private final OpenFileLimit openFiles;
  private final ScriptFiles scripts;
  private final AtomicInteger reservedDescriptors = new AtomicInteger();
  private final ErrorOutput errors;
  private final TaskListener listener;
  private final Optional<PmiServer> pmi;
  private final Poller poller;
  private final Executor workers;
  private final SpawnThreads parents;
  private final Queue<Child> children = new ConcurrentLinkedQueue<>();
  private final Queue<InputPipe> inputs = new ConcurrentLinkedQueue<>();
  private final Queue<OutputPipe> outputs = new ConcurrentLinkedQueue<>();
  private final CompletableFuture<Void> exited = new CompletableFuture<>();
  private volatile @Nullable Command command;
  private volatile @Nullable Terminal terminal;

  ChildTasks(
      Launch launch,
      TaskListener listener,
      Function<Launch, Spawner> spawners,
      OpenFileLimit openFiles,
      ScriptFiles scripts,
      NativeRuntime runtime) {
    this.scripts = scripts;
    this.unstarted = launch;
    this.errors = ErrorOutput.of(launch);
    this.listener = listener;
    this.spawners = spawners;
    this.openFiles = openFiles;
    this.poller = runtime.poller();
    this.pmi = launch.pmi().map(layout -> new PmiServer(layout, listener, runtime.poller()));
    this.workers = runtime.workers();
    this.parents = runtime.parents();
  }

  @Override
  public void start(Consumer<ProcessId> started) {
    prepare(started).run();
  }

  /**
   * The caller opens the files, so that its stack shows where a start hangs. It does not wait for
   * the spawn of a single task, but does for each of several, since an interrupt is to stop those.
   */
  @Override
  public void start(
      Consumer<ProcessId> started,
      BooleanSupplier leftNothing,
      Consumer<@Nullable RuntimeException> then) {
    if (requireNonNull(unstarted).tasks().size() != 1) {
      TaskGroup.super.start(started, leftNothing, then);
      return;
    }
    Runnable spawn;
    try {
      spawn = prepare(started);
    } catch (RuntimeException e) {
      then.accept(e);
      return;
    }
    Runnable rest = () -> then.accept(Stages.failureOf(spawn));
    try {
      parents.execute(rest);
    } catch (OsException | RejectedExecutionException noThread) {
      rest.run(); // It asks for a thread again, and cleans up if there is none.
    }
  }

  /** Writes the script and opens the files. Returns the rest of the start, which must be run. */
  private Runnable prepare(Consumer<ProcessId> started) {
    Launch launch = requireNonNull(unstarted);
    unstarted = null; // Its script and variables may be large, and the tasks may run for long.
    if (launch.tasks().isEmpty()) {
      return () -> endStart(0);
    }
    int whileStarting = DESCRIPTORS_PER_SPAWN + launch.outputFiles().size();
    reservedDescriptors.set(descriptorsWhileRunning(launch));
    try {
      openFiles.reserve(reservedDescriptors.get() + whileStarting);
      Command prepared = Command.of(launch.program(), scripts);
      command = prepared;
      JobFiles files = JobFiles.open(launch, parents);
      return () -> {
        try {
          spawnAll(launch, prepared, files, started);
        } catch (OsException e) {
          throw cannotStart(e);
        } finally {
          endStart(whileStarting);
        }
      };
    } catch (RuntimeException e) {
      endStart(whileStarting);
      throw e instanceof OsException failure ? cannotStart(failure) : e;
    } catch (Error e) {
      endStart(whileStarting);
      throw new IllegalStateException(e.toString(), e);
    }
  }

  private static StartException cannotStart(OsException cause) {
    return StartException.nodeFault("cannot start a task: " + cause.text());
  }

  private void endStart(int descriptorsFreed) {
    openFiles.release(descriptorsFreed);
    CompletableFuture<Void> all =
        children.size() == 1
            ? children.element().ended()
            : Stages.all(children.stream().map(Child::ended));
    Stages.whenDone(all, () -> exited.complete(null));
  }

  private void spawnAll(
      Launch launch, Command prepared, JobFiles files, Consumer<ProcessId> started) {
    try (files;
        Spawner spawner = spawners.apply(launch)) {
      for (Launch.Task task : launch.tasks()) {
        if (Thread.currentThread().isInterrupted()) {
          throw StartException.nodeFault("interrupted while starting task " + task.rank());
        }
        spawn(spawner, prepared, task, launch.terminalOf(task), files, started);
      }
    }
    // Only now, so that the listener hears nothing of a start that fails.
    outputs.forEach(pipe -> pipe.deliverTo(listener));
    TaskListener exits = pmi.map(PmiServer::serve).orElse(listener);
    children.forEach(child -> child.reportTo(exits));
  }

  /** Counts the pidfd, socket and pipes of each task, and a file for {@link #announce}. */
  private static int descriptorsWhileRunning(Launch launch) {
    int count = 1 + (launch.terminal().isPresent() ? Terminal.DESCRIPTORS : 0);
    for (Launch.Task task : launch.tasks()) {
      count += launch.pmi().isPresent() ? 2 : 1;
      for (Redirect redirect : List.of(task.input(), task.output(), task.error())) {
        count += redirect.kind() == Redirect.Kind.STREAM ? 1 : 0;
      }
    }
    return count;
  }

  private void spawn(
      Spawner spawner,
      Command prepared,
      Launch.Task task,
      Optional<TerminalSize> size,
      JobFiles files,
      Consumer<ProcessId> started) {
    Launch.Task offered = pmi.map(server -> server.offerTo(task, size.isPresent())).orElse(task);
    try (TaskStreams streams = new TaskStreams(task, size, files, poller)) {
      Spawner.Spawned spawned =
          spawner.spawn(
              prepared, offered, files.directory(), streams.open(pmi), streams.terminalPath());
      Child child = new Child(task.rank(), spawned.pid(), workers);
      children.add(child);
      try {
        started.accept(ProcessId.ofChild(spawned.pid()));
      } finally {
        child.watch(poller, spawned.pidfd());
      }
      outputs.addAll(streams.takeOutputs());
      streams
          .takeTerminal()
          .ifPresent(
              own -> {
                terminal = own;
                Stages.whenDone(child.ended(), own::taskEnded);
              });
      streams
          .takeInput()
          .ifPresent(
              pipe -> {
                inputs.add(pipe);
                Stages.whenDone(child.ended(), pipe::close);
              });
    }
  }

  @Override
  public Set<Integer> signalGroups(Signal signal) {
    children.forEach(child -> child.signalGroup(signal));
    return children.stream().map(Child::pid).collect(Collectors.toSet());
  }

  @Override
  public CompletableFuture<Void> exited() {
    return exited;
  }

  @Override
  public CompletionStage<Void> announce(String line) {
    return CompletableFuture.runAsync(() -> errors.println(line), workers);
  }

  @Override
  public CompletionStage<Void> write(byte[] bytes) {
    return Stages.all(inputs.stream().map(pipe -> pipe.write(bytes)));
  }

  @Override
  public void resize(TerminalSize size) {
    Optional.ofNullable(terminal).ifPresent(own -> own.resize(size));
  }

  @Override
  public void closeInput() {
    inputs.forEach(InputPipe::close);
    Optional.ofNullable(terminal).ifPresent(Terminal::hangUp);
  }

  @Override
  public void pass(int barrier, byte[] data) {
    pmi.ifPresent(server -> workers.execute(() -> server.pass(barrier, data)));
  }

  @Override
  public CompletionStage<Void> release() {
    pmi.ifPresent(PmiServer::close);
    closeInput();
    outputs.forEach(OutputPipe::close);
    children.forEach(Child::release);
    openFiles.release(reservedDescriptors.getAndSet(0));
    Command prepared = command;
    if (prepared != null) {
      prepared.close();
    }
    return Stages.DONE;
  }
}
