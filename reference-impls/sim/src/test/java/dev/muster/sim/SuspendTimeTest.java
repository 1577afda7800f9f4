package dev.muster.sim;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.NodeSpec;
import dev.muster.api.Partition;
import dev.muster.api.SchedulerException;
import dev.muster.api.SchedulingConfig;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class SuspendTimeTest extends NodeStory {
  private static Partition partition(String name, String nodes, int minutes) {
    return Partition.named(name).nodes(nodes).suspendTime(ofMinutes(minutes)).build();
  }

  @Test
  void aNodesOwnTimeBeatsTheLongestOfItsPartitionsAndThatTheClusters() {
    withPower();
    parts.store(new MemoryStore());
    SchedulingConfig.Builder scheduling =
        SchedulingConfig.builder()
            .partition(partition("quick", "quick,slow,kept,own", 5))
            .partition(partition("slow", "slow", 20))
            .partition(partition("kept", "kept,own", 0));
    config.suspendTime(ofMinutes(10)).scheduling(scheduling.build());
    parts.node(NodeSpec.named("own").suspendTime(ofMinutes(15)).build());
    start("plain,quick,slow,kept", 1);
    restartControllerAfter(Duration.ZERO);
    advanceTo(ofMinutes(19));
    assertThat(suspended).containsExactly("quick", "plain", "own");
    advance(Duration.ofHours(2));
    assertThat(suspended).containsExactly("quick", "plain", "own", "slow");

    await(
        scheduler.reconfigure(
            config.scheduling(scheduling.partition(partition("kept", "", 0)).build()).build()));
    advance(ofMinutes(6));
    assertThat(suspended).endsWith("kept");
  }

  @Test
  void anAddedNodesTimeNeedsAPowerPlugin() {
    start("node1", 1);
    NodeSpec.Builder spec = NodeSpec.named("node2");
    assertRefused(
            scheduler.addNode(spec.suspendTime(ofMinutes(5)).build()),
            SchedulerException.Code.INVALID)
        .withMessageContaining(
            "node2 cannot have a suspend time: the controller has no power plugin");
    await(scheduler.addNode(spec.suspendTime(Duration.ZERO).build()));
  }

  @Test
  void aPartitionsTimeNeedsAPowerPlugin() {
    start("node1", 1);
    config.scheduling(SchedulingConfig.builder().partition(partition("p", "node1", 5)).build());
    assertRefused(scheduler.reconfigure(config.build()), SchedulerException.Code.INVALID)
        .withMessageContaining("no power plugin");
  }
}
