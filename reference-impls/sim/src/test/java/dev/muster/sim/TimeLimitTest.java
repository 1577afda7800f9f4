package dev.muster.sim;

import static dev.muster.api.JobState.RUNNING;
import static dev.muster.api.JobState.TIMEOUT;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Allocation;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepState;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TimeLimitTest extends ClusterStory {
  @Test
  void aLimitCountsToTheSecondAndNotInTheQueue() {
    start("node1", 1);
    submit(sleep(100));
    Job job = submit(endless().timeLimit(ofSeconds(7)));
    assertThat(end(job).state()).isEqualTo(TIMEOUT);
    assertNow(ofSeconds(107));
    assertThat(info(job).reason()).isPresent();
    assertThat(info(job).restarts()).isZero();
  }

  @Test
  void aStepsLimitEndsOnlyTheStep() {
    start("node[1-2]", 1);
    Allocation job = allocate(2);
    assertThat(run(job, endlessStep().timeLimit(ofSeconds(5))).state())
        .isEqualTo(StepState.TIMEOUT);
    assertNow(ofSeconds(5));
    assertThat(state(job)).isEqualTo(RUNNING);
  }

  @Test
  void anIdleAllocationTimesOut() {
    start("node1", 1);
    assertThat(end(allocate(JobSpec.allocation().timeLimit(ofSeconds(9)))).state())
        .isEqualTo(TIMEOUT);
    assertNow(ofSeconds(9));
  }

  @Test
  void agentsEnforceTheLimitWhileCutOff() {
    start("node[1-2]", 1);
    Job job = submit(endless().nodes(2).timeLimit(ofSeconds(60)));
    advance(ofSeconds(20));
    launch(job, endlessStep());
    cluster.network().partition("node[1-2]");
    advanceTo(ofSeconds(100));
    assertThat(times(Signal.TERM))
        .hasSize(3)
        .allSatisfy(time -> assertThat(time).isBetween(ofSeconds(60), ofSeconds(61)));
    cluster.network().heal();
    assertThat(end(job).state()).isEqualTo(TIMEOUT);
    assertIdle("node[1-2]");
  }

  @Test
  void anAgentEnforcesAStepsLimitWhileCutOff() {
    start("node1", 1);
    Step step = launch(allocate(1), endlessStep().timeLimit(ofSeconds(5)));
    cluster.network().partition("node1");
    advance(ofSeconds(10));
    assertThat(times(Signal.TERM))
        .singleElement()
        .satisfies(time -> assertThat(time).isBetween(ofSeconds(5), ofSeconds(6)));
    cluster.network().heal();
    assertThat(end(step).state()).isEqualTo(StepState.TIMEOUT);
  }

  @Test
  void aJobThatItsAgentEndedDuringAPauseOfTheControllerIsTimedOutNotFailed() {
    start("node1", 1);
    Job job = submit(endless().timeLimit(ofSeconds(10)));
    cluster.pauseController(ofSeconds(60));
    assertThat(end(job).state()).isEqualTo(TIMEOUT);
    assertThat(times(Signal.TERM).get(0)).isBetween(ofSeconds(10), ofSeconds(11));
  }

  @ParameterizedTest
  @ValueSource(ints = {-600, 600})
  void aJumpOfTheWallClockMovesNoDeadline(int minutes) {
    start("node1", 1);
    Job job = submit(endless().timeLimit(ofMinutes(20)));
    advance(ofMinutes(1));
    clock.jumpWall(ofMinutes(minutes));
    assertThat(end(job).state()).isEqualTo(TIMEOUT);
    assertNow(ofMinutes(20));
    assertIdle("node1");
  }

  @Test
  void eachAttemptHasTheWholeLimit() {
    start("node1", 1);
    Job job = submit(endless().timeLimit(ofSeconds(60)));
    advance(ofSeconds(50));
    await(scheduler.requeue(job.id()));
    assertThat(end(job).state()).isEqualTo(TIMEOUT);
    assertNow(ofSeconds(110));
  }
}
