package dev.muster.sim;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodeQuery;
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepState;
import org.junit.jupiter.api.Test;

class ReconfigureTest extends ClusterStory {
  @Test
  void aChangedTimeoutReachesEveryNodeAndAppliesToRunningJobs() {
    parts.program("stubborn", SimulatedTask.task().ignoring(Signal.TERM).hang());
    start("node[1-3]", 1);
    Job job = submit(JobSpec.command("stubborn"));
    long before = node("node1").configVersion();
    long version = await(scheduler.reconfigure(config.killWait(ofSeconds(4)).build()));
    advance(ofSeconds(1));
    assertThat(version).isGreaterThan(before);
    assertThat(await(scheduler.nodes(NodeQuery.all())).items())
        .extracting(NodeInfo::configVersion)
        .containsOnly(version);
    assertThat(events(Event.Type.RECONFIGURED)).hasSize(1);
    cancel(job);
    end(job);
    assertNow(ofSeconds(5));
  }

  @Test
  void aNodeThatWasCutOffShowsItsOldVersionUntilItCatchesUp() {
    start("node1", 1);
    long before = node("node1").configVersion();
    cluster.network().partition("node1");
    long version = await(scheduler.reconfigure(config.killWait(ofSeconds(4)).build()));
    advance(ofSeconds(10));
    assertThat(node("node1").configVersion()).isPositive().isEqualTo(before);
    cluster.network().heal();
    advance(ofSeconds(110));
    assertThat(node("node1").configVersion()).isEqualTo(version);
  }

  @Test
  void shorteningTheNodeTimeoutFellsNoHealthyNodeButFindsADeadOneSooner() {
    start("node[1-2]", 1);
    advance(ofSeconds(90));
    await(scheduler.reconfigure(config.nodeTimeout(ofSeconds(9)).build()));
    advance(ofSeconds(60));
    assertIdle("node[1-2]");
    cluster.node("node2").crash();
    advance(ofSeconds(10));
    assertThat(events(Event.Type.NODE_DOWN))
        .extracting(event -> event.node().orElseThrow())
        .containsExactly("node2");
  }

  @Test
  void aStepSurvivesAChangeOfTheTreeWidth() {
    config.treeWidth(2);
    start("node[1-20]", 1);
    Step step = launch(allocate(20), sleepStep(10));
    await(scheduler.reconfigure(config.treeWidth(5).build()));
    assertThat(end(step).state()).isEqualTo(StepState.COMPLETED);
    assertNow(ofSeconds(10));
  }
}
