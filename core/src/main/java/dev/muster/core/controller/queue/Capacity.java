package dev.muster.core.controller.queue;

import dev.muster.api.Resource;
import dev.muster.core.controller.node.NodeTable;
import dev.muster.core.controller.placement.Demand;
import java.util.BitSet;

/** All that the cluster's nodes offer, as the yardstick of a job's size. */
final class Capacity {
  private final NodeTable table;

  Capacity(NodeTable table) {
    this.table = table;
  }

  /** The CPUs of these nodes. Where they are most of the cluster, it looks at the others. */
  double cpusOf(BitSet nodes) {
    if (2 * nodes.cardinality() < table.size()) {
      return sumCpus(nodes);
    }
    BitSet others = (BitSet) table.configured().clone();
    others.andNot(nodes);
    return (double) table.cpus() - sumCpus(others);
  }

  private long sumCpus(BitSet nodes) {
    return nodes.stream().mapToLong(index -> table.get(index).spec().cpus()).sum();
  }

  /** Returns the largest part that a job takes of anything, which is above 0 and at most 1. */
  double partTakenBy(Demand demand) {
    double memoryMb = (double) table.memoryMb();
    double part = demand.cpus() / (double) table.cpus();
    if (demand.isExclusive()) {
      part = Math.max(part, demand.leastNodes() / (double) table.all().size());
    }
    if (memoryMb > 0) {
      part = Math.max(part, demand.memoryMb() / memoryMb);
    }
    for (Resource wanted : demand.resources()) {
      part = Math.max(part, wanted.count() / table.countOf(wanted.name()));
    }
    return Math.min(1, part);
  }
}
