package dev.muster.benchmarks.compare;

import dev.muster.api.JobSpec;
import dev.muster.api.Resource;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** The jobs of a large cluster: from 50 users, with six time limits and 39 shapes. */
final class JobMix {
  static final int CPUS = 16;
  private static final List<String> USERS =
      IntStream.range(0, 50).mapToObj(i -> "user" + i).toList();
  private static final List<Duration> LIMITS =
      IntStream.range(0, 6).mapToObj(i -> Duration.ofMinutes(15L << i)).toList();

  private final SplittableRandom random = new SplittableRandom(1);
  private final int nodes;
  private final List<Map<String, String>> environments;
  private long made;

  JobMix(int nodes) {
    this.nodes = nodes;
    // Specs share a variable map that they have checked, as those that a session has read do.
    this.environments =
        IntStream.range(0, Math.max(1, nodes / 100))
            .mapToObj(
                i -> JobSpec.allocation().environment(Environment.of(i)).build().environment())
            .toList();
  }

  /** These have one environment for every hundred nodes between them. */
  JobSpec next() {
    return next(environments.get((int) (made++ % environments.size())));
  }

  /** Most take part of a node, a tenth several, and one in 10,000 a hundredth of the cluster. */
  JobSpec next(Map<String, String> environment) {
    Duration limit = LIMITS.get(random.nextInt(LIMITS.size()));
    JobSpec.Builder job =
        MeteredCluster.sleeping(Duration.ofMillis(1 + random.nextLong(limit.toMillis() - 1)))
            .timeLimit(limit)
            .environment(environment)
            .user(USERS.get(random.nextInt(USERS.size())))
            .memoryPerCpuMb(1024 << random.nextInt(3));
    int kind = random.nextInt(10_000);
    if (kind == 0) {
      job.nodes(Math.max(1, nodes / 100)).exclusive(true);
    } else if (kind < 1000) {
      job.nodes(2 << random.nextInt(4)).tasksPerNode(CPUS);
    } else if (kind < 2000) {
      job.cpusPerTask(4).resourcePerNode(Resource.gpus(1 << random.nextInt(3)));
    } else {
      job.cpusPerTask(1 << random.nextInt(5));
    }
    return job.build();
  }
}
