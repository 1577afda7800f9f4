package dev.muster.process.container;

import dev.muster.api.Channel;
import dev.muster.api.Signal;
import dev.muster.api.TerminalSize;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.process.keeper.Keeper;
import dev.muster.process.keeper.TaskGroup;
import dev.muster.process.launch.Launch;
import dev.muster.process.launch.ProcessContainer;
import dev.muster.process.linux.Processes;
import dev.muster.process.procfs.ProcInspector;
import dev.muster.process.procfs.ProcStat;
import dev.muster.process.procfs.ProcessId;
import dev.muster.process.threads.Stages;
import dev.muster.spi.proctrack.Measurement;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.TaskListener;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A keeper's tasks, and a boundary around whatever they start. */
public final class NativeContainer implements ProcessContainer {
  /** Is told of a container's progress, so that it can be recorded for a later agent. */
  public interface Observer {
    Observer NONE = new Observer() {};

    /** The start is over, in whatever way, and something may still run. */
    default void started(List<ProcessId> tasks) {}

    /** The start has failed, so no agent will hold the container. */
    default void failed() {}

    /** Nothing of it is left. */
    default void removed() {}
  }

  private static final Logger LOG = LoggerFactory.getLogger(NativeContainer.class);

  private final Boundary boundary;
  private final TaskGroup tasks;
  private final Observer observer;
  private final Meter meter;

  /** Nobody asks what a hook has used. */
  private final boolean metered;

  private final CompletableFuture<Void> allStarted = new CompletableFuture<>();
  private final AtomicBoolean destroying = new AtomicBoolean();
  private final CompletableFuture<Void> destroyed = new CompletableFuture<>();
  private volatile boolean killed;
  private volatile boolean saidEmpty;
  private volatile List<ProcessId> taskIds = List.of();
  private @Nullable CompletableFuture<Void> empty;

  /** Makes a container around tasks that an earlier agent has started. */
  public NativeContainer(
      Boundary boundary, TaskGroup tasks, TaskListener listener, Observer observer) {
    this.meter = new Meter(boundary, listener);
    this.metered = true;
    this.boundary = boundary;
    this.tasks = tasks;
    this.observer = observer;
  }

  /** Makes a container whose tasks the keeper is to start inside the boundary. */
  public NativeContainer(
      Boundary boundary, Keeper keeper, Launch launch, TaskListener listener, Observer observer) {
    this.boundary = boundary;
    this.observer = observer;
    this.meter = new Meter(boundary, listener);
    this.metered = launch.grant().isPresent();
    LastExit exits =
        new LastExit(listener, boundary, this::emptied, launch.tasks().size(), allStarted);
    this.tasks = boundary.enclose(keeper, launch, exits);
  }

  private void emptied() {
    saidEmpty = true;
    meter.emptied();
  }

  @Override
  public void start() {
    List<ProcessId> started = new ArrayList<>();
    RuntimeException failure =
        startEnded(started, Stages.failureOf(() -> tasks.start(noting(started))));
    if (failure != null) {
      throw failure;
    }
  }

  @Override
  public void start(Consumer<@Nullable RuntimeException> then) {
    List<ProcessId> started = new ArrayList<>(1);
    tasks.start(
        noting(started),
        boundary::isEmptyWhateverItsTasks,
        failure -> then.accept(startEnded(started, failure)));
  }

  private Consumer<ProcessId> noting(List<ProcessId> started) {
    return task -> {
      started.add(task);
      boundary.add(task);
    };
  }

  /** Returns the failure as the caller is to see it. */
  private @Nullable RuntimeException startEnded(
      List<ProcessId> started, @Nullable RuntimeException failure) {
    taskIds = started;
    if (failure == null) {
      if (metered) {
        meter.started(started);
      }
      allStarted.complete(null);
    } else {
      allStarted.completeExceptionally(failure);
      observer.failed();
    }
    RuntimeException unrecorded =
        saidEmpty ? null : Stages.failureOf(() -> observer.started(started));
    if (unrecorded != null) {
      LOG.warn("Cannot record the tasks of {}", handle(), unrecorded);
    }
    return failure instanceof StartException refusal && !started.isEmpty()
        ? refusal.partway()
        : failure;
  }

  @Override
  public String handle() {
    return boundary.handle();
  }

  @Override
  public CompletionStage<Void> signal(Signal signal) {
    if (destroying.get()) {
      return Stages.DONE;
    }
    if (!signal.equals(Signal.CONT)) {
      meter.beforeSignal();
    }
    if (signal.equals(Signal.KILL)) {
      killed = true;
      boundary.kill(tasks);
      return Stages.DONE;
    }
    boolean ended = tasks.exited().isDone();
    List<ProcStat> members = null;
    Set<Integer> groups;
    try {
      // They are listed first, because a child is recognised by its parent while that lives.
      members = boundary.members();
    } finally {
      // A signal to a group also reaches a child that is being forked.
      groups = ended && List.of().equals(members) ? Set.of() : tasks.signalGroups(signal);
    }
    for (ProcStat member : members) {
      if (!groups.contains(member.group())) {
        Processes.signal(member, signal);
      }
    }
    return Stages.DONE;
  }

  @Override
  public CompletionStage<Void> signalTasks(Signal signal) {
    if (!destroying.get()) {
      meter.beforeSignal();
      Set<Integer> taskPids = taskIds.stream().map(ProcessId::pid).collect(Collectors.toSet());
      // A task's pid may have been reused, so it is signalled only if it is still a member.
      boundary.members().stream()
          .filter(member -> taskPids.contains(member.pid()))
          .forEach(task -> Processes.signal(task, signal));
    }
    return Stages.DONE;
  }

  @Override
  public CompletionStage<Void> announce(String line) {
    return destroying.get() ? Stages.DONE : tasks.announce(line);
  }

  @Override
  public CompletionStage<List<ProcessInfo>> inspect() {
    return CompletableFuture.completedStage(
        destroying.get() ? List.of() : ProcInspector.describe(boundary.members()));
  }

  @Override
  public CompletionStage<Measurement> usage() {
    return CompletableFuture.completedStage(destroying.get() ? Measurement.NONE : meter.now());
  }

  @Override
  public synchronized CompletionStage<Void> awaitEmpty() {
    if (destroying.get()) {
      return Stages.DONE;
    }
    if (empty == null || empty.isCompletedExceptionally()) {
      empty = tasks.exited().thenCompose(exited -> boundary.awaitEmpty()).thenRun(meter::emptied);
    }
    return empty.minimalCompletionStage();
  }

  @Override
  public CompletionStage<Void> write(byte[] bytes) {
    return tasks.write(bytes);
  }

  @Override
  public CompletionStage<Void> resize(TerminalSize size) {
    tasks.resize(size);
    return Stages.DONE;
  }

  @Override
  public void closeInput() {
    tasks.closeInput();
  }

  @Override
  public CompletionStage<Void> destroy() {
    if (!destroying.getAndSet(true)) {
      Runnable whenForgotten = () -> {};
      try {
        if (saidEmpty && !killed) {
          whenForgotten = boundary.recycle();
        } else {
          boundary.remove();
        }
        if (!killed) {
          boundary.killEscaped(tasks);
        }
      } finally {
        releaseTasks(whenForgotten);
      }
    }
    return destroyed;
  }

  private void releaseTasks(Runnable whenForgotten) {
    Stages.whenDone(
        tasks.release(),
        () -> {
          observer.removed();
          whenForgotten.run();
          destroyed.complete(null);
        });
  }

  /** Frees what this JVM holds of the container, and leaves its tasks running. */
  public void abandon() {
    if (!destroying.getAndSet(true)) {
      boundary.release();
    }
  }

  @Override
  public void pass(int barrier, byte[] data) {
    tasks.pass(barrier, data);
  }

  @Override
  public void delivered(int rank, Channel channel, long bytes) {
    tasks.delivered(rank, channel, bytes);
  }

  @Override
  public CompletionStage<Void> destroyed() {
    return destroyed;
  }
}
