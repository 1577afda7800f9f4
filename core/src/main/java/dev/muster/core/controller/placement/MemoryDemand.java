package dev.muster.core.controller.placement;

import com.google.common.math.LongMath;
import dev.muster.api.JobSpec;
import dev.muster.api.MemoryRules;
import dev.muster.api.NodeSpec;
import java.math.RoundingMode;
import java.util.Optional;

/** A job's request for memory in MiB, under the defaults and limits of its partition. */
final class MemoryDemand {
  private static final long UNSET = -1;
  private static final long UNLIMITED = Long.MAX_VALUE;

  /** Zero asks for as much of a node as the job may have. */
  private final long perNode;

  private final long perCpu;
  private final long maxPerNode;
  private final long maxPerCpu;
  private final boolean counted;
  private final boolean exclusive;

  MemoryDemand(JobSpec spec, MemoryRules rules, long defaultPerCpu) {
    maxPerNode = rules.maxPerNodeMb().orElse(UNLIMITED);
    maxPerCpu = rules.maxPerCpuMb().orElse(UNLIMITED);
    counted = rules.counted();
    exclusive = spec.exclusive();
    long asked = spec.memoryPerCpuMb().orElse(Math.min(defaultPerCpu, maxPerCpu));
    // A job that holds no memory is held to no limit, so under a limit every job holds some.
    perCpu = asked == 0 ? rules.maxPerCpuMb().orElse(0) : asked;
    perNode = spec.memoryPerNodeMb().orElse(perCpu == 0 && maxPerNode != UNLIMITED ? 0 : UNSET);
  }

  /** What it asks for with so many CPUs on so many nodes; 0 if that is none, or all there is. */
  long total(long cpus, int nodes) {
    return perNode == UNSET ? LongMath.saturatedMultiply(perCpu, cpus) : perNode * nodes;
  }

  /** The CPUs that it must take on each node to be allowed its memory there. */
  long leastCpus() {
    return perNode > 0 ? LongMath.divide(perNode, maxPerCpu, RoundingMode.CEILING) : 0;
  }

  /** How many of a node's free CPUs there is memory for. */
  long usableCpus(Room room) {
    long all = room.node.memoryMb().orElse(UNLIMITED);
    long free = counted && all != UNLIMITED ? all - room.takenMemoryMb : all;
    long allowed = Math.min(free, maxPerNode);
    if (perNode != UNSET) {
      return (perNode == 0 ? Math.min(all, maxPerNode) : perNode) <= allowed ? room.cpus : 0;
    } else if (free < 0 || perCpu > maxPerCpu) {
      return 0;
    }
    return perCpu == 0 ? room.cpus : Math.min(room.cpus, allowed / perCpu);
  }

  /** What it holds of a node on which it has so many CPUs; 0 if it holds none. */
  int held(NodeSpec node, int cpus) {
    long most =
        Math.min(
            Math.min(node.memoryMb().orElse(UNLIMITED), maxPerNode),
            LongMath.saturatedMultiply(maxPerCpu, cpus));
    boolean takesAll = perNode == 0 || (perNode == UNSET && perCpu == 0 && exclusive);
    long held = takesAll ? most : Math.min(total(cpus, 1), most);
    return !counted || held == UNLIMITED ? 0 : (int) Math.min(held, Integer.MAX_VALUE);
  }

  /** The limit that it would break on any node, with so many CPUs there. */
  Optional<String> breach(long cpus) {
    if (perNode == UNSET && perCpu > maxPerCpu) {
      return Optional.of(
          "it asks for %s MiB of memory per CPU, and the limit is %s (MaxMemPerCPU)"
              .formatted(perCpu, maxPerCpu));
    }
    return total(cpus, 1) > maxPerNode
        ? Optional.of(
            "it needs %s MiB of memory on one node, and the limit is %s (MaxMemPerNode)"
                .formatted(total(cpus, 1), maxPerNode))
        : Optional.empty();
  }

  /** Names its limit per node, if it has one, as the end of a sentence about a lack of room. */
  String withinLimit() {
    return maxPerNode == UNLIMITED
        ? ""
        : " within " + maxPerNode + " MiB of memory on each (MaxMemPerNode)";
  }
}
