package dev.muster.core.shared.protocol;

import dev.muster.api.NodeSpec;
import dev.muster.api.Resource;
import java.util.BitSet;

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
}
