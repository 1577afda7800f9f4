package dev.muster.api.spi;

import dev.muster.api.Program;

/**
 * Asks a {@link TaskSetup} what a step runs. Only Muster implements it, so methods may be added.
 */
public interface ProgramRequest {
  /** The step. */
  StepContext step();

  /** The step's own program, or an earlier setup's answer. */
  Program program();
}
