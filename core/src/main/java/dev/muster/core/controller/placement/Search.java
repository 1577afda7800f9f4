package dev.muster.core.controller.placement;

import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.Node.Readiness;
import dev.muster.core.controller.node.NodeTable;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** One attempt to choose a job's nodes, in one way of meeting its constraint. */
final class Search {
  private final NodeTable table;
  private final Demand demand;
  private final Area area;
  private final List<Readiness> tiers;
  private final FeatureDemand features;
  private final Selection selection;
  private final CountMatcher counts;
  private final Set<Node> passedOver = new HashSet<>(0);
  private List<Selection.Pick> picks = List.of();

  /** Nodes are taken in this order of readiness; with no tiers, they all count as ready. */
  Search(NodeTable table, Demand demand, Area area, List<Readiness> tiers, FeatureDemand features) {
    this.table = table;
    this.demand = demand;
    this.area = area;
    this.tiers = tiers;
    this.features = features;
    this.selection = new Selection(demand.size);
    this.counts = new CountMatcher(features.counts());
  }

  /** Returns whether it found enough nodes. */
  boolean run() {
    for (String name : demand.spec.excludedNodes()) {
      Node node = table.find(name);
      if (node != null) {
        passedOver.add(node);
      }
    }
    if (!pinRequiredNodes() || !pinCountedNodes()) {
      return false;
    }
    if (tiers.size() <= 1) {
      offerAll(node -> true);
    } else {
      tiers.forEach(tier -> offerAll(node -> readiness(node) == tier));
    }
    picks = selection.result();
    return !picks.isEmpty();
  }

  /** Counts the chosen nodes that must change their features. */
  long changes() {
    return tiers.contains(Readiness.NEEDS_CHANGE)
        ? picks.stream()
            .filter(pick -> readiness(table.get(pick.candidate())) == Readiness.NEEDS_CHANGE)
            .count()
        : 0;
  }

  Placement placement(boolean planned) {
    Node[] nodes = new Node[picks.size()];
    int[] capacities = new int[nodes.length];
    for (int i = 0; i < nodes.length; i++) {
      nodes[i] = table.get(picks.get(i).candidate());
      capacities[i] = picks.get(i).capacity();
    }
    return demand.share(List.of(nodes), capacities, features.changeable(), area.rooms(), planned);
  }

  private void offerAll(Predicate<Node> eligible) {
    BitSet nodes = area.nodes();
    for (Iterator<Node> first = area.first().iterator();
        first.hasNext() && selection.wantsMore(); ) {
      Node node = first.next();
      if (nodes.get(node.index()) && eligible.test(node) && passedOver.add(node)) {
        selection.offer(node.index(), capacity(node));
      }
    }
    for (int i = nodes.nextSetBit(0);
        i >= 0 && selection.wantsMore();
        i = nodes.nextSetBit(i + 1)) {
      Node node = table.get(i);
      if ((passedOver.isEmpty() || !passedOver.contains(node)) && eligible.test(node)) {
        selection.offer(i, capacity(node));
      }
    }
  }

  private boolean pinRequiredNodes() {
    for (String name : demand.spec.requiredNodes()) {
      Node node = table.find(name);
      if (node == null || !area.nodes().get(node.index()) || capacity(node) == 0) {
        return false;
      }
      if (!passedOver.contains(node)) {
        counts.offer(node.spec().features());
        pin(node);
      }
    }
    return true;
  }

  /** Takes the roomiest first, since a pinned node cannot be swapped for a larger one later. */
  private boolean pinCountedNodes() {
    if (!counts.isSatisfied()) {
      List<Node> candidates =
          area.nodes().stream()
              .mapToObj(table::get)
              .filter(node -> !passedOver.contains(node) && capacity(node) > 0)
              .sorted(Comparator.comparingInt(this::capacity).reversed())
              .toList();
      for (Node node : candidates) {
        if (counts.offer(node.spec().features())) {
          pin(node);
        }
      }
    }
    return counts.isSatisfied();
  }

  private void pin(Node node) {
    selection.pin(node.index(), capacity(node));
    passedOver.add(node);
  }

  private Readiness readiness(Node node) {
    return node.readinessFor(features.changeable(), demand.mayChange);
  }

  private int capacity(Node node) {
    if (tiers.isEmpty()) {
      return demand.capacity(node, area.rooms().apply(node), features);
    }
    return features.admits().test(node.featuresWithin(demand.mayChange))
            && tiers.contains(readiness(node))
        ? demand.capacity(area.rooms().apply(node))
        : 0;
  }
}
