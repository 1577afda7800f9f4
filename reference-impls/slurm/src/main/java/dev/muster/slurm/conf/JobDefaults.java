package dev.muster.slurm.conf;

import dev.muster.api.JobSpec;
import dev.muster.api.Resource;
import java.util.List;

/** What the cluster, or a partition, gives a job that does not ask. Zero is not given. */
final class JobDefaults {
  long memoryPerNodeMb;
  long memoryPerCpuMb;
  long memoryPerGpuMb;
  int cpusPerGpu;
  boolean wholeNodes;

  JobSpec applyTo(JobSpec job) {
    JobSpec.Builder amended = job.toBuilder();
    if (wholeNodes) {
      amended.exclusive(true);
    }
    long perNode = gpus(job.resourcesPerNode());
    long nodes = job.minNodes().orElse(1);
    long tasks =
        job.tasks().isPresent() ? job.tasks().getAsInt() : nodes * job.tasksPerNode().orElse(1);
    double gpusPerTask =
        gpus(job.resourcesPerTask()) + (double) (perNode * nodes + gpus(job.resources())) / tasks;
    int cpus = job.cpusPerTask().orElse(1);
    if (cpusPerGpu > 0 && gpusPerTask > 0 && job.cpusPerTask().isEmpty()) {
      cpus = (int) Math.ceil(cpusPerGpu * gpusPerTask - 1e-9);
      amended.cpusPerTask(cpus);
    }
    if (job.memoryPerNodeMb().isPresent() || job.memoryPerCpuMb().isPresent()) {
      return amended.build();
    }
    if (memoryPerGpuMb > 0 && perNode > 0) {
      amended.memoryPerNodeMb(memoryPerGpuMb * perNode);
    } else if (memoryPerGpuMb > 0 && gpusPerTask > 0) {
      amended.memoryPerCpuMb((long) Math.ceil(memoryPerGpuMb * gpusPerTask / cpus));
    } else if (memoryPerNodeMb > 0) {
      amended.memoryPerNodeMb(memoryPerNodeMb);
    } else if (memoryPerCpuMb > 0) {
      amended.memoryPerCpuMb(memoryPerCpuMb);
    }
    return amended.build();
  }

  /** These, with the cluster's where a partition has none. */
  JobDefaults over(JobDefaults cluster) {
    JobDefaults both = new JobDefaults();
    JobDefaults memory = memoryPerNodeMb > 0 || memoryPerCpuMb > 0 ? this : cluster;
    both.memoryPerNodeMb = memory.memoryPerNodeMb;
    both.memoryPerCpuMb = memory.memoryPerCpuMb;
    both.memoryPerGpuMb = memoryPerGpuMb > 0 ? memoryPerGpuMb : cluster.memoryPerGpuMb;
    both.cpusPerGpu = cpusPerGpu > 0 ? cpusPerGpu : cluster.cpusPerGpu;
    both.wholeNodes = wholeNodes || cluster.wholeNodes;
    return both;
  }

  /** A later key replaces the other kind, as one on a DEFAULT line. */
  void memory(long perNodeMb, long perCpuMb) {
    memoryPerNodeMb = perNodeMb;
    memoryPerCpuMb = perCpuMb;
  }

  private static long gpus(List<Resource> resources) {
    return resources.isEmpty()
        ? 0
        : resources.stream().filter(Resource.gpus(0)::includes).mapToLong(Resource::count).sum();
  }
}
