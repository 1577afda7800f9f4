package dev.muster.sim;

import dev.muster.api.spi.StepContext;

/** Decides what each task of a program does. */
@FunctionalInterface
public interface SimulatedProgram {
  /**
   * Called once for each task, as it is about to start.
   *
   * @param step the step, with its arguments, job, attempt and node
   * @param rank the task's rank in the step
   */
  SimulatedTask task(StepContext step, int rank);
}
