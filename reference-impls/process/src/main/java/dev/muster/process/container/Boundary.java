package dev.muster.process.container;

import dev.muster.process.cpu.CpuOffer;
import dev.muster.process.keeper.Keeper;
import dev.muster.process.keeper.TaskGroup;
import dev.muster.process.launch.Caveat;
import dev.muster.process.launch.Grant;
import dev.muster.process.launch.Launch;
import dev.muster.process.procfs.ProcStat;
import dev.muster.process.procfs.ProcessId;
import dev.muster.spi.proctrack.Measurement;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.TaskListener;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;

/** Tells the processes of one container from all others. Thread-safe. */
public interface Boundary {
  /** Makes a tracker's boundaries, and holds what they share. */
  interface Factory extends AutoCloseable {
    /** Makes a boundary, under a name that is unique in this tracker. */
    Boundary create(String name, Optional<Grant> grant);

    /** The limits that it could enforce, and does not. */
    default List<Caveat> caveats() {
      return List.of();
    }

    /** Why nothing holds a task to the CPUs that it is bound to; empty if a cpuset does. */
    default Optional<String> whyNoCpusets() {
      return Optional.of(CpuOffer.NO_CGROUPS);
    }

    @Override
    default void close() {}
  }

  /** Ends with the boundary's name, after a {@code /} or a {@code =}. */
  String handle();

  /** Has the keeper prepare tasks that will start inside. */
  TaskGroup enclose(Keeper keeper, Launch launch, TaskListener listener);

  /** Moves a task that waits at its gate inside, or throws {@link StartException}. */
  default void moveIn(int pid) {
    throw StartException.nodeFault("its cgroup has gone");
  }

  /** Wraps a listener, so that it also hears what only the boundary knows, such as an OOM kill. */
  default TaskListener inform(TaskListener listener) {
    return listener;
  }

  /** Notes a task that has started. */
  default void add(ProcessId task) {}

  /** The living processes inside. May block. */
  List<ProcStat> members();

  /** What the kernel has counted for everything that was ever inside. Does not block or throw. */
  default Measurement measure() {
    return Measurement.NONE;
  }

  /** Sends SIGKILL to everything inside, and to the tasks' process groups. May block. */
  void kill(TaskGroup tasks);

  /**
   * Looks once whether nothing lives inside, and answers false if that takes too long. Called after
   * all tasks have ended; does not block.
   */
  CompletionStage<Boolean> isEmpty();

  /**
   * Whether it can tell at once that nothing is left, though it was not told of the ended tasks.
   */
  boolean isEmptyWhateverItsTasks();

  /** Completes when nothing lives inside. Called after all tasks have ended; does not block. */
  CompletionStage<Void> awaitEmpty();

  /** Kills what has left an empty boundary but is still in a task's process group. */
  default void killEscaped(TaskGroup tasks) {}

  /** Frees what this JVM holds of it, and leaves the rest. */
  void release();

  /** Frees all of it. Called once, before the tasks are reaped. */
  default void remove() {
    release();
  }

  /**
   * Takes the place of {@link #remove} if all tasks have ended by themselves and left nothing. What
   * it returns is run once no record of the container is left.
   */
  default Runnable recycle() {
    remove();
    return () -> {};
  }
}
