package dev.muster.sim;

import static java.time.Duration.ofSeconds;

import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.Resource;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** Unlike nodes with memory and typed GPUs, a licence, and jobs that fit them, all from a seed. */
final class RandomSite {
  static final int LONGEST_MINUTES = 30;
  private static final List<String> GPU_TYPES = List.of("a100", "h100");

  final SplittableRandom random;
  final List<NodeSpec> nodes = new ArrayList<>();
  final int licenses;

  RandomSite(long seed) {
    random = new SplittableRandom(seed);
    licenses = random.nextInt(2, 6);
    for (int i = random.nextInt(2, 7); i > 0; i--) {
      NodeSpec.Builder node =
          NodeSpec.named("node" + i)
              .cpus(random.nextInt(2, 9))
              .memoryMb(1000L * random.nextInt(2, 9));
      for (String type : GPU_TYPES) {
        if (random.nextBoolean()) {
          node.resource(Resource.gpus(type, random.nextInt(1, 4)));
        }
      }
      nodes.add(node.build());
    }
  }

  int cpus() {
    return nodes.stream().mapToInt(NodeSpec::cpus).sum();
  }

  /** Most end well before their limit, and the others a second before. */
  JobSpec.Builder timed() {
    int limit = 60 * random.nextInt(1, LONGEST_MINUTES + 1);
    return ClusterStory.sleep(random.nextInt(3) == 0 ? limit - 1 : random.nextInt(1, limit))
        .timeLimit(ofSeconds(limit));
  }

  /** It may ask for more than the site has. */
  JobSpec.Builder anyJob() {
    JobSpec.Builder job = timed();
    switch (random.nextInt(6)) {
      case 0 -> job.tasks(random.nextInt(1, cpus() + 1));
      case 1 -> job.nodes(random.nextInt(1, nodes.size() + 1)).exclusive(random.nextBoolean());
      case 2 -> job.tasks(random.nextInt(1, 5)).cpusPerTask(random.nextInt(1, 4));
      case 3 -> job.nodes(2).tasksPerNode(random.nextInt(1, 4));
      default -> job.cpusPerTask(random.nextInt(1, 3));
    }
    switch (random.nextInt(4)) {
      case 0 -> job.memoryPerNodeMb(500L * random.nextInt(1, 10));
      case 1 -> job.memoryPerCpuMb(250L * random.nextInt(1, 6));
      default -> {}
    }
    Resource gpus =
        random.nextBoolean()
            ? Resource.gpus(random.nextInt(1, 4))
            : Resource.gpus(GPU_TYPES.get(random.nextInt(2)), random.nextInt(1, 3));
    switch (random.nextInt(8)) {
      case 0, 1 -> job.resourcePerNode(gpus);
      case 2 -> job.resourcePerTask(gpus);
      case 3 -> job.resource(gpus);
      default -> {}
    }
    return random.nextInt(4) == 0 ? job.license("solver", random.nextInt(1, licenses + 1)) : job;
  }
}
