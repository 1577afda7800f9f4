package dev.muster.core.shared.view;

import dev.muster.api.Evidence;
import dev.muster.api.JobId;
import java.time.Instant;
import java.util.Optional;

/**
 * Evidence from a node, completed with what the controller saw.
 *
 * @param forOwner whether it tells only of the job's own code, so that the job's owner may see it
 */
public record EvidenceRecord(
    Instant time, String node, Optional<JobId> job, String summary, String text, boolean forOwner)
    implements Evidence {
  /** The most characters that a node sends. */
  public static final int MAX_CAPTURED = 48 * 1024;

  @Override
  public String toString() {
    return node + ": " + summary + "\n" + text;
  }
}
