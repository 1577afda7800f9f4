package dev.muster.process.keeper;

import dev.muster.process.launch.Launch;
import dev.muster.process.launch.Placement;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.TaskListener;
import java.util.Optional;
import java.util.function.IntConsumer;

/**
 * Does what only a process's parent can: spawning, pipes and reaping. It also opens all of a job's
 * files. Only plain data and events cross this interface, so a keeper can be another process.
 */
public interface Keeper {
  /**
   * Prepares the tasks of a launch. Nothing is opened or started yet.
   *
   * @param move puts a task, by pid, where it must be before its first instruction, or throws
   *     {@link StartException}
   */
  TaskGroup keep(Launch launch, Optional<IntConsumer> move, TaskListener listener);

  /**
   * Whether its tasks can follow a launch's {@link Placement} by themselves, which then takes the
   * place of a move.
   */
  boolean placesTasks();
}
