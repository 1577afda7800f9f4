package dev.muster.core.controller.queue;

import dev.muster.api.JobId;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The claim of a pool's first job, kept from pass to pass. A cheap plan is made afresh each time,
 * and a costly one only as often as keeps the cost for each pass constant.
 */
final class Plan {
  private static final long UNITS_PER_PASS = 1024;

  private @Nullable JobId job;
  Optional<Claim> claim = Optional.empty();
  private long version;
  private long debt;

  void keep(JobId planned, Optional<Claim> found, long clusterVersion, long cost) {
    job = planned;
    claim = found;
    version = clusterVersion;
    debt = cost;
  }

  /** Whether the kept plan must do for one more pass. */
  boolean reuse(JobId head, long clusterVersion, long now) {
    debt -= UNITS_PER_PASS;
    return debt > 0
        && head.equals(job)
        && version == clusterVersion
        && claim.map(kept -> kept.from > now).orElse(true);
  }
}
