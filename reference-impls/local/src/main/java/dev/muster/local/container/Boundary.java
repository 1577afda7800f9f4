package dev.muster.local.container;

import dev.muster.local.keeper.Keeper;
import dev.muster.local.keeper.TaskGroup;
import dev.muster.local.launch.Launch;
import dev.muster.local.procfs.ProcStat;
import dev.muster.spi.proctrack.TaskListener;
import java.util.List;
import java.util.concurrent.CompletionStage;

/** Tells the processes of one container from all others. Thread-safe. */
interface Boundary {
  /** Makes a tracker's boundaries, and holds what they share. */
  interface Factory extends AutoCloseable {
    Boundary create(String label);

    @Override
    default void close() {}
  }

  String handle();

  /** Has the keeper prepare tasks that will start inside. */
  TaskGroup enclose(Keeper keeper, Launch launch, TaskListener listener);

  /** Notes a task that has started. */
  default void add(int taskPid) {}

  /** The living processes inside. May block. */
  List<ProcStat> members();

  /** Sends SIGKILL to everything inside, and to the tasks' process groups. May block. */
  void kill(TaskGroup tasks);

  /** Completes when nothing lives inside. Called after all tasks have ended; does not block. */
  CompletionStage<Void> awaitEmpty();

  /** Frees it. Called once, before the tasks are reaped. */
  void remove();
}
