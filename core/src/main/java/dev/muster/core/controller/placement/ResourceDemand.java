package dev.muster.core.controller.placement;

import com.google.common.math.LongMath;
import dev.muster.api.HostList;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.Resource;
import dev.muster.core.controller.node.Node;
import dev.muster.core.shared.protocol.TaskLayout;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;

/** A job's request for GPUs and other counted resources. */
final class ResourceDemand {
  private final List<Resource> perNode;
  private final List<Resource> perTask;
  private final List<Resource> inAll;

  ResourceDemand(JobSpec spec) {
    this.perNode = nonZero(spec.resourcesPerNode());
    this.perTask = nonZero(spec.resourcesPerTask());
    this.inAll = nonZero(spec.resources());
  }

  boolean isEmpty() {
    return perNode.isEmpty() && perTask.isEmpty() && inAll.isEmpty();
  }

  /** Whether an amount is spread over the nodes, so that their number must be fixed. */
  boolean isSpread() {
    return !inAll.isEmpty();
  }

  /** The fewest nodes that can hold what is spread, were all as rich as the richest. */
  int fewestNodes(List<Node> nodes) {
    long fewest = 1;
    for (Resource wanted : inAll) {
      long richest = nodes.stream().mapToLong(node -> offered(wanted, node.spec())).max().orElse(0);
      if (richest > 0) {
        fewest = Math.max(fewest, LongMath.divide(wanted.count(), richest, RoundingMode.CEILING));
      }
    }
    return (int) Math.min(fewest, HostList.MAX_SIZE);
  }

  /** The tasks that there are resources for on one of so many nodes. */
  long capacity(Room room, int nodes) {
    for (Resource wanted : perNode) {
      if (room.left(wanted) < wanted.count()) {
        return 0;
      }
    }
    for (Resource wanted : inAll) {
      if (room.left(wanted) < TaskLayout.part(wanted.count(), 0, nodes)) {
        return 0;
      }
    }
    long tasks = Long.MAX_VALUE;
    for (Resource wanted : perTask) {
      tasks = Math.min(tasks, room.left(wanted) / wanted.count());
    }
    return tasks;
  }

  List<Resource> pick(Room room, int tasks, int rank, int nodes) {
    List<Resource> picked = new ArrayList<>(1);
    perNode.forEach(wanted -> room.pick(wanted, wanted.count(), picked));
    perTask.forEach(wanted -> room.pick(wanted, wanted.count() * tasks, picked));
    inAll.forEach(
        wanted -> room.pick(wanted, TaskLayout.part(wanted.count(), rank, nodes), picked));
    return List.copyOf(picked);
  }

  static long offered(Resource wanted, NodeSpec node) {
    return node.resources().stream().filter(wanted::includes).mapToLong(Resource::count).sum();
  }

  /** Returns what so many nodes and tasks need, with the largest of so many parts of each total. */
  List<Resource> scaled(int nodes, long tasks, int parts) {
    List<Resource> needed = new ArrayList<>();
    perNode.forEach(wanted -> needed.add(times(wanted, nodes)));
    perTask.forEach(wanted -> needed.add(times(wanted, tasks)));
    inAll.forEach(
        wanted -> needed.add(wanted.withCount(TaskLayout.part(wanted.count(), 0, parts))));
    return needed;
  }

  private static Resource times(Resource each, long count) {
    return each.withCount(
        Math.min(Resource.MAX_COUNT, LongMath.saturatedMultiply(each.count(), count)));
  }

  private static List<Resource> nonZero(List<Resource> resources) {
    return resources.isEmpty()
        ? resources
        : resources.stream().filter(resource -> resource.count() > 0).toList();
  }
}
