package dev.muster.core.controller.placement;

import com.google.common.collect.Sets;
import dev.muster.api.Constraint;
import dev.muster.spi.features.FeatureRules;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * One way to meet a job's constraint.
 *
 * @param changeable the features that a node may have to take on for it
 */
record FeatureDemand(
    Predicate<Set<String>> admits, List<Constraint.NodeFilter> counts, Set<String> changeable) {
  /** Where a changeable feature is named, all nodes follow the same alternative. */
  static List<FeatureDemand> of(Constraint constraint, FeatureRules rules) {
    boolean changes = namesChangeable(constraint, rules);
    List<FeatureDemand> demands = new ArrayList<>(1);
    for (Constraint.Choice choice : constraint.choices()) {
      if (!changes) {
        demands.add(new FeatureDemand(choice.everyNode()::admits, choice.countedNodes(), Set.of()));
        continue;
      }
      for (Set<String> alternative : choice.everyNode().alternatives()) {
        Set<String> changeable = Sets.intersection(alternative, rules.features()).immutableCopy();
        demands.add(
            new FeatureDemand(
                features -> features.containsAll(alternative), choice.countedNodes(), changeable));
      }
    }
    return demands;
  }

  /** Why the rules forbid this constraint on any nodes at all. */
  static Optional<String> whyForbidden(Constraint constraint, FeatureRules rules) {
    if (!namesChangeable(constraint, rules)) {
      return Optional.empty();
    }
    for (Constraint.Choice choice : constraint.choices()) {
      for (Constraint.NodeFilter counted : choice.countedNodes()) {
        if (counted.alternatives().stream()
            .anyMatch(names -> !Collections.disjoint(names, rules.features()))) {
          String why = "a changeable feature, which all of a job's nodes take on or none";
          return Optional.of("its constraint " + constraint + " counts nodes with " + why);
        }
      }
      for (Set<String> alternative : choice.everyNode().alternatives()) {
        List<String> conflict = rules.conflict(alternative);
        if (!conflict.isEmpty()) {
          return Optional.of(
              "the features " + String.join(" and ", conflict) + " are mutually exclusive");
        }
      }
    }
    return Optional.empty();
  }

  static boolean namesChangeable(Constraint constraint, FeatureRules rules) {
    return !rules.features().isEmpty()
        && !Collections.disjoint(constraint.features(), rules.features());
  }
}
