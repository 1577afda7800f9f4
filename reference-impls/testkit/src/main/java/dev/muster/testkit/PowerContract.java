package dev.muster.testkit;

import dev.muster.api.NodeSpec;
import dev.muster.api.spi.Power;
import dev.muster.api.spi.PowerRequest;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/**
 * What Muster relies on in a {@link Power} plugin.
 *
 * <p><b>What it calls.</b> It really calls {@code resume} and {@code suspend}, several times and
 * always with epoch 1, for the {@link #nodes()} and no others. A plugin that creates machines will
 * create those. Each check ends by suspending them, also if it has failed.
 */
public abstract class PowerContract extends Contract {
  /** For subclasses. */
  protected PowerContract() {}

  /** A new plugin that can switch the {@link #nodes()}, on a stand-in or on spare machines. */
  protected abstract Power newPower() throws Exception;

  /**
   * At least two nodes that belong to no cluster: by default {@code muster-contract-1} and {@code
   * muster-contract-2}.
   */
  protected List<NodeSpec> nodes() {
    return SampleJob.NODES;
  }

  /** Whether a node really is on. If that is not known, the default, only answers are checked. */
  protected Optional<Boolean> isOn(NodeSpec node) throws Exception {
    return Optional.empty();
  }

  @Test
  void switchesEveryNodeOfARequest() {
    Power power = power();
    String advice = "Switch all the nodes of a request, and then complete the stage.";
    turn(power, true, nodes(), advice);
    turn(power, false, nodes(), advice);
    turn(power, true, nodes(), advice);
  }

  @Test
  void leavesOtherNodesAlone() {
    Power power = power();
    String advice = "Switch the nodes of a request and no others, which may be running jobs.";
    turn(power, true, nodes(), advice);
    turn(power, false, nodes().subList(0, 1), advice);
    NodeSpec other = nodes().get(1);
    rule(advice).never(() -> !seems(other, true), other.name() + " went off with another node");
  }

  @Test
  void aCallMayBeRepeated() {
    Power power = power();
    String advice = "A call may come for a node that is already on, or off, and must then succeed.";
    for (boolean on : List.of(true, true, false, false)) {
      turn(power, on, nodes(), advice);
    }
  }

  @Test
  void carriesOnAfterTheControllersRestart() {
    Power first = power();
    String advice = "A new controller has a new plugin: find a node's machine by its name.";
    turn(first, true, nodes(), advice);
    turn(power(), false, nodes(), advice);
  }

  @Test
  void callsForDifferentNodesOverlap() {
    Power power = power();
    Rule rule = rule("Calls for different nodes overlap, so the plugin must be thread-safe.");
    for (boolean on : List.of(true, false)) {
      rule.atOnce(nodes().size(), i -> turn(power, on, List.of(nodes().get(i)), rule.text()));
    }
  }

  private Power power() {
    rule("Name at least two.").require(nodes().size() >= 2, "nodes() is " + nodes());
    Power power = make("newPower()", this::newPower);
    // One by one, so that a node that is off already cannot keep another from being switched off.
    for (NodeSpec node : nodes()) {
      closeAfterCheck(
          () ->
              rule("The contract could not clean up, and " + node.name() + " may still be on.")
                  .attemptStage("suspend()", () -> power.suspend(new Request(List.of(node)))));
    }
    return power;
  }

  private void turn(Power power, boolean on, List<NodeSpec> nodes, String advice) {
    Request request = new Request(nodes);
    String call = (on ? "resume(" : "suspend(") + request.nodeNames() + ")";
    Rule rule = rule(advice);
    request.<Object>supervise(
        rule, call, () -> on ? power.resume(request) : power.suspend(request));
    for (NodeSpec node : nodes) {
      rule.eventually(
          () -> seems(node, on),
          "After " + call + ", " + node.name() + " was not " + (on ? "on" : "off"));
    }
  }

  private boolean seems(NodeSpec node, boolean on) {
    return rule("It must answer.").call("isOn()", () -> isOn(node)).orElse(on) == on;
  }

  private final class Request extends Supervisor implements PowerRequest {
    private final List<NodeSpec> nodes;

    Request(List<NodeSpec> nodes) {
      super(PowerContract.this);
      this.nodes = List.copyOf(nodes);
    }

    @Override
    public List<NodeSpec> nodes() {
      return nodes;
    }

    /** The lowest, so that a plugin that remembers it cannot come to refuse a real controller. */
    @Override
    public long epoch() {
      return 1;
    }
  }
}
