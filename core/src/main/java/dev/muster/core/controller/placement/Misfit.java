package dev.muster.core.controller.placement;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Constraint;
import dev.muster.api.HostList;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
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
import java.util.function.ToLongFunction;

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
    long cpus = demand.leastCpus();
    Optional<String> overLimit = demand.memory.breach(cpus);
    if (overLimit.isPresent()) {
      return overLimit.get();
    }
    long mostCpus = most(nodes, NodeSpec::cpus);
    if (cpus > mostCpus) {
      String why = demand.memory.leastCpus() == cpus ? " for its memory (MaxMemPerCPU)" : "";
      return tooLarge(Text.count(cpus, "CPU") + why, mostCpus);
    }
    List<Resource> resources =
        demand.resources.scaled(1, Math.max(1, demand.tasksPerNode), demand.leastNodes());
    for (Resource wanted : resources) {
      long most = most(nodes, node -> ResourceDemand.offered(wanted, node));
      if (wanted.count() > most) {
        String has =
            most == 0 ? "none that it may use has any" : "the richest it may use has " + most;
        return "it needs " + wanted + " on one node, and " + has;
      }
    }
    long memory = demand.memory.total(cpus, 1);
    long mostMemory = most(nodes, node -> node.cpus() >= cpus ? node.memoryMb().orElse(0) : 0);
    return demand.countsResources() && (mostMemory == 0 || mostMemory >= memory)
        ? "no one node has all the CPUs, memory and " + resources + " that it needs"
        : tooLarge(memory + " MiB of memory", mostMemory);
  }

  private static long most(List<Node> nodes, ToLongFunction<NodeSpec> amount) {
    return nodes.stream().map(Node::spec).mapToLong(amount).max().orElseThrow();
  }

  private static String tooLarge(String needed, long most) {
    return "it needs " + needed + " on one node, and the largest it may use has " + most;
  }

  private String tooFew(List<Node> nodes) {
    Set<String> unfit = new LinkedHashSet<>(spec.requiredNodes());
    nodes.forEach(node -> unfit.remove(node.name()));
    if (!unfit.isEmpty()) {
      String lack = ", which lacks the CPUs, memory or features that it needs";
      return "it requires " + HostList.of(unfit) + lack;
    }
    if (nodes.size() < demand.leastNodes()) {
      String needed = Text.count(demand.leastNodes(), "node");
      String some = "of the cluster's " + all.size() + " it can use ";
      String there = nodes.size() == all.size() ? "the cluster has " : some;
      return "it needs " + needed + ", and " + there + nodes.size();
    }
    long room =
        nodes.stream()
            .map(demand::capacityWhenIdle)
            .sorted(Comparator.reverseOrder())
            .limit(demand.size.most())
            .mapToLong(n -> n)
            .sum();
    String tasks =
        Text.count(demand.size.tasks(), "task") + " of " + Text.count(demand.cpusPerTask, "CPU");
    for (Resource each : spec.resourcesPerTask()) {
      tasks += " and " + each;
    }
    if (room < demand.size.tasks()) {
      String most = room + demand.memory.withinLimit();
      return "it needs " + tasks + " each, and the nodes it may use have room for " + most;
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
