package dev.muster.core.controller.placement;

import dev.muster.api.Constraint;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Set;

/**
 * Assigns nodes to the counts of a constraint such as {@code [a*2&b*4]}, each node to one. This is
 * bipartite matching by augmenting paths: a node may push another over to a different count.
 */
final class CountMatcher {
  private final List<Constraint.NodeFilter> counts;
  private final List<List<Set<String>>> assigned = new ArrayList<>();
  private long missing;

  CountMatcher(List<Constraint.NodeFilter> counts) {
    this.counts = counts;
    for (Constraint.NodeFilter counted : counts) {
      assigned.add(new ArrayList<>());
      missing += counted.count();
    }
  }

  boolean isSatisfied() {
    return missing == 0;
  }

  /** Returns whether a node with these features was of use. */
  boolean offer(Set<String> features) {
    boolean used = !isSatisfied() && assign(features, new BitSet());
    missing -= used ? 1 : 0;
    return used;
  }

  private boolean assign(Set<String> features, BitSet tried) {
    for (int i = 0; i < counts.size(); i++) {
      if (tried.get(i) || !counts.get(i).admits(features)) {
        continue;
      }
      tried.set(i);
      List<Set<String>> members = assigned.get(i);
      if (members.size() < counts.get(i).count()) {
        return members.add(features);
      }
      for (int member = 0; member < members.size(); member++) {
        if (assign(members.get(member), tried)) {
          members.set(member, features);
          return true;
        }
      }
    }
    return false;
  }
}
