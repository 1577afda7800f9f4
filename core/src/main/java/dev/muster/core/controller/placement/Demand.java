package dev.muster.core.controller.placement;

import com.google.common.collect.Lists;
import com.google.common.math.IntMath;
import com.google.common.primitives.Ints;
import dev.muster.api.ClusterConfig;
import dev.muster.api.Constraint;
import dev.muster.api.Constraint.NodeFilter;
import dev.muster.api.HostList;
import dev.muster.api.JobSpec;
import dev.muster.api.MemoryRules;
import dev.muster.api.NodeSpec;
import dev.muster.api.Partition;
import dev.muster.api.Resource;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.placement.Selection.Size;
import dev.muster.core.shared.protocol.Footprint;
import dev.muster.core.shared.protocol.Gpus;
import dev.muster.core.shared.protocol.Holding;
import dev.muster.core.shared.protocol.TaskLayout;
import dev.muster.spi.features.FeatureRules;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;

/** A job's request in numbers, with the defaults filled in. */
public final class Demand {
  final JobSpec spec;
  final Size size;
  final int cpusPerTask;
  final ResourceDemand resources;
  final MemoryDemand memory;

  /** The ways to meet its constraint. */
  final List<FeatureDemand> features;

  /** Whether the job may cause nodes to change their features. */
  final boolean mayChange;

  final boolean namesChangeable;

  final int tasksPerNode;
  private final int maxTasksPerNode;
  private final boolean exclusive;

  /** The job gets as many nodes as its partition allows, if its own bounds leave that open. */
  Demand(
      JobSpec spec,
      Partition partition,
      ClusterConfig config,
      FeatureRules rules,
      Supplier<List<Node>> nodes) {
    this.spec = spec;
    this.mayChange = spec.user().map(rules::mayChange).orElse(true);
    this.namesChangeable = FeatureDemand.namesChangeable(spec.constraint(), rules);
    this.features = FeatureDemand.of(spec.constraint(), rules);
    this.resources = new ResourceDemand(spec);
    this.exclusive = spec.exclusive();
    this.cpusPerTask = spec.cpusPerTask().orElse(1);
    this.tasksPerNode = spec.tasksPerNode().orElse(0);
    this.maxTasksPerNode = config.maxTasksPerNode();
    MemoryRules limits = partition.memory().orElse(config.scheduling().memory());
    this.memory = new MemoryDemand(spec, limits, config.defaultMemoryPerCpuMb());
    Size own = size(spec);
    this.size = within(resources.isSpread() ? fixed(own, nodes.get()) : own, partition);
  }

  public int leastNodes() {
    return size.least();
  }

  private long leastTasks() {
    return Math.max(size.tasks(), (long) size.least() * Math.max(1, tasksPerNode));
  }

  /** The CPUs that it takes at the least, on all its nodes. */
  public long cpus() {
    return Math.max(
        cpusPerTask * (spec.overcommit() ? size.least() : leastTasks()),
        memory.leastCpus() * size.least());
  }

  /** The MiB that it asks for on all its nodes. */
  public long memoryMb() {
    return memory.total(cpus(), size.least());
  }

  /** The counted resources that it takes at the least, on all its nodes. */
  public List<Resource> resources() {
    return resources.isEmpty() ? List.of() : resources.scaled(size.least(), leastTasks(), 1);
  }

  public boolean countsResources() {
    return !resources.isEmpty();
  }

  /** Whether its room on a node depends on features that change. */
  public boolean mayChangeNodes() {
    return namesChangeable;
  }

  public boolean isExclusive() {
    return exclusive;
  }

  /** Whether so many nodes, with room for so many tasks in all and on the roomiest, may do. */
  public boolean mayFit(int nodes, long tasks, int mostOnOne) {
    return nodes >= size.least() && Math.min(tasks, (long) mostOnOne * size.most()) >= size.tasks();
  }

  /**
   * Whether the one node of a placement, with this room left, would give another job just the same.
   * That is never so where a job gets particular devices, or the roomiest of some nodes.
   */
  public boolean fitsAgain(Placement last, Room room) {
    return size.wanted() == 1
        && last.nodes().size() == 1
        && last.footprint().holdings().isEmpty()
        && features.size() == 1
        && features.get(0).counts().isEmpty()
        && last.nodes().get(0).readinessFor(last.features(), mayChange) == Node.Readiness.READY
        && capacity(room) >= last.footprint().tasks()[0];
  }

  /** The tasks that a node would have room for, once it has the features that it can take on. */
  public int capacity(Node node, Room room) {
    int most = 0;
    for (FeatureDemand way : features) {
      most = Math.max(most, capacity(node, room, way));
    }
    return most;
  }

  int capacity(Node node, Room room, FeatureDemand way) {
    boolean mustBeIdle = !node.featuresWithin(false).containsAll(way.changeable());
    return !way.admits().test(node.featuresWithin(mayChange))
            || (mustBeIdle && room.cpus < node.spec().cpus())
        ? 0
        : capacity(room);
  }

  /** The CPUs that one node must have free at the least. */
  long leastCpus() {
    long forTasks =
        spec.overcommit() ? cpusPerTask : (long) cpusPerTask * Math.max(1, tasksPerNode);
    return Math.max(forTasks, memory.leastCpus());
  }

  /** The tasks that there is room for. */
  int capacity(Room room) {
    NodeSpec node = room.node;
    if (exclusive && room.cpus < node.cpus()) {
      return 0;
    }
    long cpus = memory.usableCpus(room);
    if (cpus < leastCpus()) {
      return 0;
    }
    long tasks =
        spec.overcommit() ? maxTasksPerNode : Math.min(maxTasksPerNode, cpus / cpusPerTask);
    if (countsResources()) {
      tasks = Math.min(tasks, resources.capacity(room, size.least()));
    }
    return tasksPerNode == 0 ? (int) tasks : tasks >= tasksPerNode ? tasksPerNode : 0;
  }

  int capacityWhenIdle(Node node) {
    return capacity(Room.idle(node, this));
  }

  boolean meetsConstraint(Node node) {
    return spec.constraint().choices().stream()
        .anyMatch(choice -> choice.everyNode().admits(node.featuresWithin(mayChange)));
  }

  /**
   * A node is chosen only if it has room for the largest part of a resource that is spread. So a
   * plan keeps that part on every node, or the job could not use the nodes when their time came.
   */
  Placement share(
      List<Node> nodes,
      int[] capacities,
      Set<String> changeable,
      Function<Node, Room> rooms,
      boolean planned) {
    int[] tasks = tasks(capacities);
    int[] cpus = new int[nodes.size()];
    int[] memoryMb = new int[nodes.size()];
    boolean holds = countsResources();
    for (int i = 0; i < cpus.length; i++) {
      NodeSpec node = nodes.get(i).spec();
      int forTasks = spec.overcommit() ? cpusPerTask : tasks[i] * cpusPerTask;
      cpus[i] = exclusive ? node.cpus() : (int) Math.max(forTasks, memory.leastCpus());
      memoryMb[i] = memory.held(node, cpus[i]);
      holds |= exclusive && !node.resources().isEmpty();
    }
    List<Holding> holdings = new ArrayList<>(holds ? cpus.length : 0);
    for (int i = 0; holds && i < cpus.length; i++) {
      Node node = nodes.get(i);
      List<Resource> held =
          exclusive
              ? node.spec().resources()
              : resources.pick(rooms.apply(node), tasks[i], planned ? 0 : i, cpus.length);
      holdings.add(new Holding(held, assignGpus(held, node)));
    }
    HostList hosts =
        nodes.size() == 1 ? nodes.get(0).alone() : HostList.of(Lists.transform(nodes, Node::name));
    Footprint footprint =
        new Footprint(hosts.toString(), tasks, cpus, memoryMb, List.copyOf(holdings));
    return new Placement(nodes, hosts, footprint, changeable);
  }

  private static Size size(JobSpec spec) {
    int tasks = spec.tasks().orElse(0);
    int named = spec.requiredNodes().isEmpty() ? 1 : Set.copyOf(spec.requiredNodes()).size();
    if (spec.minNodes().isPresent()) {
      int most = Math.min(spec.maxNodes().orElseThrow(), tasks == 0 ? Integer.MAX_VALUE : tasks);
      return new Size(spec.minNodes().getAsInt(), most, most, tasks);
    }
    int least = named;
    for (Constraint.Choice choice : spec.constraint().choices()) {
      least = Math.max(least, choice.countedNodes().stream().mapToInt(NodeFilter::count).sum());
    }
    return new Size(least, least, tasks == 0 ? least : tasks, tasks);
  }

  /** The fewest nodes that hold both its tasks and what it spreads. */
  private Size fixed(Size own, List<Node> nodes) {
    int mostCpus = nodes.stream().mapToInt(node -> node.spec().cpus()).max().orElse(1);
    int perNode = tasksPerNode > 0 ? tasksPerNode : Math.max(1, mostCpus / cpusPerTask);
    int forTasks =
        spec.overcommit() ? 1 : IntMath.divide(own.tasks(), perNode, RoundingMode.CEILING);
    int fewest = Math.max(forTasks, resources.fewestNodes(nodes));
    int count = Ints.constrainToRange(fewest, own.least(), ceiling(own));
    return new Size(count, count, count, own.tasks());
  }

  private Size within(Size own, Partition partition) {
    int least = Math.max(own.least(), Math.min(partition.minNodes(), ceiling(own)));
    int most =
        Math.max(least, Math.min(own.most(), partition.maxNodes().orElse(Integer.MAX_VALUE)));
    return new Size(least, Ints.constrainToRange(own.wanted(), least, most), most, own.tasks());
  }

  /** A job that says nothing of nodes or tasks gets as few nodes as it can, but minds no number. */
  private int ceiling(Size own) {
    return spec.minNodes().isEmpty() && own.tasks() == 0
        ? HostList.MAX_SIZE
        : Math.max(own.least(), own.most());
  }

  private int[] tasks(int[] capacities) {
    boolean fillsNodes = tasksPerNode > 0 || (size.tasks() == 0 && exclusive && !spec.overcommit());
    if (fillsNodes) {
      return capacities;
    }
    int tasks = Math.max(size.tasks(), capacities.length);
    return exclusive || spec.overcommit() || resources.isSpread()
        ? TaskLayout.balanced(tasks, capacities)
        : TaskLayout.packed(tasks, capacities);
  }

  /** The lowest indexes of free GPUs for these resources. */
  private static List<Integer> assignGpus(List<Resource> resources, Node node) {
    BitSet chosen = new BitSet();
    for (Resource resource : resources) {
      BitSet free = Gpus.meeting(resource, node.spec());
      node.shares().forEach(share -> share.holding().gpus().forEach(free::clear));
      free.stream().limit(resource.count()).forEach(chosen::set);
    }
    return chosen.stream().boxed().toList();
  }
}
