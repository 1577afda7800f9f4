package dev.muster.core.controller.step;

import dev.muster.api.HostList;
import dev.muster.core.controller.node.Share;
import dev.muster.core.shared.protocol.Footprint;
import dev.muster.core.shared.tree.NodeSet;
import java.util.List;

/**
 * The part of its job that a step runs on.
 *
 * @param shares the job's shares of the step's nodes, by the step's ranks
 * @param heldCpus what other steps cannot have meanwhile
 */
@SuppressWarnings("ArrayRecordComponent") // One int for each of up to a million nodes.
record Grant(
    List<Share> shares,
    NodeSet nodes,
    Footprint footprint,
    int[] heldCpus,
    int[] heldMemoryMb,
    boolean holdsGpus) {
  HostList hosts() {
    return hostsOf(shares);
  }

  static HostList hostsOf(List<Share> shares) {
    return shares.size() == 1
        ? shares.get(0).node().alone()
        : HostList.of(shares.stream().map(share -> share.node().name()).toList());
  }
}
