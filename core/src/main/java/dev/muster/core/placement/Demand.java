package dev.muster.core.placement;

import com.google.common.math.LongMath;
import dev.muster.api.ClusterConfig;
import dev.muster.api.Constraint;
import dev.muster.api.HostList;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.core.node.Node;
import dev.muster.core.protocol.Footprint;
import java.util.List;
import java.util.Set;

/** A job's request in numbers, with the defaults filled in. */
final class Demand {
  private static final long UNSET = -1;

  final JobSpec spec;
  final Selection.Size size;
  final int cpusPerTask;

  /** Whether the job may cause nodes to change their features. */
  final boolean mayChange;

  private final int tasksPerNode;
  private final int maxTasksPerNode;
  private final long memoryPerNode;
  private final long memoryPerCpu;

  Demand(JobSpec spec, ClusterConfig config, boolean mayChange) {
    this.mayChange = mayChange;
    this.spec = spec;
    this.cpusPerTask = spec.cpusPerTask().orElse(1);
    this.tasksPerNode = spec.tasksPerNode().orElse(0);
    this.maxTasksPerNode = config.maxTasksPerNode();
    this.memoryPerNode = spec.memoryPerNodeMb().orElse(UNSET);
    this.memoryPerCpu = spec.memoryPerCpuMb().orElse(config.defaultMemoryPerCpuMb());
    this.size = size(spec);
  }

  private static Selection.Size size(JobSpec spec) {
    int tasks = spec.tasks().orElse(0);
    int named = spec.requiredNodes().isEmpty() ? 1 : Set.copyOf(spec.requiredNodes()).size();
    if (spec.minNodes().isPresent()) {
      int most = Math.min(spec.maxNodes().orElseThrow(), tasks == 0 ? Integer.MAX_VALUE : tasks);
      return new Selection.Size(spec.minNodes().getAsInt(), most, most, tasks);
    }
    int counted = 0;
    for (Constraint.Choice choice : spec.constraint().choices()) {
      counted =
          Math.max(
              counted, choice.countedNodes().stream().mapToInt(Constraint.NodeFilter::count).sum());
    }
    int least = Math.max(named, counted);
    return new Selection.Size(least, least, tasks == 0 ? least : tasks, tasks);
  }

  /** The CPUs that one node must have free at the least. */
  long leastCpus() {
    return spec.overcommit() ? cpusPerTask : (long) cpusPerTask * Math.max(1, tasksPerNode);
  }

  /** The MiB that go with {@link #leastCpus}; 0 if the job wants none, or all there is. */
  long leastMemoryMb() {
    return memoryPerNode == UNSET
        ? LongMath.saturatedMultiply(memoryPerCpu, leastCpus())
        : memoryPerNode;
  }

  /** The tasks that a node has room for, given what others hold of it. */
  int capacity(NodeSpec node, int freeCpus, long takenMemoryMb) {
    if (spec.exclusive() && freeCpus < node.cpus()) {
      return 0;
    }
    long cpus = freeCpus;
    if (node.memoryMb().isPresent()) {
      long free = node.memoryMb().getAsLong() - takenMemoryMb;
      if (memoryPerNode > free || (memoryPerNode == 0 && takenMemoryMb > 0)) {
        return 0;
      }
      if (memoryPerNode == UNSET && memoryPerCpu > 0) {
        cpus = Math.min(cpus, free / memoryPerCpu);
      }
    }
    if (cpus < leastCpus() || tasksPerNode > maxTasksPerNode) {
      return 0;
    }
    if (tasksPerNode > 0) {
      return tasksPerNode;
    }
    return spec.overcommit()
        ? maxTasksPerNode
        : (int) Math.min(maxTasksPerNode, cpus / cpusPerTask);
  }

  int capacityWhenIdle(Node node) {
    return capacity(node.spec(), node.spec().cpus(), 0);
  }

  boolean meetsConstraint(Node node) {
    return spec.constraint().choices().stream()
        .anyMatch(choice -> choice.everyNode().admits(node.featuresWithin(mayChange)));
  }

  Placement share(List<Node> nodes, int[] capacities, Set<String> features) {
    int[] tasks = tasks(capacities);
    int[] cpus = new int[nodes.size()];
    int[] memory = new int[nodes.size()];
    for (int i = 0; i < cpus.length; i++) {
      NodeSpec node = nodes.get(i).spec();
      cpus[i] =
          spec.exclusive() ? node.cpus() : spec.overcommit() ? cpusPerTask : tasks[i] * cpusPerTask;
      memory[i] = memoryMb(node, cpus[i]);
    }
    HostList hosts = HostList.of(nodes.stream().map(Node::name).toList());
    return new Placement(
        nodes, hosts, new Footprint(hosts.toString(), tasks, cpus, memory), features);
  }

  private int[] tasks(int[] capacities) {
    boolean fillsNodes =
        tasksPerNode > 0 || (size.tasks() == 0 && spec.exclusive() && !spec.overcommit());
    if (fillsNodes) {
      return capacities;
    }
    int tasks = Math.max(size.tasks(), capacities.length);
    return spec.exclusive() || spec.overcommit()
        ? TaskLayout.balanced(tasks, capacities)
        : TaskLayout.packed(tasks, capacities);
  }

  private int memoryMb(NodeSpec node, int cpus) {
    long all = node.memoryMb().orElse(0);
    if (memoryPerNode == 0 || (memoryPerNode == UNSET && memoryPerCpu == 0 && spec.exclusive())) {
      return (int) all;
    }
    long asked = memoryPerNode == UNSET ? memoryPerCpu * cpus : memoryPerNode;
    return (int) Math.min(asked, all == 0 ? Integer.MAX_VALUE : all);
  }
}
