package dev.muster.core.shared.protocol;

import dev.muster.api.JobId;
import dev.muster.api.NodeHold;
import java.util.Optional;

/**
 * The job whose prolog or launch has failed on a node, and which may itself be the cause. It is
 * sent and stored as the author of the node's hold.
 *
 * @param pauses whether the hold lifts itself
 */
public record Suspect(String job, boolean pauses) {
  private static final String JOB = "job ";
  private static final String PAUSES = ", for a minute";

  /** An array's tasks count as one job. */
  public static Suspect of(JobId job) {
    return new Suspect(job.array().orElse(job).toString(), false);
  }

  /** Empty for a hold that no job can have caused. */
  public static Optional<Suspect> of(NodeHold.Cause cause, String author) {
    if ((cause != NodeHold.Cause.PROLOG_FAILED && cause != NodeHold.Cause.LAUNCH_FAILED)
        || !author.startsWith(JOB)) {
      return Optional.empty();
    }
    boolean pauses = author.endsWith(PAUSES);
    int end = author.length() - (pauses ? PAUSES.length() : 0);
    return Optional.of(new Suspect(author.substring(JOB.length(), end), pauses));
  }

  public Suspect pausing(boolean pausing) {
    return new Suspect(job, pausing);
  }

  public String author() {
    return JOB + job + (pauses ? PAUSES : "");
  }
}
