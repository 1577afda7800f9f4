package dev.muster.cli.run;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Constraint.NodeFilter;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** Makes up the nodes for a job that was given no configuration. */
final class FittedNodes {
  /** An exclusive job takes what a node has, and its steps may count on a real one's size. */
  private static final int FEWEST_CPUS = 64;

  private FittedNodes() {}

  static List<NodeSpec> of(JobSpec job) {
    int count = count(job);
    RunCommand.checkNodeCount(count);
    Set<String> names = new LinkedHashSet<>(job.requiredNodes());
    Set<String> excluded = new HashSet<>(job.excludedNodes());
    for (int number = 1; names.size() < count; number++) {
      if (!excluded.contains("node" + number)) {
        names.add("node" + number);
      }
    }
    long tasks = job.tasksPerNode().orElse(divideUp(job.tasks().orElse(1), count));
    long needed = (job.overcommit() ? 1 : tasks) * job.cpusPerTask().orElse(1);
    int cpus = Math.max(FEWEST_CPUS, Runtime.getRuntime().availableProcessors());
    int fitted = (int) Math.min(Integer.MAX_VALUE, Math.max(cpus, needed));
    String[] features = job.constraint().features().toArray(new String[0]);
    return names.stream()
        .map(name -> NodeSpec.named(name).cpus(fitted).features(features).build())
        .toList();
  }

  /** The fewest nodes that the job can run on. */
  static int count(JobSpec job) {
    int perNode = job.tasksPerNode().orElse(ClusterConfig.defaults().maxTasksPerNode());
    int counted =
        job.constraint().choices().get(0).countedNodes().stream().mapToInt(NodeFilter::count).sum();
    return IntStream.of(
            job.minNodes().orElse(1),
            job.requiredNodes().size(),
            divideUp(job.tasks().orElse(1), perNode),
            counted)
        .max()
        .orElseThrow();
  }

  private static int divideUp(int dividend, int divisor) {
    return (dividend + divisor - 1) / divisor;
  }
}
