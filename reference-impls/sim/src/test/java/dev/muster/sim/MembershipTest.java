package dev.muster.sim;

import static dev.muster.api.JobState.COMPLETED;
import static dev.muster.api.SchedulerException.Code.NOT_FOUND;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.NodeHold;
import dev.muster.api.NodeQuery;
import dev.muster.api.NodeSpec;
import dev.muster.api.NodeState;
import dev.muster.api.Resource;
import dev.muster.api.SchedulerException;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class MembershipTest extends ClusterStory {
  @Test
  void anAddedNodeTakesWorkOnceItsAgentIsHeard() {
    start("node1", 1);
    submit(endless());
    Job waiting = submit(endless());
    cluster.network().hold("node2", ofSeconds(10));
    await(scheduler.addNode(NodeSpec.named("node2").build()));
    assertThat(node("node2").state()).isEqualTo(NodeState.UNKNOWN);
    assertThat(node("node2").configVersion()).isZero();
    assertThat(await(waiting.started()).nodes()).containsExactly("node2");
    assertNow(ofSeconds(10));
    assertThatThrownBy(() -> await(scheduler.addNode(NodeSpec.named("node2").build())))
        .isInstanceOf(SchedulerException.class)
        .hasMessageContaining("node2");
  }

  @Test
  void aReconfigurationAddsAndChangesNodesThatKeepTheirJobsAndHolds() {
    start("node[1-2]", 1);
    await(scheduler.drain("node2", "repairs"));
    Job running = submit(endless());
    Job waiting = submit(endless());

    await(
        scheduler.reconfigure(
            config.build(),
            List.of(
                NodeSpec.named("node1").cpus(2).features("fast").build(),
                NodeSpec.named("node2").cpus(3).build())));
    assertThat(await(waiting.started()).nodes()).containsExactly("node1");
    assertThat(info(running).restarts()).isZero();
    assertThat(node("node1").activeFeatures()).containsExactly("fast");
    assertThat(node("node2").reason()).contains("repairs");

    await(scheduler.reconfigure(config.build(), List.of(NodeSpec.named("node3").build())));
    assertThat(end(submit(sleep(1))).nodes()).containsExactly("node3");
  }

  @Test
  void aNodeCannotShrinkBelowItsJobsAndTheWholeReconfigurationIsRefused() {
    start("node1", 2);
    await(submit(endless().tasks(2)).started());
    long version = node("node1").configVersion();

    assertRefused(
        scheduler.reconfigure(
            config.build(),
            List.of(NodeSpec.named("node2").build(), NodeSpec.named("node1").build())),
        SchedulerException.Code.WRONG_STATE);
    advance(MOMENT);
    assertRefused(scheduler.node("node2"), NOT_FOUND);
    assertThat(node("node1").spec().cpus()).isEqualTo(2);
    assertThat(node("node1").configVersion()).isEqualTo(version);
  }

  @Test
  void aNodeThatIsNeverHeardGoesDown() {
    start("node1", 1);
    cluster.network().partition("node2");
    await(scheduler.addNode(NodeSpec.named("node2").build()));
    advance(ofMinutes(5).plusSeconds(1));
    assertThat(node("node2").state()).isEqualTo(NodeState.DOWN);
  }

  @Test
  void aRetiringNodeFinishesItsJobsAndLeavesEvenIfResumed() {
    start("node[1-2]", 1);
    Job job = submit(sleep(60));
    CompletableFuture<Void> retired = scheduler.retire("node[1-2]", ofMinutes(10));
    await(scheduler.resume("node1"));
    assertThat(holds("node1")).containsExactly(NodeHold.Cause.RETIRING);
    assertRefused(scheduler.node("node2"), NOT_FOUND);
    assertThat(await(scheduler.why("node1")).waits())
        .anyMatch(wait -> wait.kind() == Wait.Kind.RETIRING && wait.deadline().isPresent());
    await(retired);
    assertNow(ofSeconds(60));
    assertThat(end(job).state()).isEqualTo(COMPLETED);
    assertThat(info(job).nodes()).containsExactly("node1");
    assertThat(events(Event.Type.NODE_RETIRED)).hasSize(2);
    advance(ofSeconds(5));
    assertThat(cluster.node("node1").isOn()).isFalse();
  }

  @Test
  void jobsThatOutstayTheGraceAreMovedOn() {
    start("node[1-2]", 1);
    Job job = submit(endless());
    await(scheduler.retire("node1", ofSeconds(30)));
    assertNow(ofSeconds(30));
    advance(MOMENT);
    assertThat(info(job).nodes()).containsExactly("node2");
    assertThat(seen(Observation.Kind.TASK_EXITED))
        .extracting(Observation::machine)
        .containsExactly("node1");
  }

  @Test
  void afterTheGraceARetiringNodeWaitsOnlyForCleanupsThatHaveDeadlines() {
    hook(HookPoint.EPILOG, SimulatedHook.hanging());
    start("node1", 1);
    submit(endless());
    CompletableFuture<Void> retired = scheduler.retire("node1", Duration.ZERO);
    advance(ofSeconds(10));
    assertThat(await(scheduler.why("node1")).waits())
        .isNotEmpty()
        .allMatch(wait -> wait.deadline().isPresent());
    await(retired);
    assertNow(ofMinutes(5));
  }

  @Test
  void aNameCanBeRetiredAndAddedAgainAndAgain() {
    start("node1", 1);
    for (int cpus = 2; cpus < 50; cpus++) {
      await(scheduler.retire("node1", Duration.ZERO));
      await(scheduler.addNode(NodeSpec.named("node1").cpus(cpus).build()));
      assertThat(end(submit(sleep(1).exclusive(true))).cpusPerNode()).containsExactly(cpus);
    }
    assertThat(await(scheduler.nodes(NodeQuery.all())).items()).hasSize(1);
    assertThat(now()).isLessThan(ofSeconds(50));
  }

  @Test
  void aJobThatWaitedForADrainedNodeSpreadsOverOthersOnceThatIsRetired() {
    parts.nodes("large", node -> node.resource(Resource.gpus(2)));
    parts.nodes("small[1-2]", node -> node.resource(Resource.gpus(1)));
    start();
    await(scheduler.drain("large", "a fan"));
    Job job = submit(sleep(1).nodes(1, 2).resource(Resource.gpus(2)));
    advance(MOMENT);
    assertThat(job.started()).isNotDone();

    await(scheduler.retire("large", Duration.ZERO));
    advance(MOMENT);
    assertThat(job.started()).isDone();
  }

  @Test
  void aJobWhoseOnlyNodeHasLeftSaysSoAndRunsWhenAnotherComes() {
    parts.nodes("gpu1", node -> node.features("gpu"));
    start("node1", 1);
    Job job = submit(sleep(1).constraint("gpu").held(true));
    await(scheduler.retire("gpu1", Duration.ZERO));
    await(scheduler.release(job.id()));
    assertThat(why(job).waits())
        .extracting(Wait::kind)
        .containsExactly(Wait.Kind.NODES_UNAVAILABLE);
    await(scheduler.addNode(NodeSpec.named("gpu2").features("gpu").build()));
    assertThat(end(job).nodes()).containsExactly("gpu2");
  }
}
