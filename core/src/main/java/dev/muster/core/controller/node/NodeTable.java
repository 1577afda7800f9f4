package dev.muster.core.controller.node;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.muster.api.HostList;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.api.Resource;
import dev.muster.api.SchedulerException;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Capabilities;
import dev.muster.core.shared.protocol.Holding;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Need;
import dev.muster.core.shared.state.State;
import dev.muster.spi.features.FeatureRules;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Finds nodes by name, index and readiness, and keeps count of what is allocated on them. */
public final class NodeTable {
  private final Map<String, Node> byName = new HashMap<>();
  private final NavigableMap<Long, Node> byArrival = new TreeMap<>();
  private final List<@Nullable Node> byIndex = new ArrayList<>();
  private final BitSet configured = new BitSet();
  private final BitSet inService = new BitSet();
  private final BitSet up = new BitSet();
  private final BitSet withFreeCpus = new BitSet();
  private final Releases releases = new Releases();
  final CapabilityIndex capabilities = new CapabilityIndex();
  private final FeatureRules rules;
  private final NodeLifecycle lifecycle;
  private final Journal journal;
  private Runnable listener = () -> {};

  /**
   * What all nodes offer, in service or not. Adding it up when it is asked for would stop the loop.
   */
  private final Map<String, BigInteger> resources = new HashMap<>();

  private long cpus;
  private long memoryMb;
  private long freeCpus;
  private long specVersion;
  private long arrivals;
  private long serviceVersion;
  private int namesVersion = 1;

  NodeTable(NodeLifecycle lifecycle, FeatureRules rules, Journal journal) {
    this.lifecycle = lifecycle;
    this.journal = journal;
    this.rules = rules;
  }

  public FeatureRules rules() {
    return rules;
  }

  public int size() {
    return byName.size();
  }

  /** The listener hears of changes that may let a waiting job start. */
  public void listen(Runnable listener) {
    this.listener = listener;
  }

  public @Nullable Node find(String name) {
    return byName.get(name);
  }

  public @Nullable Node find(int index) {
    return index >= 0 && index < byIndex.size() ? byIndex.get(index) : null;
  }

  public Node get(int index) {
    return requireNonNull(byIndex.get(index));
  }

  public Node get(String name) {
    Node node = byName.get(name);
    if (node == null) {
      throw new SchedulerException(
          SchedulerException.Code.NOT_FOUND, "there is no node " + Text.line(name));
    }
    return node;
  }

  /** A name that belongs to no node is left out. */
  public BitSet indexesOf(HostList names) {
    BitSet indexes = new BitSet();
    for (String name : names) {
      Node node = byName.get(name);
      if (node != null) {
        indexes.set(node.index);
      }
    }
    return indexes;
  }

  public Collection<Node> all() {
    return byArrival.values();
  }

  /** The indexes of all nodes. Like the other sets, this is not a copy. */
  public BitSet configured() {
    return configured;
  }

  public BitSet inService() {
    return inService;
  }

  /** The nodes in service that are up. */
  public BitSet up() {
    return up;
  }

  /** The nodes in service that have a CPU free. */
  public BitSet withFreeCpus() {
    return withFreeCpus;
  }

  /** Returns a new set of the nodes that are known to lack this. */
  public BitSet lacking(Need need) {
    return capabilities.lacking(need);
  }

  public Releases releases() {
    return releases;
  }

  public long cpus() {
    return cpus;
  }

  public long memoryMb() {
    return memoryMb;
  }

  /** How many of a resource all nodes have together. */
  public double countOf(String resource) {
    return resources.getOrDefault(resource, BigInteger.ZERO).doubleValue();
  }

  /** The free CPUs of the nodes in service. */
  public long freeCpus() {
    return freeCpus;
  }

  /** Changes whenever a node is added, removed or given another spec. */
  public long specVersion() {
    return specVersion;
  }

  /** Changes whenever {@link #inService()} or a node's spec or capabilities do. */
  public long serviceVersion() {
    return serviceVersion;
  }

  public void allocate(Share share) {
    Node node = share.node;
    checkState(
        node.isInService() && share.cpus <= node.freeCpus(), "%s cannot be given out", node.name());
    node.add(share);
    addFreeCpus(node, -share.cpus);
    if (node.state().deadline() != State.NO_DEADLINE) {
      node.on(NodeTransitions::resetIdleTime);
    }
    share.allocate(node.readinessFor(share.features, true) != Node.Readiness.READY);
    if (share.waiting) {
      node.on(state -> NodeTransitions.planned(state, share.features));
    }
  }

  /** A staged attempt has started in the place of one that has just been released. */
  public void takeOver(Share share) {
    share.node.add(share);
    addFreeCpus(share.node, inService.get(share.node.index) ? -share.cpus : 0);
    share.allocate(false);
  }

  /** Gives a stored attempt its share of a node back, or a stand-in if that was released. */
  public Share reclaim(JobOutline outline, Tenant tenant, int rank, int index, String name) {
    Node node = find(index);
    Share share = node == null ? null : node.shares.of(outline.attempt());
    if (share != null) {
      share.tenant = share.awaitedBeforeRestart ? tenant : null;
      return share;
    }
    NodeSpec spec = NodeSpec.named(name).build();
    Node gone =
        new Node(
            lifecycle, Journal.none(), index, 0, spec, firstStatus(spec), RebootTransitions.FIRST);
    var empty =
        new Share.Stored(outline.id(), rank, 0, 0, Holding.NONE, Set.of(), false, false, null);
    return new Share(outline.attempt(), gone, empty);
  }

  void free(Share share) {
    if (share.free() && inService.get(share.node.index)) {
      addFreeCpus(share.node, share.cpus);
      releases.add(share.node);
      listener.run();
    }
  }

  /** Changes whenever an index is freed, so that relays forget the names that they have cached. */
  int namesVersion() {
    return namesVersion;
  }

  NavigableMap<Long, Node> byArrival() {
    return byArrival;
  }

  Node add(NodeSpec spec) {
    int index = configured.nextClearBit(0);
    Node node = put(index, arrivals + 1, spec, firstStatus(spec), RebootTransitions.FIRST);
    node.store();
    return node;
  }

  Node put(int index, long arrival, NodeSpec spec, NodeStatus status, RebootStatus reboot) {
    Node node = new Node(lifecycle, journal, index, arrival, spec, status, reboot);
    arrivals = arrival;
    while (byIndex.size() <= index) {
      byIndex.add(null);
    }
    byIndex.set(index, node);
    byName.put(spec.name(), node);
    byArrival.put(node.arrival, node);
    configured.set(node.index);
    addOffer(spec, 1);
    specVersion++;
    return node;
  }

  void respecify(Node node, NodeSpec spec) {
    int added = spec.cpus() - node.spec.cpus();
    addOffer(node.spec, -1);
    addOffer(spec, 1);
    node.respecify(spec);
    specVersion++;
    addFreeCpus(node, inService.get(node.index) ? added : 0);
    serviceVersion++;
  }

  /** A node's agent has said what it can run. The attempts that are there keep what they had. */
  void declare(Node node, Capabilities said) {
    if (find(node.index) == node && !said.equals(node.capabilities)) {
      for (Share share : node.shares) {
        share.keptCapabilities = requireNonNullElse(share.keptCapabilities, node.capabilities);
      }
      capabilities.put(node, said);
      journal.put(Fact.Kind.CAPABILITIES.of(node.arrival), Capabilities.CODEC, said);
      serviceVersion++;
      listener.run();
    }
  }

  void remove(Node node) {
    capabilities.remove(node);
    byName.remove(node.name());
    byArrival.remove(node.arrival);
    byIndex.set(node.index, null);
    configured.clear(node.index);
    addOffer(node.spec, -1);
    specVersion++;
    namesVersion = namesVersion == Integer.MAX_VALUE ? 1 : namesVersion + 1;
    listener.run(); // A job that needed so large a node may now spread over smaller ones.
  }

  /** Called after anything that may have moved a node into or out of service. */
  void refresh(Node node) {
    if (find(node.index) != node) {
      return;
    }
    node.recallStagedIfDue();
    boolean serves = node.isInService();
    boolean isUp = serves && node.phase() == NodePhase.UP;
    if (serves == inService.get(node.index) && isUp == up.get(node.index)) {
      if (serves && node.phase() == NodePhase.POWERED_DOWN) {
        listener.run(); // A job may have been waiting to switch it on.
      }
    } else {
      int change = (serves ? 1 : 0) - (inService.get(node.index) ? 1 : 0);
      inService.set(node.index, serves);
      up.set(node.index, isUp);
      addFreeCpus(node, change * node.freeCpus());
      serviceVersion++;
      listener.run();
    }
  }

  private void addOffer(NodeSpec spec, long sign) {
    cpus += sign * spec.cpus();
    memoryMb += sign * spec.memoryMb().orElse(0);
    for (Resource offered : spec.resources()) {
      resources.merge(offered.name(), BigInteger.valueOf(sign * offered.count()), BigInteger::add);
      resources.remove(offered.name(), BigInteger.ZERO);
    }
  }

  private NodeStatus firstStatus(NodeSpec spec) {
    return NodeTransitions.first(spec.startsPoweredDown(), lifecycle.machine.now());
  }

  private void addFreeCpus(Node node, int count) {
    freeCpus += count;
    withFreeCpus.set(node.index, inService.get(node.index) && node.freeCpus() > 0);
  }
}
