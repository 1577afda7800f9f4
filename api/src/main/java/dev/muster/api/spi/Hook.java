package dev.muster.api.spi;

import java.util.concurrent.CompletionStage;

/**
 * Site code that a node, or the controller, runs at a {@link HookPoint}.
 *
 * <p><b>Threading.</b> Called on the plugin executor, and may block. Hooks of different jobs
 * overlap unless {@link dev.muster.api.PrologFlag#SERIAL} is set. A call is never repeated, except
 * that of {@link HookPoint#REBOOT} by an agent that restarts before the machine is down, and that
 * of a controller's hook by a controller that restarts before it has stored the end.
 *
 * <p><b>Failure.</b> Throwing and failing the stage are the same, and the exception's message
 * becomes the reason. At {@link HookRequest#timeout()} Muster captures evidence, kills the reported
 * {@link HookActivity}, interrupts the thread if it is still in {@link #run}, and counts the hook
 * as failed.
 */
@FunctionalInterface
public interface Hook {
  /** Starts the hook, and completes, on any thread, when it is done. */
  CompletionStage<?> run(HookRequest request) throws Exception;
}
