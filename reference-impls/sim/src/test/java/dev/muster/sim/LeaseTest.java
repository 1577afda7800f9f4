package dev.muster.sim;

import static dev.muster.api.JobState.CANCELLED;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.RUNNING;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.SchedulerException;
import dev.muster.api.Step;
import dev.muster.api.StepState;
import dev.muster.api.spi.HookPoint;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LeaseTest extends ClusterStory {
  private static final Duration LEASE = ofSeconds(30);

  private Job leased() {
    return submit(JobSpec.allocation().lease(LEASE));
  }

  @Test
  void aRunningAllocationLastsWhileItIsRenewedAndThenEndsWithItsSteps() {
    hook(HookPoint.EPILOG, SimulatedHook.taking(Duration.ZERO));
    start("node1", 1);
    Job job = leased();
    Step step = launch(job, endlessStep());
    for (int i = 0; i < 10; i++) {
      advance(ofSeconds(29));
      await(scheduler.renew(job.id()));
    }

    JobInfo done = end(job);
    assertNow(ofSeconds(290).plus(LEASE));
    assertThat(done.state()).isEqualTo(CANCELLED);
    assertThat(done.reason()).contains("its client did not renew its lease within 30s");
    assertThat(state(step)).isEqualTo(StepState.CANCELLED);
    assertThat(hookStarts(HookPoint.EPILOG)).hasSize(1);
    assertIdle("node1");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aPendingAllocationIsCancelledWithoutEverGettingANode(boolean held) {
    start("node1", 1);
    submit(sleep(60));
    Job job = submit(JobSpec.allocation().lease(LEASE).held(held));

    end(job);
    assertNow(LEASE);
    assertThat(states(job)).containsExactly(PENDING, CANCELLED);
  }

  @Test
  void gettingNodesDoesNotRenewALease() {
    start("node1", 1);
    submit(sleep(20));
    Job job = leased();

    end(job);
    assertNow(LEASE);
    assertThat(states(job)).contains(RUNNING);
  }

  @Test
  void aClientThatComesBackTooLateIsRefused() {
    start("node1", 1);
    Job job = leased();
    advance(LEASE.plusSeconds(1));

    assertRefused(scheduler.renew(job.id()), SchedulerException.Code.WRONG_STATE);
  }

  @Test
  void aLeaseDiesWithItsJobAndLeavesTheVerdict() {
    hook(HookPoint.EPILOG, SimulatedHook.taking(ofMinutes(2)));
    start("node1", 1);
    Job job = leased();
    run(job, sleepStep(1));
    await(scheduler.finish(job.id(), ExitStatus.SUCCESS));

    assertThat(end(job).state()).isEqualTo(JobState.COMPLETED);
  }

  @Test
  void aPausedControllerGivesTheClientItsWholeLeaseAgain() {
    start("node1", 1);
    Job job = leased();
    cluster.pauseController(ofMinutes(2));

    advance(ofMinutes(2).plusSeconds(1));
    assertThat(state(job)).isEqualTo(RUNNING);
    assertThat(end(job).state()).isEqualTo(CANCELLED);
    assertThat(now()).isLessThanOrEqualTo(ofMinutes(2).plus(LEASE).plus(MOMENT));
  }
}
