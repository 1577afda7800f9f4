package dev.muster.process.keeper.detached;

import dev.muster.api.Signal;
import dev.muster.process.keeper.TaskGroup;
import dev.muster.process.procfs.ProcessId;
import dev.muster.process.threads.Stages;
import dev.muster.spi.proctrack.TaskListener;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;

/**
 * Tasks whose parent has gone. Their boundary can kill them, but their status and output are lost.
 */
public final class OrphanedTasks implements TaskGroup {
  private final List<ProcessId> known;
  private final TaskEvents events;
  private final String why;

  public OrphanedTasks(
      TaskList taskList, List<ProcessId> known, String why, TaskListener listener) {
    this.known = known;
    this.why = why;
    events = new TaskEvents(taskList, listener);
  }

  @Override
  public void start(Consumer<ProcessId> started) {
    known.forEach(started);
    events.lose(why);
  }

  /** Signals no group, because without the keeper a group's id may have been reused. */
  @Override
  public Set<Integer> signalGroups(Signal signal) {
    return Set.of();
  }

  @Override
  public CompletableFuture<Void> exited() {
    return events.allExited();
  }

  @Override
  public CompletionStage<Void> write(byte[] bytes) {
    return Stages.DONE;
  }

  @Override
  public void closeInput() {}

  @Override
  public CompletionStage<Void> release() {
    return Stages.DONE;
  }
}
