package dev.muster.local;

import static java.util.Objects.requireNonNull;

import dev.muster.api.HostList;
import dev.muster.api.NodeSpec;
import dev.muster.local.hook.Script;
import dev.muster.process.launch.Command;
import dev.muster.process.launch.Launcher;
import dev.muster.spi.features.FeatureChange;
import dev.muster.spi.features.FeatureQuery;
import dev.muster.spi.features.FeatureRules;
import dev.muster.spi.features.NodeFeatures;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/**
 * Node features that are read and set by helper programs, as written for Slurm's {@code
 * node_features/helpers}.
 *
 * <p>With no argument, a helper prints the features that are active, one on each line, in at most 1
 * MiB. With one, it arranges for that feature. Helpers run as the scripts of a {@link ScriptHook}
 * do, and learn their node from {@code SLURMD_NODENAME}.
 */
public final class ScriptFeatures implements NodeFeatures {
  /** No nodes stands for all. */
  private record Helper(Path program, Set<String> nodes) {}

  private final Launcher launcher;
  private final FeatureRules rules;
  private final Map<String, List<Helper>> helpers = new HashMap<>();
  private final Map<String, String> environment;
  private final Optional<Duration> timeout;

  private ScriptFeatures(Builder from, Launcher launcher) {
    this.launcher = launcher;
    rules = from.rules;
    from.helpers.forEach((feature, list) -> helpers.put(feature, List.copyOf(list)));
    environment = Map.copyOf(from.environment);
    timeout = from.timeout;
  }

  /** Starts with no helpers. Each of the rules' features needs one. */
  public static Builder builder(FeatureRules rules) {
    return new Builder(requireNonNull(rules));
  }

  @Override
  public FeatureRules rules() {
    return rules;
  }

  @Override
  public Duration timeout() {
    return timeout.orElseGet(NodeFeatures.super::timeout);
  }

  /** Asks each of the node's helpers once, in turn, and merges the answers. */
  @Override
  public CompletionStage<Set<String>> active(FeatureQuery query) {
    Set<Path> programs = new LinkedHashSet<>();
    for (String feature : rules.available(query.node().name())) {
      programs.add(program(feature, query.node()));
    }
    Set<String> active = new HashSet<>();
    CompletionStage<Void> asked = CompletableFuture.completedStage(null);
    for (Path program : programs) {
      Script script = script(program, List.of(), query.node());
      asked =
          asked
              .thenCompose(ready -> script.ask(launcher, query))
              .thenAccept(answer -> answer.lines().map(String::strip).forEach(active::add));
    }
    return asked
        .thenApply(all -> rules.features().stream().filter(active::contains).toList())
        .thenApply(Set::copyOf);
  }

  @Override
  public CompletionStage<?> apply(FeatureChange change) {
    Path program = program(change.feature(), change.node());
    return script(program, List.of(change.feature()), change.node()).run(launcher, change);
  }

  private Path program(String feature, NodeSpec node) {
    List<Helper> candidates = helpers.getOrDefault(feature, List.of());
    return candidates.stream()
        .filter(helper -> helper.nodes().contains(node.name()))
        .findFirst()
        .or(() -> candidates.stream().filter(helper -> helper.nodes().isEmpty()).findFirst())
        .orElseThrow(() -> new IllegalStateException(node.name() + " has no helper for " + feature))
        .program();
  }

  private Script script(Path program, List<String> arguments, NodeSpec node) {
    Map<String, String> variables = new HashMap<>(environment);
    variables.put("SLURMD_NODENAME", node.name());
    return new Script(program, arguments, variables);
  }

  /** Collects the helpers. A bad one throws {@link IllegalArgumentException}. */
  public static final class Builder {
    private final FeatureRules rules;
    private final Map<String, List<Helper>> helpers = new HashMap<>();
    private final Map<String, String> environment =
        new HashMap<>(Map.of("PATH", Command.DEFAULT_PATH));
    private Optional<Duration> timeout = Optional.empty();

    private Builder(FeatureRules rules) {
      this.rules = rules;
    }

    /** The program that serves a feature on the nodes that have none of their own for it. */
    public Builder helper(String feature, String program) {
      return add(feature, new Helper(Path.of(program), Set.of()));
    }

    /** The program that serves a feature on the nodes of a host list. */
    public Builder helper(String feature, String program, String hostList) {
      Set<String> nodes = Set.copyOf(HostList.parse(hostList));
      if (nodes.isEmpty()) {
        throw new IllegalArgumentException("the helper for " + feature + " is for no node");
      }
      return add(feature, new Helper(Path.of(program), nodes));
    }

    /**
     * Adds variables for every helper. The only other is a {@code PATH}, which these may replace.
     */
    public Builder environment(Map<String, String> variables) {
      environment.putAll(variables);
      return this;
    }

    /**
     * How long a helper may take to set a feature, and all of a node's to answer; 5 min unless set.
     */
    public Builder timeout(Duration limit) {
      timeout = Optional.of(limit);
      return this;
    }

    /** The plugin, whose helpers run in this tracker's containers. */
    public ScriptFeatures build(LocalTracker tracker) {
      for (String feature : rules.features()) {
        if (!helpers.containsKey(feature)) {
          throw new IllegalArgumentException("feature " + feature + " has no helper");
        }
      }
      return new ScriptFeatures(this, tracker.launcher());
    }

    private Builder add(String feature, Helper helper) {
      if (!rules.features().contains(feature)) {
        throw new IllegalArgumentException("feature " + feature + " is not offered by the rules");
      }
      List<Helper> others = helpers.computeIfAbsent(feature, unused -> new ArrayList<>());
      for (Helper other : others) {
        boolean overlap =
            helper.nodes().isEmpty()
                ? other.nodes().isEmpty()
                : helper.nodes().stream().anyMatch(other.nodes()::contains);
        if (overlap && !other.program().equals(helper.program())) {
          throw new IllegalArgumentException(
              "feature %s has two helpers on one node: %s and %s"
                  .formatted(feature, other.program(), helper.program()));
        }
      }
      others.add(helper);
      return this;
    }
  }
}
