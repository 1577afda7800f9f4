package dev.muster.sim;

import dev.muster.api.Event;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;

/**
 * The machines of a simulated cluster, which come and go as its controller adds and retires nodes.
 */
final class Machines {
  private final Function<String, SimulatedNode> maker;
  private final Map<String, SimulatedNode> byName = new LinkedHashMap<>();

  /** Nodes that were started with the cluster and have not registered yet. */
  private final Set<String> starting = new TreeSet<>();

  Machines(Function<String, SimulatedNode> maker) {
    this.maker = maker;
  }

  /** A new one is switched off. */
  SimulatedNode getOrMake(String name) {
    return byName.computeIfAbsent(name, maker);
  }

  SimulatedNode get(String name) {
    SimulatedNode node = byName.get(name);
    if (node == null) {
      throw new IllegalArgumentException("the simulation has no node named " + name);
    }
    return node;
  }

  List<String> names() {
    return List.copyOf(byName.keySet());
  }

  void crashAll() {
    byName.values().forEach(SimulatedNode::crash);
  }

  /** Makes the machine of a node that the cluster starts with. */
  void boot(NodeSpec spec) {
    SimulatedNode machine = getOrMake(spec.name());
    if (!spec.startsPoweredDown()) {
      starting.add(spec.name());
      machine.reboot();
    }
  }

  /** Runs until the machines that {@link #boot} switched on have registered. */
  void awaitBooted(VirtualClock clock, Duration limit) {
    if (!clock.runUntil(starting::isEmpty, limit)) {
      throw new IllegalStateException("nodes did not register: " + starting);
    }
  }

  /** Makes a node's machine, unless it has one. */
  void provide(NodeInfo node) {
    if (!byName.containsKey(node.name())) {
      SimulatedNode machine = getOrMake(node.name());
      if (!node.spec().startsPoweredDown()) {
        machine.reboot();
      }
    }
  }

  void follow(Event event) {
    String name = event.node().orElse("");
    if (event.type() == Event.Type.NODE_UP) {
      starting.remove(name);
    } else if (event.type() == Event.Type.NODE_ADDED && !starting.contains(name)) {
      SimulatedNode machine = getOrMake(name);
      if (!event.state().orElseThrow().equals(NodePhase.POWERED_DOWN.name())) {
        machine.reboot();
      }
    } else if (event.type() == Event.Type.NODE_RETIRED && get(name).isOn()) {
      get(name).shutDown();
    }
  }
}
