package dev.muster.core.node;

import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.api.NodeState;
import dev.muster.api.spi.Address;
import dev.muster.core.event.History;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the controller knows of one node. Only this package changes it. */
public final class Node {
  final int index;
  final long arrival;
  final NodeSpec spec;
  final Address address;
  final Map<Long, Share> shares = new LinkedHashMap<>();
  final Holds holds = new Holds();
  final Session session = new Session();
  final History history = new History();
  NodePhase phase = NodePhase.UNKNOWN;
  long phaseSince;
  @Nullable Outage outage;
  @Nullable Retirement retirement;
  boolean responding = true;
  long lastHeard;
  int allocatedCpus;
  long allocatedMemoryMb;

  Node(int index, long arrival, NodeSpec spec, long now) {
    this.index = index;
    this.arrival = arrival;
    this.spec = spec;
    this.address = Address.node(spec.name());
    this.phaseSince = now;
  }

  /** Its place in bit sets and trees. A later node may get the same one. */
  public int index() {
    return index;
  }

  public String name() {
    return spec.name();
  }

  public NodeSpec spec() {
    return spec;
  }

  public Address address() {
    return address;
  }

  public int freeCpus() {
    return spec.cpus() - allocatedCpus;
  }

  public long allocatedMemoryMb() {
    return allocatedMemoryMb;
  }

  /** Whether new jobs may be placed here. */
  boolean isInService() {
    return phase == NodePhase.UP && responding && holds.isEmpty() && session.isSettled();
  }

  NodeState state() {
    return switch (phase) {
      case UNKNOWN -> NodeState.UNKNOWN;
      case DOWN, RETIRED -> NodeState.DOWN;
      case UP ->
          allocatedCpus == 0
              ? NodeState.IDLE
              : freeCpus() > 0 ? NodeState.MIXED : NodeState.ALLOCATED;
    };
  }
}
