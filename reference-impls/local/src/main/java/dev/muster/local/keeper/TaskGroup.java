package dev.muster.local.keeper;

import dev.muster.api.Signal;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.IntConsumer;

/**
 * The tasks of one launch. Each leads a session and a process group. A task that has ended stays
 * unreaped until {@link #release}, so until then its pid can mean no other process, group or
 * session.
 */
public interface TaskGroup {
  /** As {@link dev.muster.local.launch.ProcessContainer#start}; gives each pid as it is known. */
  void start(IntConsumer started);

  /** Signals every task's process group. */
  void signalGroups(Signal signal);

  /** Completes when every task that was started has ended. */
  CompletableFuture<Void> exited();

  /** As {@link Container#write}. */
  CompletionStage<Void> write(byte[] bytes);

  /** As {@link Container#closeInput}. */
  void closeInput();

  /** Closes the pipes, reaps the tasks and removes the script. */
  void release();
}
