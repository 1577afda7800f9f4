package dev.muster.core.controller.queue;

import dev.muster.api.Resource;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.placement.Demand;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;

/** All that the cluster's nodes offer, as the yardstick of a job's size. */
final class Capacity {
  private final int nodes;
  private final Map<String, Double> resources = new HashMap<>();
  private double cpus;
  private double memoryMb;

  Capacity(Collection<Node> all) {
    nodes = all.size();
    for (Node node : all) {
      cpus += node.spec().cpus();
      memoryMb += (double) node.spec().memoryMb().orElse(0);
      node.spec()
          .resources()
          .forEach(
              offered -> resources.merge(offered.name(), (double) offered.count(), Double::sum));
    }
  }

  /** The largest part of anything; more than 0, and at most 1. */
  double partTakenBy(Demand demand) {
    double part = demand.cpus() / cpus;
    if (demand.isExclusive()) {
      part = Math.max(part, demand.leastNodes() / (double) nodes);
    }
    if (memoryMb > 0) {
      part = Math.max(part, demand.memoryMb() / memoryMb);
    }
    for (Resource wanted : demand.resources()) {
      part = Math.max(part, wanted.count() / resources.getOrDefault(wanted.name(), 0.0));
    }
    return Math.min(1, part);
  }
}
