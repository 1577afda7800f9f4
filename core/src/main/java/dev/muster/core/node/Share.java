package dev.muster.core.node;

import dev.muster.api.JobId;
import dev.muster.core.protocol.Order;
import org.jspecify.annotations.Nullable;

/**
 * The part of a node that one attempt holds.
 *
 * <p>It can outlive its job. When a node fails or has unkillable processes the job moves on, but
 * the share stays reserved until the node shows that nothing of it is left.
 */
public final class Share {
  final long attempt;
  final JobId job;
  final Node node;
  final int cpus;
  final int memoryMb;
  private final int rank;
  @Nullable Tenant tenant;
  Order.@Nullable Terminate ending;

  public Share(
      long attempt, JobId job, Tenant tenant, int rank, Node node, int cpus, int memoryMb) {
    this.attempt = attempt;
    this.job = job;
    this.tenant = tenant;
    this.rank = rank;
    this.node = node;
    this.cpus = cpus;
    this.memoryMb = memoryMb;
  }

  public Node node() {
    return node;
  }

  /** The node's position among the job's. */
  public int rank() {
    return rank;
  }

  /** Whether the job still waits for this node. */
  public boolean isAwaited() {
    return tenant != null;
  }

  /** From now on the node is told, whenever it asks, that the attempt is over. */
  public void end(Order.Terminate order) {
    ending = order;
  }

  /** Lets the job move on without this node. */
  void vacate(@Nullable String fault) {
    Tenant leaving = tenant;
    tenant = null;
    if (leaving != null) {
      leaving.vacated(this, fault);
    }
  }
}
