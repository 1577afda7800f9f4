package dev.muster.local;

import static dev.muster.local.Machine.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.Job;
import dev.muster.api.JobState;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.api.RebootSpec;
import dev.muster.api.spi.HookPoint;
import dev.muster.spi.features.FeatureRules;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Reboots, power, health checks and feature helpers on nodes that share one machine. */
class NodeLifecycleTest extends SiteTestBase {
  private ScriptPower power(String whenSuspended) throws IOException {
    return ScriptPower.of(
        tracker,
        script("suspend", "log suspend $# \"$1\"; " + whenSuspended),
        script("resume", "log resume $# \"$1\""),
        request -> Map.of());
  }

  private ScriptFeatures.Builder answering(String body) throws IOException {
    return ScriptFeatures.builder(FeatureRules.builder().offer("a").build())
        .helper("a", script("helper", body));
  }

  @Test
  void withNoHookARebootIsOnlyANewBootId() throws Exception {
    start(nodes("node[1-2]", 1));
    NodeInfo other = node("node2");
    for (int i = 0; i < 3; i++) {
      NodeInfo before = node("node1");
      await(scheduler.reboot("node1", RebootSpec.whenIdle()));
      awaitReboot(before);
    }
    assertThat(outcome(submit(shell("true").nodes(2)))).isEqualTo(JobState.COMPLETED);
    assertThat(node("node2").bootId()).isEqualTo(other.bootId());
  }

  @Test
  void theRebootProgramGetsItsOwnArgumentsAndThenTheFeatures() throws Exception {
    String helper = script("helper", "[ $# = 0 ] || echo $1 >> set; cat set 2>/dev/null; true");
    FeatureRules rules = FeatureRules.builder().offer("a").offer("b").build();
    ScriptHook reboot = hook(script("reboot", "IFS='|'; log \"$*\""));
    start(
        nodes("node1", 1)
            .nodeFeatures(
                ScriptFeatures.builder(rules)
                    .helper("a", helper)
                    .helper("b", helper)
                    .build(tracker))
            .hook(HookPoint.REBOOT, reboot.withArguments(List.of("-r", "right now"))));
    assertThat(outcome(submit(shell("true").constraint("a&b")))).isEqualTo(JobState.COMPLETED);
    NodeInfo before = node("node1");
    await(scheduler.reboot("node1", RebootSpec.whenIdle()));
    awaitReboot(before);

    assertThat(log()).containsExactly("-r|right now|a,b", "-r|right now");
  }

  @Test
  void aRebootProgramThatFailsLeavesTheOldBootDrained() throws Exception {
    start(nodes("node1", 1).hook(HookPoint.REBOOT, hook(script("reboot", "echo no BMC; exit 2"))));
    NodeInfo before = node("node1");
    await(scheduler.reboot("node1", RebootSpec.whenIdle()));

    NodeInfo after = awaitNode("node1", n -> n.phase() == NodePhase.UP && !n.holds().isEmpty());
    assertThat(after.reason().orElseThrow()).endsWith("exit code 2: no BMC");
    assertThat(after.bootId()).isEqualTo(before.bootId());
  }

  @Test
  void suspendedNodesComeBackForAJobWithANewBootId() throws Exception {
    start(
        nodes("node[1-2]", 1)
            .config(withoutTimers().suspendTimeout(Duration.ofSeconds(1)).build())
            .power(power("")));
    NodeInfo before = node("node2");
    await(scheduler.powerDown("node2"));
    awaitNode("node2", node -> node.phase() == NodePhase.POWERED_DOWN);

    assertThat(outcome(submit(shell("true").nodes(2)))).isEqualTo(JobState.COMPLETED);
    assertThat(node("node2").bootId()).isNotEqualTo(before.bootId());
    assertThat(log()).containsExactly("suspend 1 node2", "resume 1 node2");
  }

  @Test
  void aSuspendProgramThatFailsLeavesTheNodeOnAndDrained() throws Exception {
    start(nodes("node1", 1).power(power("echo busy; exit 1")));
    await(scheduler.powerDown("node1"));

    NodeInfo after = awaitNode("node1", n -> n.phase() == NodePhase.UP && !n.holds().isEmpty());
    assertThat(after.reason().orElseThrow()).endsWith("exit code 1: busy");
  }

  @Test
  void aNodeThatIsAddedPoweredDownHasNoAgentUntilItIsNeeded() throws Exception {
    start(nodes("node1", 1).power(power("")));
    await(scheduler.addNode(NodeSpec.named("cloud1").startsPoweredDown(true).build()));
    assertThat(outcome(submit(shell("true")))).isEqualTo(JobState.COMPLETED);
    assertThat(node("cloud1").bootId()).isEmpty();

    assertThat(outcome(submit(shell("true").nodes(2)))).isEqualTo(JobState.COMPLETED);
    assertThat(log()).containsExactly("resume 1 cloud1");
  }

  @Test
  void aFailedHealthCheckDrainsFromTheStartAndALaterPassLiftsThat() throws Exception {
    String check = script("check", "[ -e mounted ] || { echo no /scratch; exit 1; }");
    start(
        nodes("node1", 1)
            .config(withoutTimers().healthCheckInterval(Duration.ofMillis(20)).build())
            .hook(HookPoint.HEALTH_CHECK, hook(check)));
    assertThat(node("node1").reason().orElseThrow())
        .endsWith(check + " ended with exit code 1: no /scratch");
    Job job = submit(shell("test -e mounted"));
    awaitWhy(job, "not in service");

    Files.createFile(dir.resolve("mounted"));
    assertThat(outcome(job)).isEqualTo(JobState.COMPLETED);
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
  void eachNodeAsksItsOwnHelpersOnceAndOnlyTheirOutputCounts() throws Exception {
    String common = script("common", "log common $N; printf ' a \\r\\n\\nother\\n'; echo b >&2");
    String special = script("special", "log special $N; printf c");
    FeatureRules rules = FeatureRules.builder().offer("a").offer("b").offer("c").build();
    ScriptFeatures.Builder helpers = ScriptFeatures.builder(rules).helper("c", special, "node2");
    rules.features().forEach(feature -> helpers.helper(feature, common));
    start(nodes("node[1-2]", 1).nodeFeatures(helpers.build(tracker)));

    assertThat(node("node1").activeFeatures()).containsExactly("a");
    assertThat(node("node2").activeFeatures()).containsExactlyInAnyOrder("a", "c");
    assertThat(log()).containsExactlyInAnyOrder("common node1", "common node2", "special node2");
  }

  @Test
  void aQueryThatFailsOrFloodsDrainsItsNode() throws Exception {
    String body = "echo a; [ $N = node1 ] && exit 3; head -c 2000000 /dev/zero";
    start(nodes("node[1-2]", 1).nodeFeatures(answering(body).build(tracker)));

    assertThat(node("node1").reason().orElseThrow()).endsWith("/helper ended with exit code 3: a");
    assertThat(node("node2").reason().orElseThrow()).endsWith("more than the limit of 1 MiB");
    assertThat(allNodes()).allMatch(node -> node.activeFeatures().isEmpty());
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
