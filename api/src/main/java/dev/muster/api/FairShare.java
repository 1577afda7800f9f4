package dev.muster.api;

import java.util.Optional;

/**
 * How much of the cluster one user has had, within one account. Only Muster implements it, so
 * methods may be added.
 */
public interface FairShare {
  /** The account; empty for jobs that have none. */
  Optional<String> account();

  /** The user; empty for jobs that have none. */
  Optional<String> user();

  /** The part of the cluster that the shares entitle the user to, among those who have had jobs. */
  double entitlement();

  /** CPU-seconds so far, halved with each {@link SchedulingConfig#usageHalfLife()}. */
  double usage();

  /** The fair-share factor: 1 for whoever is served first, and more than 0 for the last. */
  double factor();
}
