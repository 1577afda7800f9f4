package dev.muster.core.stream;

import dev.muster.api.StepId;
import dev.muster.api.spi.Address;
import dev.muster.core.protocol.StepRef;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * Where a step's streams are, as the controller tells a client.
 *
 * @param end completes, on any thread, when the step has ended
 */
public record StreamRoute(
    StepId id, StepRef step, List<Address> nodes, CompletableFuture<End> end) {
  /**
   * How the streams ended.
   *
   * @param bytes what the tasks wrote on the nodes that reported
   * @param lostNodes those that failed before they reported
   */
  public record End(long bytes, Set<Address> lostNodes) {}
}
