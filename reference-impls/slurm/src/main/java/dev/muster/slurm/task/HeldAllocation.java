package dev.muster.slurm.task;

import dev.muster.api.HostList;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeSpec;
import dev.muster.api.Resource;
import dev.muster.api.spi.JobContext;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** An allocation as its holder sees it. The first of its nodes stands in for "this node". */
public record HeldAllocation(JobInfo info, String clusterName) implements JobContext {
  public static HeldAllocation of(JobInfo info, String clusterName) {
    if (info.state() != JobState.RUNNING) {
      throw new IllegalArgumentException(
          "job " + info.id() + " is " + info.state() + ", not RUNNING");
    }
    return new HeldAllocation(info, clusterName);
  }

  @Override
  public JobId id() {
    return info.id();
  }

  @Override
  public int restarts() {
    return info.restarts();
  }

  @Override
  public Optional<Instant> startTime() {
    return info.startTime();
  }

  @Override
  public JobSpec spec() {
    JobSpec.Builder spec = info.spec().toBuilder();
    info.partition().ifPresent(spec::partitions);
    return spec.build();
  }

  @Override
  public NodeSpec node() {
    return NodeSpec.named(nodes().iterator().next()).build();
  }

  @Override
  public HostList nodes() {
    return info.nodes();
  }

  @Override
  public int nodeRank() {
    return 0;
  }

  @Override
  public List<Integer> cpusPerNode() {
    return info.cpusPerNode();
  }

  /** One on each node, and the rest dealt out in turn to those that have CPUs left. */
  @Override
  public List<Integer> tasksPerNode() {
    JobSpec spec = info.spec();
    int most = spec.tasksPerNode().orElse(Integer.MAX_VALUE);
    int cpusPerTask = spec.cpusPerTask().orElse(1);
    int[] room =
        cpusPerNode().stream()
            .mapToInt(cpus -> spec.overcommit() ? most : Math.min(most, cpus / cpusPerTask))
            .toArray();
    int left = spec.tasks().orElse(room.length * spec.tasksPerNode().orElse(1));
    int[] tasks = new int[room.length];
    for (int before = -1; left > 0 && left != before; ) {
      before = left;
      for (int node = 0; node < room.length && left > 0; node++) {
        if (tasks[node] < room[node]) {
          tasks[node]++;
          left--;
        }
      }
    }
    return Arrays.stream(tasks).boxed().toList();
  }

  /** Its holder is on none of the nodes. */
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
    return spec().memoryPerNodeMb();
  }
}
