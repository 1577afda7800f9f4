package dev.muster.sim;

import static dev.muster.api.JobState.CANCELLED;
import static dev.muster.api.JobState.COMPLETED;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.sim.SimulatedHook.failing;
import static dev.muster.sim.SimulatedHook.taking;
import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.PrologFlag;
import dev.muster.api.Signal;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.HookPoint;
import dev.muster.spi.proctrack.StartException;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Ways in which other schedulers have been reported to lose track of a job. */
class ReportedJobFailuresTest extends ClusterStory {
  enum Ending {
    EXIT,
    CANCEL,
    TIME_LIMIT,
    LEASE,
    REQUEUE,
    NODE_DOWN,
    RETIREMENT
  }

  // A wait that nobody will ever end. These are the halves that need no restart.

  @Test
  void anEpilogWhoseEndIsNeverReportedDoesNotKeepItsJobInCleanup() {
    hook(HookPoint.EPILOG, taking(ofSeconds(30)));
    start("node1", 1);
    Job job = submit(sleep(1));
    advance(ofSeconds(2));
    cluster.network().partition("node1");
    advance(ofMinutes(1));
    cluster.network().heal();

    assertThat(end(job).state()).isEqualTo(COMPLETED);
    assertThat(now()).isLessThan(ofMinutes(3));
    assertIdle("node1");
  }

  @Test
  void theLostConfirmationOfKillingATaskThatWasStuckInLaunchIsMadeGood() {
    parts.program("slow", task().startingAfter(ofSeconds(20)).hang());
    start("node1", 1);
    Job job = submit(JobSpec.command("slow"));
    cluster.network().mute("node1");
    cancel(job);
    advance(ofMinutes(1));
    cluster.network().heal();

    assertThat(end(job).state()).isEqualTo(CANCELLED);
    assertIdle("node1");
    assertThat(await(scheduler.waits(Duration.ZERO))).isEmpty();
  }

  // The controller and a node disagree about what is running.

  @Test
  void aLaunchThatFailsOnOneNodeIsUndoneOnTheOtherBeforeTheJobRunsAgain() {
    parts.program("script", task().runStep(StepSpec.command("work").build()));
    parts.program(
        "work",
        (step, rank) ->
            step.job().node().name().equals("node2")
                ? task().failingToStart(StartException.nodeFault("cannot fork"))
                : task().ignoring(Signal.TERM).sleep(ofMinutes(10)));
    start("node[1-3]", 2);

    JobInfo done = end(submit(JobSpec.script("#!/bin/sh").nodes(2)));

    assertThat(done.state()).isEqualTo(COMPLETED);
    assertThat(done.nodes()).containsExactly("node1", "node3");
    assertThat(observations)
        .filteredOn(seen -> seen.machine().equals("node1") && seen.step().isPresent())
        .extracting(seen -> seen.job().orElseThrow().restarts())
        .contains(0, 1)
        .isSorted();
    assertIdle("node1,node3");
  }

  // The outcome depends on which code path ran.

  @ParameterizedTest
  @EnumSource(Ending.class)
  void everyWayOfEndingGoesThroughTheLastReleaseStep(Ending ending) {
    hook(HookPoint.EPILOG, taking(ofSeconds(1)));
    start("node1", 1);
    JobSpec.Builder spec = sleep(ending == Ending.EXIT ? 1 : 3600).timeLimit(ofMinutes(2));
    Job job = submit(ending == Ending.LEASE ? spec.lease(ofSeconds(1)) : spec);
    switch (ending) {
      case CANCEL -> cancel(job);
      case REQUEUE -> await(scheduler.requeue(job.id()));
      case NODE_DOWN -> await(scheduler.down("node1", "evicted"));
      case RETIREMENT -> await(scheduler.retire("node1", Duration.ZERO));
      case EXIT, TIME_LIMIT, LEASE -> {}
    }

    advance(ending == Ending.TIME_LIMIT ? ofMinutes(3) : ofSeconds(10));
    assertThat(observations)
        .filteredOn(seen -> seen.job().filter(attempt -> attempt.restarts() == 0).isPresent())
        .extracting(Observation::kind)
        .endsWith(
            Observation.Kind.CONTAINER_DESTROYED,
            Observation.Kind.HOOK_STARTED,
            Observation.Kind.HOOK_SUCCEEDED);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9})
  void aFailedPrologRequeuesItsJobOnceWhicheverReportArrivesFirst(int slowest) {
    config.prologFlags(PrologFlag.ALLOC);
    hook(HookPoint.PROLOG, "node1", failing(ofMillis(5), "no scratch"));
    start("node[1-3]", 1);
    cluster.network().delay(Duration.ZERO, ofMillis(1L << slowest)).repeat(0.3).lose(0.1);

    JobInfo done = end(submit(sleep(10).nodes(2)));

    assertThat(done.state()).isEqualTo(COMPLETED);
    assertThat(done.restarts()).isEqualTo(1);
  }

  // Retries that burn the job or the cluster.

  @Test
  void aJobsOwnFaultDrainsNoNodeAndIsNotRetried() {
    parts.program("bad", task().failingToStart(StartException.jobFault("/out: permission denied")));
    start("node[1-6]", 1);

    JobInfo done = end(submit(JobSpec.command("bad")));

    assertThat(done.restarts()).isZero();
    assertThat(done.reason().orElseThrow()).contains("/out: permission denied");
    assertIdle("node[1-6]");
  }

  // The embedding application breaks the lifecycle.

  @Test
  void aGracefulShutdownKeepsItsTaskFromRunningTwiceAtOnce() {
    config.nodeTimeout(ofSeconds(15));
    hook(HookPoint.EPILOG, "node1", taking(ofMinutes(1)));
    start("node[1-2]", 1);
    Job job = submit(sleep(600));
    advance(ofSeconds(1));
    cluster.node("node1").shutDown();

    assertThat(end(job).restarts()).isEqualTo(1);
    assertThat(states(job)).filteredOn(PENDING::equals).hasSize(2);
    assertThat(observations)
        .filteredOn(seen -> seen.rank().isPresent())
        .extracting(seen -> seen.machine() + " " + seen.kind())
        .containsExactly(
            "node1 TASK_STARTED", "node1 TASK_EXITED", "node2 TASK_STARTED", "node2 TASK_EXITED");
  }
}
