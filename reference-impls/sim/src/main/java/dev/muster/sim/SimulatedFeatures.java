package dev.muster.sim;

import static java.util.Objects.requireNonNull;

import dev.muster.api.HostList;
import dev.muster.spi.features.FeatureChange;
import dev.muster.spi.features.FeatureQuery;
import dev.muster.spi.features.FeatureRules;
import dev.muster.spi.features.NodeFeatures;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;

/**
 * The feature helpers of simulated nodes. Immutable.
 *
 * <p>A feature that is applied becomes active at once if it is rebootless, and otherwise at the
 * next boot. It displaces those that it excludes, and lasts across boots.
 */
public final class SimulatedFeatures {
  private final FeatureRules rules;
  private final Duration timeout;
  private final Function<FeatureChange, SimulatedHook> changes;
  private final Function<FeatureQuery, SimulatedHook> queries;
  private final Map<String, Set<String>> atFirst;

  private SimulatedFeatures(
      FeatureRules rules,
      Duration timeout,
      Function<FeatureChange, SimulatedHook> changes,
      Function<FeatureQuery, SimulatedHook> queries,
      Map<String, Set<String>> atFirst) {
    this.rules = requireNonNull(rules);
    this.timeout = Checks.notNegative(timeout);
    this.changes = requireNonNull(changes);
    this.queries = requireNonNull(queries);
    this.atFirst = atFirst;
  }

  /** No feature is active at first. Helpers succeed at once, and are allowed five minutes. */
  public static SimulatedFeatures of(FeatureRules rules) {
    SimulatedHook atOnce = SimulatedHook.taking(Duration.ZERO);
    return new SimulatedFeatures(
        rules, Duration.ofMinutes(5), change -> atOnce, query -> atOnce, Map.of());
  }

  /** The same, where the nodes of a host list have these features at first. */
  public SimulatedFeatures active(String hostList, String... features) {
    Map<String, Set<String>> more = new HashMap<>(atFirst);
    HostList.parse(hostList).forEach(node -> more.put(node, Set.copyOf(Arrays.asList(features))));
    return new SimulatedFeatures(rules, timeout, changes, queries, more);
  }

  /** The same, with this {@link NodeFeatures#timeout()}. */
  public SimulatedFeatures timeout(Duration limit) {
    return new SimulatedFeatures(rules, limit, changes, queries, atFirst);
  }

  /** The same, where each call to apply a feature does what {@code plan} says. */
  public SimulatedFeatures applying(Function<FeatureChange, SimulatedHook> plan) {
    return new SimulatedFeatures(rules, timeout, plan, queries, atFirst);
  }

  /** The same, where each call to read the active features does what {@code plan} says. */
  public SimulatedFeatures reading(Function<FeatureQuery, SimulatedHook> plan) {
    return new SimulatedFeatures(rules, timeout, changes, plan, atFirst);
  }

  FeatureState stateOf(String node) {
    return new FeatureState(rules, atFirst.getOrDefault(node, Set.of()));
  }

  NodeFeatures plugin(Function<String, SimulatedNode> nodes) {
    return new Plugin(nodes);
  }

  private final class Plugin implements NodeFeatures {
    private final Function<String, SimulatedNode> nodes;

    Plugin(Function<String, SimulatedNode> nodes) {
      this.nodes = nodes;
    }

    @Override
    public FeatureRules rules() {
      return rules;
    }

    @Override
    public Duration timeout() {
      return timeout;
    }

    @Override
    public CompletionStage<Set<String>> active(FeatureQuery query) {
      SimulatedNode node = nodes.apply(query.node().name());
      Set<String> found = new HashSet<>();
      return call(
              node,
              Observation.Call.READ_FEATURES,
              "",
              queries.apply(query),
              () -> found.addAll(node.activeFeatures()))
          .start(query)
          .thenApply(done -> found);
    }

    @Override
    public CompletionStage<?> apply(FeatureChange change) {
      SimulatedNode node = nodes.apply(change.node().name());
      String feature = change.feature();
      return call(
              node,
              Observation.Call.APPLY_FEATURE,
              feature,
              changes.apply(change),
              () -> node.features.apply(feature))
          .start(change);
    }

    private HookProcess call(
        SimulatedNode node,
        Observation.Call call,
        String feature,
        SimulatedHook plan,
        Runnable effect) {
      Workspace workspace = node.workspace();
      return new HookProcess(
          workspace,
          plan,
          stage -> workspace.recorder.call(stage.ofCall, node.name, call, feature),
          effect);
    }
  }
}
