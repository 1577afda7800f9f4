package dev.muster.core.node;

import dev.muster.api.JobId;
import dev.muster.core.protocol.JobOutline;
import dev.muster.core.protocol.Order;
import java.util.Set;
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

  /** The changeable features that the job needs. */
  final Set<String> features;

  /** Whether the node has yet to come up for it. */
  boolean waiting;

  @Nullable Tenant tenant;
  Order.@Nullable Terminate ending;

  public Share(JobOutline outline, Tenant tenant, int rank, Node node, Set<String> features) {
    this.attempt = outline.attempt();
    this.job = outline.id();
    this.features = features;
    this.tenant = tenant;
    this.rank = rank;
    this.node = node;
    this.cpus = outline.footprint().cpus()[rank];
    this.memoryMb = outline.footprint().memoryMb()[rank];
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

  /** Whether the node is still powering up or changing features for the job. */
  public boolean isWaiting() {
    return waiting;
  }

  void ready() {
    waiting = false;
    if (tenant != null) {
      tenant.nodeReady();
    }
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
