package dev.muster.core.controller.step;

import dev.muster.api.Signal;

/**
 * A signal for a step.
 *
 * @param cause follows the signal's name in the step's reason, if its tasks die of it
 * @param announcement what the job's own output is told first; may be empty
 */
public record Delivery(Signal signal, boolean tasksOnly, String cause, String announcement) {}
