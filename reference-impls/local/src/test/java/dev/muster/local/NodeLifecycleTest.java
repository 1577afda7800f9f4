package dev.muster.local;

import static dev.muster.local.Machine.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.Job;
import dev.muster.api.JobState;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.api.spi.HookPoint;
import dev.muster.spi.features.FeatureRules;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What only a host's own code can ask of power saving, health checks and feature helpers. */
class NodeLifecycleTest extends SiteTestBase {
  private ScriptPower power() throws IOException {
    return ScriptPower.of(
        tracker,
        script("suspend", "log suspend $# \"$1\""),
        script("resume", "log resume $# \"$1\""),
        request -> Map.of());
  }

  private ScriptFeatures.Builder answering(String body) throws IOException {
    return ScriptFeatures.builder(FeatureRules.builder().offer("a").build())
        .helper("a", script("helper", body));
  }

  @Test
  void aNodeThatIsAddedPoweredDownHasNoAgentUntilItIsNeeded() throws Exception {
    start(nodes("node1", 1).power(power()));
    await(scheduler.addNode(NodeSpec.named("cloud1").startsPoweredDown(true).build()));
    assertThat(outcome(submit(shell("true")))).isEqualTo(JobState.COMPLETED);
    assertThat(node("cloud1").bootId()).isEmpty();

    assertThat(outcome(submit(shell("true").nodes(2)))).isEqualTo(JobState.COMPLETED);
    assertThat(log()).containsExactly("resume 1 cloud1");
  }

  @Test
  void aSlowHealthCheckKeepsWorkOffItsNodeButDoesNotFailTheStart() throws Exception {
    Machine.Gate slow = gate();
    start(
        nodes("node1", 1)
            .waitForChecks(Duration.ofMillis(50))
            .hook(
                HookPoint.HEALTH_CHECK,
                hook(script("check", slow.waitCommand() + "; log checked"))));
    assertThat(node("node1").phase()).isEqualTo(NodePhase.STARTING);
    Job job = submit(shell("echo task >> log"));
    slow.admit(1);

    assertThat(outcome(job)).isEqualTo(JobState.COMPLETED);
    assertThat(log()).containsExactly("checked", "task");
  }

  @Test
  void helpersThatDoNotMatchTheRulesAreRefused() throws IOException {
    ScriptFeatures.Builder helpers = answering("");
    assertThatThrownBy(() -> helpers.helper("b", "x")).hasMessageContaining("b is not offered");
    assertThatThrownBy(() -> helpers.helper("a", "x")).hasMessageContaining("two helpers");
    assertThatThrownBy(() -> helpers.helper("a", "x", "n[1-2]").helper("a", "y", "n2"))
        .hasMessageContaining("two helpers");
    assertThatThrownBy(
            () -> ScriptFeatures.builder(FeatureRules.builder().offer("a").build()).build(tracker))
        .hasMessage("feature a has no helper");
  }
}
