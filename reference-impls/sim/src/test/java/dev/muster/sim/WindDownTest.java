package dev.muster.sim;

import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodePhase;
import dev.muster.api.Redirect;
import dev.muster.api.Retry;
import dev.muster.api.Signal;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A node whose host closes, and gives its functions 20 s. */
class WindDownTest extends ClusterStory {
  private static final Duration GRACE = ofSeconds(20);

  @BeforeEach
  void twoNodes() {
    parts.agentStores().store(new MemoryStore());
    parts.program("brief", task().sleep(ofSeconds(8)));
    parts.program("long", task().sleep(ofSeconds(100)));
    start("node[1-2]", 3);
  }

  private Job call(String function) {
    Job job =
        submit(
            JobSpec.function(function, new byte[0])
                .output(Redirect.discard())
                .retry(Retry.upTo(1)));
    await(job.started());
    return job;
  }

  private void closeNode1() {
    advance(MOMENT);
    cluster.node("node1").closeHost(GRACE, ofSeconds(60));
    advance(MOMENT);
  }

  @Test
  void aBriefFunctionEndsALongOneMovesAndAProcessStays() {
    await(scheduler.drain("node2", "not yet"));
    Job brief = call("brief");
    Job slow = call("long");
    Job process = submit(sleep(200));
    closeNode1();
    Job late = submit(sleep(1));
    advance(ofSeconds(15));
    assertThat(state(brief)).isEqualTo(JobState.COMPLETED);
    assertThat(state(late)).isEqualTo(JobState.PENDING);
    assertThat(await(scheduler.why("node1")).toString()).contains("its next agent");
    await(scheduler.resume("node2"));

    JobInfo moved = end(slow);
    assertNow(GRACE.plusSeconds(100).plus(MOMENT));
    assertThat(moved.state()).isEqualTo(JobState.COMPLETED);
    assertThat(moved.nodes()).hasToString("node2");
    assertThat(moved.retries()).isZero();
    assertThat(end(process).restarts()).isZero();
  }

  @Test
  void anIdleNodeDoesNotWaitLongForAControllerThatIsAway() {
    cluster.crashController();
    closeNode1();
    advance(ofSeconds(1));

    assertThat(cluster.timeline()).contains("detached");
  }

  @Test
  void aResultThatTheControllerHasNotHeardIsLeftForTheNextAgent() {
    Job brief = call("brief");
    advance(MOMENT);
    cluster.crashController();
    closeNode1();
    advance(ofSeconds(30));
    advance(ofHours(1));
    cluster.startController();
    scheduler = cluster.scheduler();

    JobInfo ended = end(await(scheduler.find(brief.id())));
    assertThat(ended.state()).isEqualTo(JobState.COMPLETED);
    assertThat(ended.restarts()).isZero();
  }

  @Test
  void aFunctionThatIsInterruptedWhileTheControllerIsAwayIsStillNotBlamed() {
    Job slow = call("long");
    advance(MOMENT);
    cluster.crashController();
    closeNode1();
    advance(ofSeconds(30));
    assertThat(times(Signal.KILL)).isNotEmpty();
    advance(ofHours(1));
    cluster.startController();
    scheduler = cluster.scheduler();

    JobInfo ended = end(await(scheduler.find(slow.id())));
    assertThat(ended.state()).isEqualTo(JobState.COMPLETED);
    assertThat(ended.restarts()).isOne();
    assertThat(ended.retries()).isZero();
  }

  @Test
  void aFunctionWhoseHostClosesWhileTheStoreFailsIsNotBlamed() {
    Job slow = call("long");
    advance(MOMENT);
    cluster.crashController();
    cluster.node("node1").store().fail(ofSeconds(40));
    closeNode1();
    advance(ofHours(1));
    cluster.startController();
    scheduler = cluster.scheduler();

    JobInfo ended = end(await(scheduler.find(slow.id())));
    assertThat(ended.state()).isEqualTo(JobState.COMPLETED);
    assertThat(ended.retries()).isZero();
  }

  private void closeNode1For(Duration away) {
    await(scheduler.reconfigure(config.nodeTimeout(ofSeconds(10)).build()));
    advance(ofSeconds(1));
    cluster.node("node1").closeHost(GRACE, Duration.ofMinutes(5), away);
  }

  @Test
  void anAnnouncedAbsenceOutlastsAFailoverAndAnOrderThatNobodyConfirms() {
    await(scheduler.drain("node2", "not yet"));
    Job kept = submit(sleep(400));
    Job cancelled = submit(endless());
    closeNode1For(ofSeconds(200));
    advance(ofSeconds(30));
    assertThat(why(kept).toString()).contains("its host has closed");
    restartControllerAfter(ofSeconds(5));
    await(scheduler.cancel(cancelled.id()));
    advance(ofSeconds(400));

    assertThat(info(kept).state()).isEqualTo(JobState.COMPLETED);
    assertThat(info(kept).restarts()).isZero();
    assertThat(state(cancelled)).isEqualTo(JobState.CANCELLED);
  }

  @Test
  void anAnnouncedAbsenceEnds() {
    Job job = submit(endless());
    closeNode1For(ofHours(1));
    advance(ofSeconds(305));
    assertThat(info(job).restarts()).isZero();
    advance(ofSeconds(10));
    assertThat(info(job).restarts()).isOne();
  }

  @Test
  void aNodeWithNoProcessesIsNotWaitedFor() {
    closeNode1For(ofHours(1));
    advance(ofSeconds(12));
    assertThat(node("node1").phase()).isEqualTo(NodePhase.DOWN);
  }

  @Test
  void noNumberOfDeploysFailsALongFunctionUnlessItCannotBeRequeued() {
    await(scheduler.drain("node2", "not yet"));
    Job slow = call("long");
    Job once = submit(JobSpec.function("long", new byte[0]).requeue(false));
    for (int deploys = 0; deploys < 8; deploys++) {
      closeNode1();
      advance(ofSeconds(100));
    }

    assertThat(end(slow).state()).isEqualTo(JobState.COMPLETED);
    assertThat(end(slow).restarts()).isEqualTo(8);
    assertThat(end(once).state()).isEqualTo(JobState.NODE_FAIL);
  }
}
