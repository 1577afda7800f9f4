package dev.muster.core.agent.work;

import static java.util.Objects.requireNonNull;

import dev.muster.api.NodeHold.Cause;
import dev.muster.api.NodeSpec;
import dev.muster.api.Wait;
import dev.muster.api.spi.Supervised;
import dev.muster.core.shared.protocol.StepNumber;
import dev.muster.core.shared.supervise.SupervisedCall;
import dev.muster.core.shared.supervise.SupervisedRequest;
import dev.muster.spi.features.FeatureChange;
import dev.muster.spi.features.FeatureQuery;
import dev.muster.spi.features.NodeFeatures;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/** The node's {@link NodeFeatures} plugin, with what it said of itself when the agent was built. */
public record FeatureHelper(NodeFeatures plugin, Set<String> offered, Duration timeout) {
  static final String AUTHOR = "features";

  private record Request(NodeSpec node, String feature, Supervised supervision)
      implements SupervisedRequest, FeatureQuery, FeatureChange {}

  /** A query that fails drains the node, and finds no feature active. */
  void read(AgentContext agent, Consumer<List<String>> then) {
    NodeSpec node = agent.node();
    SupervisedCall.Work<List<String>> query =
        supervision -> plugin.active(new Request(node, "", supervision)).thenApply(this::offeredOf);
    nodeCall("query for active features", timeout)
        .run(
            agent,
            false,
            query,
            (active, failure) -> then.accept(active == null ? List.of() : active));
  }

  /** {@code then} gets the failure, or an empty string. */
  void apply(AgentContext agent, String feature, Consumer<String> then) {
    NodeSpec node = agent.node();
    nodeCall("change to " + feature, timeout)
        .run(agent, supervision -> plugin.apply(new Request(node, feature, supervision)), then);
  }

  static void interrupted(AgentContext agent, String feature) {
    nodeCall("change to " + feature, Duration.ZERO).interrupted(agent);
  }

  private List<String> offeredOf(Collection<String> active) {
    requireNonNull(active, "it answered with null");
    return offered.stream().filter(active::contains).toList();
  }

  private static NodeCall nodeCall(String title, Duration timeout) {
    return new NodeCall(
        title,
        AUTHOR,
        null,
        Wait.Kind.FEATURES,
        timeout,
        Cause.FEATURES_FAILED,
        0,
        StepNumber.NONE);
  }
}
