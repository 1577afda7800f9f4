package dev.muster.testkit;

import dev.muster.api.HostList;
import dev.muster.api.StepId;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.StepContext;
import java.util.Collections;
import java.util.List;
import java.util.OptionalLong;

/** A step that fills its {@link SampleJob}, so that on the second node ranks do not start at 0. */
record SampleStep(StepId id, JobContext job, StepSpec spec) implements StepContext {
  @Override
  public HostList nodes() {
    return id.isBatch() ? HostList.of(List.of(job.node().name())) : job.nodes();
  }

  @Override
  public int nodeRank() {
    return id.isBatch() ? 0 : job.nodeRank();
  }

  @Override
  public List<Integer> tasksPerNode() {
    return Collections.nCopies(nodes().size(), ranks().size());
  }

  @Override
  public List<Integer> ranks() {
    if (id.isExtern()) {
      return List.of();
    }
    return id.isBatch() ? List.of(0) : List.of(2 * nodeRank(), 2 * nodeRank() + 1);
  }

  @Override
  public int cpus() {
    return 2;
  }

  @Override
  public List<Integer> gpus() {
    return List.of();
  }

  @Override
  public OptionalLong memoryMb() {
    return job.memoryMb();
  }

  @Override
  public String toString() {
    return "step " + id + " on " + job.node().name();
  }
}
