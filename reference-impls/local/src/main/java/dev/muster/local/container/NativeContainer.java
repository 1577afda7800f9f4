package dev.muster.local.container;

import dev.muster.api.Signal;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.local.keeper.TaskGroup;
import dev.muster.local.launch.ProcessContainer;
import dev.muster.local.linux.Processes;
import dev.muster.local.procfs.ProcInspector;
import dev.muster.local.procfs.ProcStat;
import dev.muster.local.threads.Stages;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** A keeper's tasks, and a boundary around whatever they start. */
final class NativeContainer implements ProcessContainer {
  private final Boundary boundary;
  private final TaskGroup tasks;
  private final Set<Integer> taskPids = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean destroying = new AtomicBoolean();
  private final CompletableFuture<Void> destroyed = new CompletableFuture<>();
  private @Nullable CompletableFuture<Void> empty;

  NativeContainer(Boundary boundary, TaskGroup tasks) {
    this.boundary = boundary;
    this.tasks = tasks;
  }

  @Override
  public void start() {
    tasks.start(
        pid -> {
          taskPids.add(pid);
          boundary.add(pid);
        });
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
    if (signal.equals(Signal.KILL)) {
      boundary.kill(tasks);
      return Stages.DONE;
    }
    List<ProcStat> members;
    try {
      members = boundary.members(); // First, while parents still live to vouch for their children.
    } finally {
      tasks.signalGroups(signal); // A signal to a group also reaches a child that is being forked.
    }
    for (ProcStat member : members) {
      if (!taskPids.contains(member.group())) {
        Processes.signal(member, signal);
      }
    }
    return Stages.DONE;
  }

  @Override
  public CompletionStage<List<ProcessInfo>> inspect() {
    return CompletableFuture.completedStage(
        destroying.get() ? List.of() : ProcInspector.describe(boundary.members()));
  }

  @Override
  public synchronized CompletionStage<Void> awaitEmpty() {
    if (destroying.get()) {
      return Stages.DONE;
    }
    if (empty == null || empty.isCompletedExceptionally()) {
      empty = tasks.exited().thenCompose(exited -> boundary.awaitEmpty());
    }
    return empty.minimalCompletionStage();
  }

  @Override
  public CompletionStage<Void> write(byte[] bytes) {
    return tasks.write(bytes);
  }

  @Override
  public void closeInput() {
    tasks.closeInput();
  }

  @Override
  public CompletionStage<Void> destroy() {
    if (!destroying.getAndSet(true)) {
      try {
        boundary.remove();
      } finally {
        tasks.release();
        destroyed.complete(null);
      }
    }
    return destroyed;
  }

  @Override
  public CompletionStage<Void> destroyed() {
    return destroyed;
  }
}
