package dev.muster.testkit;

import dev.muster.api.HostList;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.Resource;
import dev.muster.api.StepId;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.JobContext;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;

/** An attempt of a job on two made-up nodes, with two tasks on each, as one of them sees it. */
record SampleJob(JobId id, int restarts, JobSpec spec, int nodeRank) implements JobContext {
  static final List<NodeSpec> NODES = List.of(node(1), node(2));

  /** Far above a real cluster's ids, since a plugin may delete what it finds under a job's id. */
  private static final AtomicLong IDS = new AtomicLong(2_000_000_000);

  /** A new job that sets nothing optional, seen from its second node. */
  static SampleJob bare() {
    return of(JobSpec.allocation());
  }

  static SampleJob of(JobSpec.Builder spec) {
    return new SampleJob(JobId.of(IDS.incrementAndGet()), 0, spec.nodes(2).tasks(4).build(), 1);
  }

  static NodeSpec node(int number) {
    return NodeSpec.named("muster-contract-" + number).cpus(2).build();
  }

  SampleJob requeued() {
    return new SampleJob(id, restarts + 1, spec, nodeRank);
  }

  SampleJob onFirstNode() {
    return new SampleJob(id, restarts, spec, 0);
  }

  SampleStep step(int number, StepSpec step) {
    return new SampleStep(StepId.of(id, number), this, step);
  }

  @Override
  public String clusterName() {
    return "muster-contract";
  }

  @Override
  public NodeSpec node() {
    return NODES.get(nodeRank);
  }

  @Override
  public HostList nodes() {
    return HostList.of(NODES.stream().map(NodeSpec::name).toList());
  }

  @Override
  public List<Integer> cpusPerNode() {
    return List.of(2, 2);
  }

  @Override
  public List<Integer> tasksPerNode() {
    return List.of(2, 2);
  }

  @Override
  public List<Resource> resources() {
    return List.of();
  }

  @Override
  public List<Integer> gpus() {
    return List.of();
  }

  @Override
  public OptionalLong memoryMb() {
    return spec.memoryPerNodeMb();
  }

  @Override
  public String toString() {
    return "job " + id + " on " + node().name();
  }
}
