package dev.muster.process.spool;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Usage;
import dev.muster.process.container.Boundary;
import dev.muster.process.container.Cgroup;
import dev.muster.process.container.CgroupPaths;
import dev.muster.process.container.CgroupTree;
import dev.muster.process.container.NativeContainer;
import dev.muster.process.container.Sessions;
import dev.muster.process.container.StepCgroups;
import dev.muster.process.keeper.GatedChildren;
import dev.muster.process.keeper.Keeper;
import dev.muster.process.keeper.TaskGroup;
import dev.muster.process.keeper.detached.KeeperLink;
import dev.muster.process.keeper.detached.OrphanedTasks;
import dev.muster.process.keeper.detached.TaskList;
import dev.muster.process.launch.Grant;
import dev.muster.process.launch.Launch;
import dev.muster.process.launch.ProcessContainer;
import dev.muster.process.linux.NativeRuntime;
import dev.muster.process.procfs.JvmId;
import dev.muster.process.threads.Stages;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.TaskListener;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.IntConsumer;

/** Makes a spool's containers, each recorded before it exists, and rebuilds them from records. */
final class Containers implements AutoCloseable {
  /** The listener of tasks that are rebuilt only to be killed. */
  static final TaskListener IGNORE_EVENTS =
      new TaskListener() {
        @Override
        public void exited(int rank, ExitStatus status, Usage usage) {}

        @Override
        public CompletionStage<Void> output(int rank, Channel channel, byte[] bytes) {
          return new CompletableFuture<>();
        }

        @Override
        public void outputEnded(int rank, Channel channel) {}

        @Override
        public void failed(int rank, String reason) {}
      };

  /**
   * Who is to start a container's tasks, and as whom.
   *
   * @param keeper takes what it must run before any task can
   */
  record Parent(
      Function<Runnable, Keeper> keeper, JvmId process, Path temporaryDirectory, int uid) {}

  private final NativeRuntime runtime;
  private final ContainerRegistry registry;
  private final Sessions sessions;
  private final Set<NativeContainer> live = ConcurrentHashMap.newKeySet();
  private final Set<JvmId> clearedAfter = ConcurrentHashMap.newKeySet();

  Containers(NativeRuntime runtime, ContainerRegistry registry, String tag) {
    this.runtime = runtime;
    this.registry = registry;
    sessions = new Sessions(runtime, tag);
  }

  /** A new container, in the tree if there is one. Throws {@link StartException}. */
  ProcessContainer create(
      String name, Launch launch, Optional<CgroupTree> tree, Parent parent, TaskListener listener) {
    Optional<StepCgroups> cgroups = tree.map(own -> own.plan(name, launch.grant()));
    ContainerRecord record =
        new ContainerRecord(
            name,
            parent.uid,
            parent.process,
            parent.temporaryDirectory,
            cgroups.map(StepCgroups::paths),
            TaskList.of(launch),
            false,
            List.of());
    ContainerRegistry.Entry entry;
    try {
      entry = registry.add(record);
    } catch (RuntimeException e) {
      cgroups.ifPresent(StepCgroups::remove);
      throw e;
    }
    try {
      Boundary boundary =
          tree.isPresent()
              ? tree.get().create(name, cgroups.orElseThrow(), launch.grant())
              : sessionFor(name, launch, parent);
      return track(
          new NativeContainer(
              boundary, parent.keeper.apply(entry::begin), launch, listener, entry));
    } catch (RuntimeException e) {
      entry.removed();
      throw e;
    }
  }

  private Boundary sessionFor(String name, Launch launch, Parent parent) {
    return parent.process.equals(JvmId.self())
        ? sessions.create(name, launch.grant())
        : sessions.createFor(name, parent.uid, parent.process.process().pid());
  }

  /**
   * A container of an earlier agent. Starting it finds its tasks. Given a grant, those that still
   * wait at their gate run; without one it is only to be killed.
   */
  ProcessContainer rebuild(
      ContainerRecord record,
      Optional<KeeperLink> keeper,
      Optional<Grant> grant,
      TaskListener listener) {
    Boundary boundary = boundary(record, grant);
    TaskListener informed = boundary.inform(listener);
    ContainerRegistry.Entry entry = registry.entryOf(record, grant.isPresent());
    if (keeper.isPresent()) {
      IntConsumer move =
          grant.isPresent()
              ? boundary::moveIn
              : pid -> {
                throw StartException.nodeFault("its start was given up");
              };
      TaskGroup tasks =
          keeper.get().inherit(record.name(), record.taskList(), record.started(), move, informed);
      return track(new NativeContainer(boundary, tasks, listener, entry));
    }
    clearAfterParent(record);
    String why =
        "its keeper, pid " + record.parent().process().pid() + ", ended while the agent was away";
    TaskGroup orphans = new OrphanedTasks(record.taskList(), record.started(), why, informed);
    return track(new NativeContainer(boundary, orphans, listener, entry));
  }

  /** Removes the files and half-started children of a container's parent, if that has ended. */
  void clearAfterParent(ContainerRecord record) {
    if (record.parent().hasEnded() && clearedAfter.add(record.parent())) {
      GatedChildren.clearAfter(record.parent(), record.temporaryDirectory());
    }
  }

  private Boundary boundary(ContainerRecord record, Optional<Grant> grant) {
    if (record.cgroups().isPresent()) {
      CgroupPaths paths = record.cgroups().get();
      if (Files.exists(paths.tracking())) {
        return new Cgroup(record.name(), paths, grant, runtime);
      }
      paths.remove(); // Half made or half removed, so nothing is in them.
    }
    return sessions.recover(record.name(), record.uid());
  }

  private ProcessContainer track(NativeContainer container) {
    live.add(container);
    Stages.whenDone(container.destroyed(), () -> live.remove(container));
    return container;
  }

  /** Leaves the containers that remain to the next agent. */
  @Override
  public void close() {
    live.forEach(NativeContainer::abandon);
    sessions.close();
    registry.removeEmptyRoots();
  }
}
