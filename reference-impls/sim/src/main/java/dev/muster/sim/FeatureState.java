package dev.muster.sim;

import dev.muster.spi.features.FeatureRules;
import java.util.Collections;
import java.util.Set;
import java.util.TreeSet;

/** The changeable features that one machine really has, now and from its next boot. */
final class FeatureState {
  private final FeatureRules rules;
  private final Set<String> active;
  private final Set<String> atNextBoot;

  FeatureState(FeatureRules rules, Set<String> atFirst) {
    this.rules = rules;
    active = new TreeSet<>(atFirst);
    atNextBoot = new TreeSet<>(atFirst);
  }

  Set<String> active() {
    return Collections.unmodifiableSet(new TreeSet<>(active));
  }

  void apply(String feature) {
    put(feature, atNextBoot);
    if (!rules.needsReboot(feature)) {
      put(feature, active);
    }
  }

  void boot() {
    active.clear();
    active.addAll(atNextBoot);
  }

  private void put(String feature, Set<String> features) {
    features.remove(feature);
    features.removeIf(other -> !rules.conflict(Set.of(other, feature)).isEmpty());
    features.add(feature);
  }
}
