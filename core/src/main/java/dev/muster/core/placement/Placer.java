package dev.muster.core.placement;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Constraint;
import dev.muster.api.HostList;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.core.node.Node;
import dev.muster.core.node.NodeTable;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Finds the first nodes that fit a job. */
public final class Placer {
  private final NodeTable table;
  private final Supplier<ClusterConfig> config;

  /** Which nodes count, and whether what runs on them does. */
  private record Scope(BitSet nodes, boolean asIfIdle) {}

  public Placer(NodeTable table, Supplier<ClusterConfig> config) {
    this.table = table;
    this.config = config;
  }

  /** Where the job can start now. */
  public Optional<Placement> place(JobSpec spec) {
    if (table.withFreeCpus().isEmpty()) {
      return Optional.empty();
    }
    Demand demand = new Demand(spec, config.get());
    List<Selection.Pick> picks = select(demand, new Scope(table.withFreeCpus(), false));
    if (picks.isEmpty()) {
      return Optional.empty();
    }
    List<Node> nodes = picks.stream().map(pick -> table.get(pick.candidate())).toList();
    return Optional.of(
        demand.share(nodes, picks.stream().mapToInt(Selection.Pick::capacity).toArray()));
  }

  /** Whether the job would start if the nodes that are in service were idle. */
  public boolean fitsNodesInService(JobSpec spec) {
    return !select(new Demand(spec, config.get()), new Scope(table.inService(), true)).isEmpty();
  }

  /** Why the job could not start even if every node were in service and idle. */
  public Optional<String> whyItNeverFits(JobSpec spec) {
    Demand demand = new Demand(spec, config.get());
    return select(demand, new Scope(table.configured(), true)).isEmpty()
        ? Optional.of(new Misfit(demand, table.all(), config.get()).explain())
        : Optional.empty();
  }

  /** The nodes that the job could use, were they in service. */
  public HostList suitableNodesOutOfService(JobSpec spec) {
    Demand demand = new Demand(spec, config.get());
    BitSet out = (BitSet) table.configured().clone();
    out.andNot(table.inService());
    Set<String> required = Set.copyOf(spec.requiredNodes());
    Set<String> excluded = Set.copyOf(spec.excludedNodes());
    boolean anyNode = demand.size.most() > required.size();
    return HostList.of(
        out.stream()
            .mapToObj(index -> table.get(index).spec())
            .filter(
                node ->
                    required.contains(node.name()) || (anyNode && !excluded.contains(node.name())))
            .filter(
                node ->
                    Misfit.meetsConstraint(spec, node) && demand.capacity(node, node.cpus(), 0) > 0)
            .map(NodeSpec::name)
            .toList());
  }

  private List<Selection.Pick> select(Demand demand, Scope scope) {
    for (Constraint.Choice choice : demand.spec.constraint().choices()) {
      List<Selection.Pick> picks = new Search(demand, scope, choice).run();
      if (!picks.isEmpty()) {
        return picks;
      }
    }
    return List.of();
  }

  /** One attempt to place a job, under one choice of its constraint. */
  private final class Search {
    private final Demand demand;
    private final Scope scope;
    private final Constraint.Choice choice;
    private final Selection selection;
    private final QuotaMatcher quotas;
    private final BitSet passedOver = new BitSet(0);

    Search(Demand demand, Scope scope, Constraint.Choice choice) {
      this.demand = demand;
      this.scope = scope;
      this.choice = choice;
      this.selection = new Selection(demand.size);
      this.quotas = new QuotaMatcher(choice.countedNodes());
    }

    List<Selection.Pick> run() {
      for (String name : demand.spec.excludedNodes()) {
        Node node = table.find(name);
        if (node != null) {
          passedOver.set(node.index());
        }
      }
      if (!pinRequiredNodes() || !pinCountedNodes()) {
        return List.of();
      }
      BitSet nodes = scope.nodes;
      for (int i = nodes.nextSetBit(0);
          i >= 0 && selection.wantsMore();
          i = nodes.nextSetBit(i + 1)) {
        if (!passedOver.get(i)) {
          selection.offer(i, capacity(table.get(i)));
        }
      }
      return selection.result();
    }

    private boolean pinRequiredNodes() {
      for (String name : demand.spec.requiredNodes()) {
        Node node = table.find(name);
        if (node == null || !scope.nodes.get(node.index()) || capacity(node) == 0) {
          return false;
        }
        if (!passedOver.get(node.index())) {
          quotas.offer(node.spec().features());
          pin(node);
        }
      }
      return true;
    }

    /** The roomiest first, since a pinned node cannot be swapped for a larger one later. */
    private boolean pinCountedNodes() {
      if (!quotas.isSatisfied()) {
        List<Node> candidates =
            scope.nodes.stream()
                .filter(index -> !passedOver.get(index))
                .mapToObj(table::get)
                .filter(node -> capacity(node) > 0)
                .sorted(Comparator.comparingInt(this::capacity).reversed())
                .toList();
        for (Node node : candidates) {
          if (quotas.offer(node.spec().features())) {
            pin(node);
          }
        }
      }
      return quotas.isSatisfied();
    }

    private void pin(Node node) {
      selection.pin(node.index(), capacity(node));
      passedOver.set(node.index());
    }

    private int capacity(Node node) {
      if (!choice.everyNode().admits(node.spec().features())) {
        return 0;
      }
      return scope.asIfIdle
          ? demand.capacity(node.spec(), node.spec().cpus(), 0)
          : demand.capacity(node.spec(), node.freeCpus(), node.allocatedMemoryMb());
    }
  }
}
