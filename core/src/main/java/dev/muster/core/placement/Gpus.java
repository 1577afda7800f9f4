package dev.muster.core.placement;

import dev.muster.api.NodeSpec;
import dev.muster.api.Resource;
import dev.muster.core.node.Node;
import java.util.BitSet;
import java.util.List;

/** Numbers a node's GPUs, as its spec says or else in the order in which it lists them. */
public final class Gpus {
  private Gpus() {}

  public static boolean isGpu(Resource resource) {
    return resource.name().equals(Resource.GPU);
  }

  /** The indexes of those that would meet a request. */
  public static BitSet meeting(Resource wanted, NodeSpec node) {
    BitSet positions = new BitSet();
    int first = 0;
    for (Resource offered : node.resources()) {
      if (isGpu(offered)) {
        positions.set(first, first + (int) offered.count(), wanted.includes(offered));
        first += (int) offered.count();
      }
    }
    if (node.gpuIndexes().isEmpty()) {
      return positions;
    }
    BitSet indexes = new BitSet();
    positions.stream().map(node.gpuIndexes()::get).forEach(indexes::set);
    return indexes;
  }

  /** The lowest free indexes for these resources. */
  static List<Integer> assign(List<Resource> resources, Node node) {
    BitSet chosen = new BitSet();
    for (Resource resource : resources) {
      BitSet free = meeting(resource, node.spec());
      node.shares().forEach(share -> share.holding().gpus().forEach(free::clear));
      free.stream().limit(resource.count()).forEach(chosen::set);
    }
    return chosen.stream().boxed().toList();
  }
}
