package dev.muster.process.container;

import dev.muster.api.ExitStatus;
import dev.muster.api.Usage;
import dev.muster.process.launch.Grant;
import dev.muster.process.linux.OsException;
import dev.muster.spi.proctrack.ForwardingTaskListener;
import dev.muster.spi.proctrack.TaskListener;
import java.util.OptionalLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tells a listener, before an exit, if the kernel has killed in the step's memory cgroup, and
 * whether the job was to blame.
 */
final class MemoryWatch extends ForwardingTaskListener {
  private static final Logger LOG = LoggerFactory.getLogger(MemoryWatch.class);

  private final MemoryCgroup step;
  private final Grant grant;
  private final long jobOomsBefore;
  private boolean told;

  /** What the job's limit did to its earlier steps is not held against this one. */
  MemoryWatch(TaskListener listener, MemoryCgroup step, Grant grant, long jobOomsBefore) {
    super(listener);
    this.step = step;
    this.grant = grant;
    this.jobOomsBefore = jobOomsBefore;
  }

  private synchronized void check(int rank) {
    try {
      long kills = told ? 0 : step.oomKills();
      if (kills > 0) {
        tell(
            rank,
            "the kernel killed "
                + (kills == 1 ? "a process" : kills + " processes")
                + " for lack of memory");
        told = true;
      }
    } catch (OsException e) {
      LOG.debug(
          "Cannot tell whether {} ran out of memory: {}", step.files().directory(), e.toString());
    }
  }

  private void tell(int rank, String killed) {
    OptionalLong ofJob = step.parent().limitMb();
    OptionalLong ofStep = step.limitMb();
    if (ofStep.isPresent() && step.hasReachedLimit(0)) {
      super.outOfMemory(
          killed
              + "; the step's limit on this node is "
              + ofStep.getAsLong()
              + " MiB"
              + (ofJob.isPresent() ? ", of the job's " + ofJob.getAsLong() : ""));
    } else if (ofJob.isPresent() && step.parent().hasReachedLimit(jobOomsBefore)) {
      super.outOfMemory(killed + "; the job's limit on this node is " + ofJob.getAsLong() + " MiB");
    } else if (grant.ofJob().memoryMb() == 0) {
      super.outOfMemory(
          killed + "; the job asked for none, so it goes first when the node runs short");
    } else if (ofJob.isEmpty()) {
      super.failed(rank, killed + "; this node enforces no limit");
    } else {
      super.failed(
          rank,
          killed
              + ", though the job was within its "
              + grant.ofJob().memoryMb()
              + " MiB on this node");
    }
  }

  @Override
  public void exited(int rank, ExitStatus status, Usage usage) {
    check(rank);
    super.exited(rank, status, usage);
  }

  @Override
  public void exitedAndEmpty(int rank, ExitStatus status, Usage usage) {
    check(rank);
    super.exitedAndEmpty(rank, status, usage);
  }

  @Override
  public void aborted(int rank, ExitStatus status, String reason) {
    check(rank);
    super.aborted(rank, status, reason);
  }

  @Override
  public void lost(int rank, String reason) {
    check(rank);
    super.lost(rank, reason);
  }
}
