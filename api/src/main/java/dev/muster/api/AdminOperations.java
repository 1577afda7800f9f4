package dev.muster.api;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * The part of a {@link Scheduler} that concerns the cluster as a whole: its configuration,
 * reservations, keys and figures. Only Muster implements it, so methods may be added.
 */
public interface AdminOperations {
  /** The cluster in numbers. It costs a look at each node and array, however long the queue is. */
  CompletableFuture<Statistics> statistics();

  /**
   * Makes a reservation. Refused if its name is taken, if it overlaps another, or if running jobs
   * may last into it and it does not ignore them. There may be 10,000 at a time. It is refused as
   * {@code UNAVAILABLE} if a node does not say whether its staged jobs have started.
   */
  CompletableFuture<Void> reserve(Reservation reservation);

  /** Ends a reservation now. Its running jobs go on, and its pending ones are cancelled. */
  CompletableFuture<Void> cancelReservation(String name);

  /** The reservations that have not ended, in order of creation. */
  CompletableFuture<List<Reservation>> reservations();

  /** The standing of each user who has jobs or recent usage, the first to be served first. */
  CompletableFuture<List<FairShare>> fairShares();

  /**
   * The quotas in force: those of the configuration, overlaid with those that were {@linkplain
   * #setQuota set}.
   */
  default CompletableFuture<Map<QuotaOwner, Quota>> quotas() {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("quotas"));
  }

  /**
   * Sets a quota, which from now on replaces the configuration's. It is stored, and outlasts
   * restarts and {@link #reconfigure}. Running jobs go on, even if they exceed it. An account with
   * a quota is one that jobs may name. There may be 100,000 of these, and it is harmless to repeat.
   * As with {@link #reconfigure}, the answer waits for nodes that have staged jobs.
   */
  default CompletableFuture<Void> setQuota(QuotaOwner owner, Quota quota) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("setQuota"));
  }

  /** Undoes {@link #setQuota}, so that the configuration counts again. It is harmless to repeat. */
  default CompletableFuture<Void> resetQuota(QuotaOwner owner) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("resetQuota"));
  }

  /**
   * The configuration in force, as it was given at the start or to {@link #reconfigure}. Quotas
   * that were {@linkplain #setQuota set} are no part of it.
   */
  default CompletableFuture<ClusterConfig> config() {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("config"));
  }

  /**
   * Replaces the configuration, on the controller and every node, and gives the new version. One
   * that this cluster cannot run is refused whole. Deadlines that are already set stay as they are.
   *
   * <p>New scheduling rules are confirmed once no staged job can start under the old ones. If a
   * node with such jobs stays silent, this fails with {@code OUTCOME_UNKNOWN}, though the rules
   * hold.
   */
  default CompletableFuture<Long> reconfigure(ClusterConfig config) {
    return reconfigure(config, List.of());
  }

  /**
   * As {@link #reconfigure(ClusterConfig)}, and in the same stroke adds these nodes, or gives those
   * that exist their new spec. A node keeps its jobs and holds, so it cannot shrink below what its
   * jobs have. Other nodes stay as they are.
   */
  CompletableFuture<Long> reconfigure(ClusterConfig config, List<NodeSpec> nodes);

  /**
   * Has the controller refuse these keys for good, and end their connections. Agents do the same as
   * soon as they hear of it, with a new version of the configuration. Jobs that the holders have
   * submitted stay, but can no longer {@linkplain Scheduler#actingFor act for them}, unless they
   * are {@linkplain Revocation#trustingJobs trusted}. It is harmless to repeat.
   *
   * <p>It is refused whole if the transport {@linkplain dev.muster.api.spi.Transport#revoke has no
   * keys}, if a revocation is dated more than a day ahead, or beyond 10,000 holders in all.
   */
  default CompletableFuture<Void> revoke(List<Revocation> revocations) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("revoke"));
  }
}
