package dev.muster.core.controller.node;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Sets;
import dev.muster.api.NodeSpec;
import dev.muster.core.shared.protocol.Change;
import dev.muster.spi.features.FeatureRules;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A node's features. What is planned for it is kept apart from what is active, and only the node's
 * own report changes the latter. It is changed by the effects of transitions, which store it.
 */
final class FeatureSet {
  private final FeatureRules rules;
  private final Set<String> fixed;
  private final Set<String> available;
  private final Set<String> withoutReboot;
  private Set<String> active;

  /** What the jobs that wait for the node need of it; null if it is not coming up for any. */
  private @Nullable Set<String> planned;

  /** Whether the plan has had its one change. */
  private boolean changeTried;

  record Stored(Set<String> changeable, boolean changeTried, @Nullable Set<String> planned) {}

  FeatureSet(NodeSpec spec, FeatureRules rules) {
    Set<String> offered = rules.features().isEmpty() ? Set.of() : rules.available(spec.name());
    this.rules = rules;
    this.fixed = spec.features();
    this.active = fixed;
    this.available = with(fixed, offered.stream());
    this.withoutReboot =
        with(fixed, offered.stream().filter(feature -> !rules.needsReboot(feature)));
  }

  /** The same changeable features and plan, beside other fixed ones. */
  FeatureSet withSpec(NodeSpec spec) {
    FeatureSet next = new FeatureSet(spec, rules);
    next.restore(stored());
    return next;
  }

  Set<String> available() {
    return available;
  }

  Set<String> active() {
    return active;
  }

  Set<String> attainable(boolean canReboot) {
    return canReboot || available.equals(withoutReboot)
        ? available
        : Sets.union(withoutReboot, active);
  }

  void reported(Collection<String> changeable) {
    active = with(fixed, changeable.stream().filter(available::contains));
  }

  boolean hasPlan() {
    return planned != null;
  }

  /** A job that needs no feature waits for a boot, but not for somebody else's change. */
  boolean isPlannedFor(Set<String> wanted) {
    return planned != null && planned.containsAll(wanted) && planned.isEmpty() == wanted.isEmpty();
  }

  void plan(Set<String> wanted) {
    if (!isPlannedFor(wanted)) {
      planned = wanted;
      changeTried = false;
    }
  }

  void dropPlan() {
    planned = null;
    changeTried = false;
  }

  boolean needsChange(Set<String> wanted) {
    return !changeTried && !active.containsAll(wanted);
  }

  /** A job that comes along later may have to ask for the change again. */
  void changeWithdrawn() {
    changeTried = false;
  }

  /** A reboot may undo what is active now, so then every wanted feature is applied. */
  Change tryChange(long id, Set<String> wanted) {
    changeTried = true;
    List<String> missing = wanted.stream().filter(feature -> !active.contains(feature)).toList();
    return missing.stream().anyMatch(rules::needsReboot)
        ? new Change(
            id,
            Change.Kind.FEATURES_AND_REBOOT,
            wanted.stream().filter(feature -> !fixed.contains(feature)).toList())
        : new Change(id, Change.Kind.FEATURES, missing);
  }

  Stored stored() {
    return new Stored(Sets.difference(active, fixed), changeTried, planned);
  }

  void restore(Stored stored) {
    reported(stored.changeable);
    changeTried = stored.changeTried;
    planned = stored.planned;
  }

  private static Set<String> with(Set<String> base, Stream<String> more) {
    List<String> added = more.toList();
    return added.isEmpty()
        ? base
        : ImmutableSet.<String>builder().addAll(base).addAll(added).build();
  }
}
