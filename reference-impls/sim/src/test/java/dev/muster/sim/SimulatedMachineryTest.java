package dev.muster.sim;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeFlag;
import dev.muster.api.spi.HookPoint;
import dev.muster.spi.features.FeatureRules;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The simulated feature helpers, reboot hook and power programs do to machines what they say. */
class SimulatedMachineryTest {
  private static final FeatureRules RULES =
      FeatureRules.builder()
          .offer("old")
          .offer("new")
          .mutuallyExclusive("old", "new")
          .offer("quick")
          .rebootless("quick")
          .build();

  @Test
  void aFeatureBecomesActiveAtTheNextBootAndDisplacesItsRival() {
    try (SimulatedCluster cluster = withFeatures()) {
      Job job =
          cluster.await(
              cluster.scheduler().submit(JobSpec.command("true").constraint("new").build()));
      cluster.advance(ofSeconds(30));
      assertThat(cluster.node("node1").isOn()).isFalse();
      assertThat(cluster.node("node1").activeFeatures()).containsExactly("old");

      assertThat(cluster.await(job.completion()).state()).isEqualTo(JobState.COMPLETED);
      assertThat(cluster.node("node1").activeFeatures()).containsExactly("new");
      assertThat(cluster.clock().monotonic()).isEqualTo(ofSeconds(70));
    }
  }

  @Test
  void aRebootlessFeatureIsActiveWhenItsHelperEnds() {
    try (SimulatedCluster cluster = withFeatures()) {
      Job job =
          cluster.await(
              cluster.scheduler().submit(JobSpec.command("true").constraint("quick").build()));
      cluster.await(job.completion());

      assertThat(cluster.node("node1").activeFeatures()).containsExactly("old", "quick");
      assertThat(cluster.clock().monotonic()).isEqualTo(ofSeconds(10));
    }
  }

  @Test
  void aNodeThatStartsPoweredDownIsOffUntilItIsResumedAndHasBooted() {
    try (SimulatedCluster cluster =
        SimulatedCluster.builder()
            .nodes("node1", node -> node.startsPoweredDown(true))
            .simulatedPower(
                suspend -> SimulatedHook.taking(ofSeconds(1)).goingDownAfter(ofSeconds(2)),
                resume -> SimulatedHook.taking(ofSeconds(1)).bootingIn(ofSeconds(20)))
            .start()) {
      SimulatedNode machine = cluster.node("node1");
      cluster.await(cluster.scheduler().powerUp("node1"));
      cluster.advance(ofSeconds(20));
      assertThat(machine.isOn()).isFalse();
      cluster.advance(ofSeconds(1));
      assertThat(machine.isOn()).isTrue();

      cluster.await(cluster.scheduler().powerDown("node1"));
      cluster.advance(ofSeconds(2));
      assertThat(machine.isOn()).isTrue();
      cluster.advance(ofSeconds(1));
      assertThat(machine.isOn()).isFalse();
    }
  }

  @Test
  void aPowerDownThatCameDuringAFailedPowerUpDoesNotKeepTheNodeOutOfService() {
    try (SimulatedCluster cluster =
        SimulatedCluster.builder()
            .nodes("node1", node -> node.startsPoweredDown(true))
            .simulatedPower(
                suspend -> SimulatedHook.taking(Duration.ZERO),
                resume -> SimulatedHook.taking(Duration.ZERO).neverBooting())
            .start()) {
      cluster.await(cluster.scheduler().powerUp("node1"));
      cluster.await(cluster.scheduler().powerDown("node1"));
      cluster.advance(ofMinutes(11));
      cluster.await(cluster.scheduler().resume("node1"));
      cluster.advance(ofMinutes(1));

      assertThat(cluster.await(cluster.scheduler().node("node1")).flags())
          .containsExactly(NodeFlag.POWERED_DOWN);
    }
  }

  @Test
  void anAgentThatRestartsAsItsMachineGoesDownAppliesNoFeatureAgain() {
    List<String> applied = new ArrayList<>();
    SimulatedFeatures features =
        SimulatedFeatures.of(RULES)
            .applying(
                change -> {
                  applied.add(change.feature());
                  return SimulatedHook.taking(Duration.ZERO);
                });
    try (SimulatedCluster cluster =
        SimulatedCluster.builder()
            .nodes("node1", node -> node.cpus(1))
            .simulatedFeatures(features)
            .simulatedHook(
                HookPoint.REBOOT,
                request -> SimulatedHook.taking(Duration.ZERO).goingDownAfter(ofSeconds(10)))
            .start()) {
      Job job =
          cluster.await(
              cluster.scheduler().submit(JobSpec.command("true").constraint("new").build()));
      cluster.advance(ofSeconds(5));
      cluster.node("node1").restartAgent();

      assertThat(cluster.await(job.completion()).state()).isEqualTo(JobState.COMPLETED);
      assertThat(applied).containsExactly("new");
    }
  }

  private static SimulatedCluster withFeatures() {
    return SimulatedCluster.builder()
        .nodes("node1", node -> node.cpus(1))
        .simulatedFeatures(
            SimulatedFeatures.of(RULES)
                .active("node1", "old")
                .applying(change -> SimulatedHook.taking(ofSeconds(10))))
        .simulatedHook(
            HookPoint.REBOOT,
            request -> SimulatedHook.taking(Duration.ZERO).bootingIn(ofMinutes(1)))
        .start();
  }
}
