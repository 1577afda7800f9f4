package dev.muster.core.controller.placement;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Constraint;
import dev.muster.api.HostList;
import dev.muster.api.JobSpec;
import dev.muster.api.Resource;
import dev.muster.core.controller.node.Node;
import dev.muster.core.shared.loop.Text;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Says why a job can never fit, by narrowing the nodes down until too few are left. */
final class Misfit {
  private final Demand demand;
  private final JobSpec spec;
  private final List<Node> all;
  private final ClusterConfig config;

  Misfit(Demand demand, Collection<Node> nodes, ClusterConfig config) {
    this.demand = demand;
    this.spec = demand.spec;
    this.all = List.copyOf(nodes);
    this.config = config;
  }

  String explain() {
    if (all.isEmpty()) {
      return "the cluster has no nodes";
    }
    Set<String> unknown = new LinkedHashSet<>(spec.requiredNodes());
    all.forEach(node -> unknown.remove(node.name()));
    if (!unknown.isEmpty()) {
      return "there is no node " + HostList.of(unknown);
    }
    if (spec.tasksPerNode().orElse(0) > config.maxTasksPerNode()) {
      return "it wants more than the limit of " + config.maxTasksPerNode() + " tasks per node";
    }
    Set<String> excluded = Set.copyOf(spec.excludedNodes());
    List<Node> allowed = all.stream().filter(node -> !excluded.contains(node.name())).toList();
    List<Node> featured = allowed.stream().filter(demand::meetsConstraint).toList();
    if (featured.isEmpty()) {
      return allowed.isEmpty()
          ? "it excludes every node"
          : "no node meets its constraint " + constraint();
    }
    List<Node> large = featured.stream().filter(node -> demand.capacityWhenIdle(node) > 0).toList();
    return large.isEmpty() ? tooSmall(featured) : tooFew(large);
  }

  private String tooSmall(List<Node> nodes) {
    Optional<String> overLimit = demand.memory.breach(demand.leastCpus());
    if (overLimit.isPresent()) {
      return overLimit.get();
    }
    int cpus = nodes.stream().mapToInt(node -> node.spec().cpus()).max().orElseThrow();
    if (demand.leastCpus() > cpus) {
      return "it needs "
          + Text.count(demand.leastCpus(), "CPU")
          + (demand.memory.leastCpus() == demand.leastCpus()
              ? " for its memory (MaxMemPerCPU)"
              : "")
          + " on one node, and the largest it may use has "
          + cpus;
    }
    for (Resource wanted : demand.leastResources()) {
      long most =
          nodes.stream()
              .mapToLong(node -> ResourceDemand.offered(wanted, node.spec()))
              .max()
              .orElseThrow();
      if (wanted.count() > most) {
        return "it needs "
            + wanted
            + " on one node, and "
            + (most == 0 ? "none that it may use has any" : "the richest it may use has " + most);
      }
    }
    long memory =
        nodes.stream()
            .filter(node -> node.spec().cpus() >= demand.leastCpus())
            .mapToLong(node -> node.spec().memoryMb().orElse(0))
            .max()
            .orElseThrow();
    if (demand.countsResources() && (memory == 0 || memory >= demand.leastMemoryMb())) {
      return "no one node has all the CPUs, memory and "
          + demand.leastResources()
          + " that it needs";
    }
    return "it needs "
        + demand.leastMemoryMb()
        + " MiB of memory on one node, and the largest it may use has "
        + memory;
  }

  private String tooFew(List<Node> nodes) {
    Set<String> unfit = new LinkedHashSet<>(spec.requiredNodes());
    nodes.forEach(node -> unfit.remove(node.name()));
    if (!unfit.isEmpty()) {
      return "it requires "
          + HostList.of(unfit)
          + ", which lacks the CPUs, memory or features that it needs";
    }
    if (nodes.size() < demand.size.least()) {
      String there =
          nodes.size() == all.size()
              ? "the cluster has "
              : "of the cluster's " + all.size() + " it can use ";
      return "it needs "
          + Text.count(demand.size.least(), "node")
          + ", and "
          + there
          + nodes.size();
    }
    long room =
        nodes.stream()
            .map(demand::capacityWhenIdle)
            .sorted(Comparator.reverseOrder())
            .limit(demand.size.most())
            .mapToLong(n -> n)
            .sum();
    String tasks =
        Text.count(demand.size.tasks(), "task")
            + " of "
            + Text.count(demand.cpusPerTask, "CPU")
            + spec.resourcesPerTask().stream()
                .map(each -> " and " + each)
                .collect(Collectors.joining());
    if (room < demand.size.tasks()) {
      return "it needs "
          + tasks
          + " each, and the nodes it may use have room for "
          + room
          + demand.memory.withinLimit();
    }
    return spec.constraint().equals(Constraint.NONE)
        ? "the nodes that it requires leave no room for its " + tasks + " each"
        : "no set of nodes of that size meets its constraint " + constraint();
  }

  private String constraint() {
    Set<String> unknown = new TreeSet<>(spec.constraint().features());
    all.forEach(node -> unknown.removeAll(node.featuresWithin(demand.mayChange)));
    return spec.constraint()
        + (unknown.isEmpty() ? "" : " (none has the feature " + String.join(" or ", unknown) + ")");
  }
}
