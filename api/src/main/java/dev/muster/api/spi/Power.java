package dev.muster.api.spi;

import java.util.concurrent.CompletionStage;

/**
 * Switches nodes off and on, or deletes and creates their machines.
 *
 * <p><b>Threading.</b> Called by the controller, on the plugin executor, and may block. Calls for
 * different nodes may overlap. A call may be repeated for a node that is already off, or on. One
 * controller may suspend what another has resumed.
 *
 * <p><b>Failure.</b> Throwing, failing the stage and exceeding the request's timeout are the same.
 * A node that could not be suspended is drained. One that could not be resumed is set DOWN and its
 * jobs are requeued, unless its agent has been heard meanwhile.
 */
public interface Power {
  /**
   * Begins to switch idle nodes off. They count as off, and can be resumed, when {@link
   * dev.muster.api.ClusterConfig#suspendTimeout()} has passed.
   */
  CompletionStage<?> suspend(PowerRequest request) throws Exception;

  /**
   * Begins to switch nodes on. Each is up when its agent is heard, which must be within {@link
   * dev.muster.api.ClusterConfig#resumeTimeout()}.
   */
  CompletionStage<?> resume(PowerRequest request) throws Exception;
}
