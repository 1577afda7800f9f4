package dev.muster.cli.check;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Constraint;
import dev.muster.api.Constraint.Choice;
import dev.muster.api.HostList;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.spi.features.FeatureRules;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Finds the nodes that could be one of a job's, judging each by itself. */
final class EligibleNodes {
  private EligibleNodes() {}

  static HostList of(JobSpec job, List<NodeSpec> nodes, FeatureRules rules, ClusterConfig config) {
    Set<String> excluded = new HashSet<>(job.excludedNodes());
    Set<String> required = new HashSet<>(job.requiredNodes());
    int mostNodes = job.maxNodes().orElse(job.tasks().orElse(1));
    boolean onlyRequired = required.size() >= mostNodes;
    return HostList.of(
        nodes.stream()
            .filter(node -> isLargeEnough(node, job, config))
            .filter(
                node ->
                    job.constraint().choices().stream()
                        .anyMatch(
                            choice -> hasFeatures(attainable(node, rules), choice, mostNodes)))
            .map(NodeSpec::name)
            .filter(name -> onlyRequired ? required.contains(name) : !excluded.contains(name))
            .toList());
  }

  private static boolean isLargeEnough(NodeSpec node, JobSpec job, ClusterConfig config) {
    boolean oneNode = job.maxNodes().orElse(0) == 1;
    long tasks = job.tasksPerNode().orElse(oneNode ? job.tasks().orElse(1) : 1);
    long cpus = (job.overcommit() ? 1 : tasks) * job.cpusPerTask().orElse(1);
    long perCpu = job.memoryPerCpuMb().orElse(config.defaultMemoryPerCpuMb());
    return cpus <= node.cpus()
        && job.memoryPerNodeMb().orElse(cpus * perCpu) <= node.memoryMb().orElse(Long.MAX_VALUE);
  }

  private static Set<String> attainable(NodeSpec node, FeatureRules rules) {
    Set<String> features = new HashSet<>(node.features());
    features.addAll(rules.available(node.name()));
    return features;
  }

  /** A node without a counted feature will do only if the counts leave a place for it. */
  private static boolean hasFeatures(Set<String> features, Choice choice, int mostNodes) {
    int counted = choice.countedNodes().stream().mapToInt(Constraint.NodeFilter::count).sum();
    return choice.everyNode().admits(features)
        && (counted < mostNodes
            || choice.countedNodes().stream().anyMatch(filter -> filter.admits(features)));
  }
}
