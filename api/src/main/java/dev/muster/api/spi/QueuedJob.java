package dev.muster.api.spi;

import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * A job that could start, if there were room. Only Muster implements it, so methods may be added.
 */
public interface QueuedJob {
  /** Its id; that of the array for tasks that have not started. */
  JobId id();

  /** What was submitted. */
  JobSpec spec();

  /** The partition for which it is being considered, if the cluster has any. */
  Optional<String> partition();

  /** Its time limit there, if it has one. */
  Optional<Duration> timeLimit();

  /** Since when nothing but the queue has kept it waiting. A fixed time, even if clocks are set. */
  Instant eligibleSince();

  /** How long ago that was. */
  Duration waited();

  /** The CPUs that it needs at the least. */
  long cpus();

  /** The largest part that it needs of the cluster's CPUs, memory or any counted resource. */
  double size();

  /** Its user's {@link dev.muster.api.FairShare#factor()}. */
  double fairShare();

  /** {@link JobSpec#priority()} plus the weighted {@link dev.muster.api.PriorityFactor}s. */
  double priority();

  /** The last eight of its user's jobs to have run, newest first. */
  List<PastRun> recentRuns();

  /** A job that has ended. Only Muster implements it, so methods may be added. */
  interface PastRun {
    /** Its {@link QueuedJob#cpus()}. */
    long cpus();

    /** Its time limit, if it had one. */
    Optional<Duration> timeLimit();

    /** How long it held its nodes. */
    Duration runTime();
  }
}
