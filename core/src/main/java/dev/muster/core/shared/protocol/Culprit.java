package dev.muster.core.shared.protocol;

import java.util.Optional;

/** The task whose failure gave a step its status, as a number that relays merge unread. */
public record Culprit(int nodeRank, int task) {
  public static final long NONE = 0;

  public long encode() {
    return ((long) nodeRank << Integer.SIZE | task) + 1;
  }

  /** Empty for {@link #NONE}, and for a number that names none of the step's nodes. */
  public static Optional<Culprit> decode(long number, int nodes) {
    long nodeRank = (number - 1) >>> Integer.SIZE;
    return nodeRank < nodes
        ? Optional.of(new Culprit((int) nodeRank, (int) (number - 1)))
        : Optional.empty();
  }
}
