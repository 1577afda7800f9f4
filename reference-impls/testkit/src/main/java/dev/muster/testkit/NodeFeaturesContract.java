package dev.muster.testkit;

import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.muster.api.NodeSpec;
import dev.muster.spi.features.FeatureChange;
import dev.muster.spi.features.FeatureQuery;
import dev.muster.spi.features.FeatureRules;
import dev.muster.spi.features.NodeFeatures;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

/**
 * What Muster relies on in a {@link NodeFeatures} plugin.
 *
 * <p><b>What it calls.</b> By default only {@code rules}, {@code timeout} and {@code active}, which
 * change nothing. It calls {@code apply} only for the {@link #featuresToApply()}, several times
 * each, and does not undo that. It never reboots.
 */
public abstract class NodeFeaturesContract extends Contract {
  /** For subclasses. */
  protected NodeFeaturesContract() {}

  /** A new plugin. */
  protected abstract NodeFeatures newFeatures() throws Exception;

  /** The node that the plugin is asked about: by default {@code muster-contract-1}. */
  protected NodeSpec node() {
    return SampleJob.node(1);
  }

  /** The features that the contract may really apply. With none, the default, it applies none. */
  protected Set<String> featuresToApply() {
    return Set.of();
  }

  @Test
  void offersFeaturesByTheSameRulesEverywhere() {
    NodeFeatures plugin = make("newFeatures()", this::newFeatures);
    Set<String> first = offered(plugin);
    closeNow(plugin);
    Set<String> second = offered(make("newFeatures()", this::newFeatures));
    rule("The controller and each agent have a plugin of their own, and their rules must agree.")
        .require(first.equals(second), "One plugin offers " + first + " and the next " + second);
  }

  @Test
  void hasAUsableTimeout() {
    Rule rule = rule("An agent refuses a timeout that is not above zero and below a year.");
    Duration timeout = rule.call("timeout()", make("newFeatures()", this::newFeatures)::timeout);
    rule.require(
        timeout.compareTo(Duration.ZERO) > 0 && timeout.toDays() < 365, "timeout() is " + timeout);
  }

  @Test
  void saysWhatIsActiveBeforeAnythingWasApplied() {
    NodeFeatures plugin = make("newFeatures()", this::newFeatures);
    Set<String> first = active(plugin);
    Set<String> second = active(plugin);
    rule("Reading the features must not change them.")
        .require(first.equals(second), "active() gave " + first + " and then " + second);
  }

  @Test
  void aFeatureThatNeedsNoRebootIsActiveOnceApplied() {
    NodeFeatures plugin = make("newFeatures()", this::newFeatures);
    List<String> features = new ArrayList<>(toApply(plugin));
    features.removeIf(rules(plugin)::needsReboot);
    assumeFalse(features.isEmpty(), "each of the featuresToApply() needs a reboot");
    for (String feature : features) {
      apply(plugin, feature, "A change that fails drains the node.");
      Set<String> active = active(plugin);
      rule("Complete the stage only when the change has taken effect, or do not declare the"
              + " feature rebootless.")
          .require(active.contains(feature), "After apply(" + feature + "), active() is " + active);
    }
  }

  @Test
  void aFeatureCanBeAppliedAgain() {
    NodeFeatures plugin = make("newFeatures()", this::newFeatures);
    for (String feature : toApply(plugin)) {
      apply(plugin, feature, "A change that fails drains the node.");
      Set<String> once = active(plugin);
      String again = "After a restart an agent may apply a feature again, which must do no harm.";
      apply(plugin, feature, again);
      Set<String> twice = active(plugin);
      rule(again)
          .require(
              once.equals(twice),
              "A second apply(%s) turned %s into %s".formatted(feature, once, twice));
    }
  }

  private FeatureRules rules(NodeFeatures plugin) {
    return rule("No controller or agent can be built without the rules.")
        .call("rules()", plugin::rules);
  }

  private Set<String> offered(NodeFeatures plugin) {
    Set<String> offered = rules(plugin).available(node().name());
    rule("Offer it one, or override node() to name a node that has some.")
        .require(!offered.isEmpty(), "rules() offers no feature to " + node().name());
    return offered;
  }

  private Set<String> toApply(NodeFeatures plugin) {
    Set<String> features = new TreeSet<>(featuresToApply());
    assumeFalse(features.isEmpty(), "override featuresToApply() to let the contract call apply()");
    Set<String> offered = offered(plugin);
    rule("Name only features that the rules offer to node().")
        .require(
            offered.containsAll(features), "featuresToApply() is " + features + ", of " + offered);
    return features;
  }

  private Set<String> active(NodeFeatures plugin) {
    Rule rule =
        rule("A query that fails drains the node: with nothing active, answer with an empty set.");
    Request query = new Request("");
    Set<String> answer =
        rule.valueOf(
            "active()", query.<Set<String>>supervise(rule, "active()", () -> plugin.active(query)));
    Set<String> active = new TreeSet<>();
    for (String feature : offered(plugin)) {
      if (answer.contains(feature)) {
        active.add(feature);
      } else {
        answer.stream()
            .filter(name -> name != null && name.strip().equalsIgnoreCase(feature))
            .filter(name -> !rules(plugin).features().contains(name))
            .forEach(
                name ->
                    rule("Muster ignores a name unless it is spelled exactly as in the rules.")
                        .require(false, "active() says \"" + name + "\" for " + feature));
      }
    }
    List<String> conflict = rules(plugin).conflict(active);
    rule("Applying one of them must make the others inactive.")
        .require(conflict.isEmpty(), "active() has " + conflict + ", which exclude each other");
    return active;
  }

  private void apply(NodeFeatures plugin, String feature, String why) {
    Request change = new Request(feature);
    change.<Object>supervise(rule(why), "apply(" + feature + ")", () -> plugin.apply(change));
  }

  private final class Request extends Supervisor implements FeatureQuery, FeatureChange {
    private final String feature;

    Request(String feature) {
      super(NodeFeaturesContract.this);
      this.feature = feature;
    }

    @Override
    public NodeSpec node() {
      return NodeFeaturesContract.this.node();
    }

    @Override
    public String feature() {
      return feature;
    }
  }
}
