package dev.muster.core.placement;

import dev.muster.api.ClusterConfig;
import dev.muster.api.HostList;
import dev.muster.api.JobSpec;
import dev.muster.core.loop.Text;
import dev.muster.core.node.Node;
import dev.muster.core.node.NodeTable;
import dev.muster.spi.features.FeatureRules;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Finds the first nodes that fit a job: among those that are ready if it can, else with as few
 * power-ups and feature changes as first fit allows.
 */
public final class Placer {
  private static final List<Node.Readiness> ONLY_READY = List.of(Node.Readiness.READY);
  private static final List<Node.Readiness> CHEAPEST_FIRST =
      List.of(Node.Readiness.READY, Node.Readiness.COMING_UP, Node.Readiness.NEEDS_CHANGE);

  private final NodeTable table;
  private final FeatureRules rules;
  private final boolean nodesCanBeOff;
  private final Supplier<ClusterConfig> config;

  /** Which nodes count, and in what order of readiness; with none, they count as ready and idle. */
  private record Scope(BitSet nodes, List<Node.Readiness> tiers) {}

  private record Found(List<Selection.Pick> picks, Set<String> features) {}

  public Placer(NodeTable table, boolean nodesCanBeOff, Supplier<ClusterConfig> config) {
    this.table = table;
    this.rules = table.rules();
    this.nodesCanBeOff = nodesCanBeOff;
    this.config = config;
  }

  /** Where the job can start now, or once the nodes that it would get have come up. */
  public Optional<Placement> place(JobSpec spec) {
    boolean mayWait = nodesCanBeOff || FeatureDemand.namesChangeable(spec.constraint(), rules);
    if (table.withFreeCpus().isEmpty() && !mayWait) {
      return Optional.empty();
    }
    Demand demand = demand(spec);
    Optional<Found> found = select(demand, new Scope(table.withFreeCpus(), ONLY_READY));
    if (found.isEmpty() && mayWait) {
      found = select(demand, new Scope(table.inService(), CHEAPEST_FIRST));
    }
    return found.map(
        chosen ->
            demand.share(
                chosen.picks.stream().map(pick -> table.get(pick.candidate())).toList(),
                chosen.picks.stream().mapToInt(Selection.Pick::capacity).toArray(),
                chosen.features));
  }

  /** Whether the job would start if the nodes that are in service were idle. */
  public boolean fitsNodesInService(JobSpec spec) {
    return select(demand(spec), new Scope(table.inService(), List.of())).isPresent();
  }

  /** Why the job could not start even if every node were in service and idle. */
  public Optional<String> whyItNeverFits(JobSpec spec) {
    Optional<String> forbidden = FeatureDemand.whyForbidden(spec.constraint(), rules);
    Demand demand = demand(spec);
    if (forbidden.isPresent()
        || select(demand, new Scope(table.configured(), List.of())).isPresent()) {
      return forbidden;
    }
    String why = new Misfit(demand, table.all(), config.get()).explain();
    if (!FeatureDemand.namesChangeable(spec.constraint(), rules)) {
      return Optional.of(why);
    } else if (!demand.mayChange) {
      return Optional.of(
          why
              + "; user "
              + Text.line(spec.user().orElseThrow())
              + " may use only features that are active");
    }
    boolean rebootsLacking = table.all().stream().anyMatch(node -> !node.canReboot());
    return Optional.of(
        why
            + (rebootsLacking
                ? "; a node with no reboot hook cannot take on a feature that needs a reboot"
                : ""));
  }

  /** What keeps a job from starting now, although it fits the nodes that are in service. */
  public String whyItWaits(JobSpec spec) {
    BitSet up = (BitSet) table.inService().clone();
    table.inService().stream()
        .filter(index -> table.get(index).isInTransition())
        .forEach(up::clear);
    if (select(demand(spec), new Scope(up, List.of())).isEmpty()) {
      return "nodes that it needs are starting, changing or powering down";
    }
    return FeatureDemand.namesChangeable(spec.constraint(), rules)
        ? "too few nodes have its features and room for it, or are idle and may be changed"
        : "other jobs hold the CPUs or memory that it needs";
  }

  /** The nodes that the job could use, were they in service. */
  public HostList suitableNodesOutOfService(JobSpec spec) {
    Demand demand = demand(spec);
    BitSet out = (BitSet) table.configured().clone();
    out.andNot(table.inService());
    Set<String> required = Set.copyOf(spec.requiredNodes());
    Set<String> excluded = Set.copyOf(spec.excludedNodes());
    boolean anyNode = demand.size.most() > required.size();
    return HostList.of(
        out.stream()
            .mapToObj(table::get)
            .filter(
                node ->
                    required.contains(node.name()) || (anyNode && !excluded.contains(node.name())))
            .filter(node -> demand.meetsConstraint(node) && demand.capacityWhenIdle(node) > 0)
            .map(Node::name)
            .toList());
  }

  private Demand demand(JobSpec spec) {
    return new Demand(spec, config.get(), spec.user().map(rules::mayChange).orElse(true));
  }

  /** Of the ways to meet the constraint, the first of those that change the fewest nodes. */
  private Optional<Found> select(Demand demand, Scope scope) {
    Optional<Found> best = Optional.empty();
    long fewestChanges = Long.MAX_VALUE;
    for (FeatureDemand features : FeatureDemand.of(demand.spec.constraint(), rules)) {
      Search search = new Search(demand, scope, features);
      List<Selection.Pick> picks = search.run();
      long changes = picks.isEmpty() ? Long.MAX_VALUE : search.changesAmong(picks);
      if (changes < fewestChanges) {
        best = Optional.of(new Found(picks, features.changeable()));
        fewestChanges = changes;
      }
      if (changes == 0) {
        break;
      }
    }
    return best;
  }

  /** One attempt to place a job, in one way of meeting its constraint. */
  private final class Search {
    private final Demand demand;
    private final Scope scope;
    private final FeatureDemand features;
    private final Selection selection;
    private final QuotaMatcher quotas;
    private final BitSet passedOver = new BitSet(0);

    Search(Demand demand, Scope scope, FeatureDemand features) {
      this.demand = demand;
      this.scope = scope;
      this.features = features;
      this.selection = new Selection(demand.size);
      this.quotas = new QuotaMatcher(features.quotas());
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
      if (scope.tiers.size() <= 1) {
        offerAll(node -> true);
      } else {
        scope.tiers.forEach(tier -> offerAll(node -> readiness(node) == tier));
      }
      return selection.result();
    }

    long changesAmong(List<Selection.Pick> picks) {
      return !scope.tiers.contains(Node.Readiness.NEEDS_CHANGE)
          ? 0
          : picks.stream()
              .filter(pick -> readiness(table.get(pick.candidate())) == Node.Readiness.NEEDS_CHANGE)
              .count();
    }

    private void offerAll(Predicate<Node> eligible) {
      BitSet nodes = scope.nodes;
      for (int i = nodes.nextSetBit(0);
          i >= 0 && selection.wantsMore();
          i = nodes.nextSetBit(i + 1)) {
        if (!passedOver.get(i) && eligible.test(table.get(i))) {
          selection.offer(i, capacity(table.get(i)));
        }
      }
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

    private Node.Readiness readiness(Node node) {
      return node.readinessFor(features.changeable(), demand.mayChange);
    }

    private int capacity(Node node) {
      if (!features.admits().test(node.featuresWithin(demand.mayChange))) {
        return 0;
      }
      if (scope.tiers.isEmpty()) {
        return demand.capacityWhenIdle(node);
      }
      return scope.tiers.contains(readiness(node))
          ? demand.capacity(node.spec(), node.freeCpus(), node.allocatedMemoryMb())
          : 0;
    }
  }
}
