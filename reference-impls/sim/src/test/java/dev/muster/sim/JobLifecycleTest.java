package dev.muster.sim;

import static dev.muster.api.JobState.CANCELLED;
import static dev.muster.api.JobState.COMPLETED;
import static dev.muster.api.JobState.COMPLETING;
import static dev.muster.api.JobState.FAILED;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.api.JobState.TIMEOUT;
import static dev.muster.api.SchedulerException.Code.CLOSED;
import static dev.muster.api.SchedulerException.Code.NOT_FOUND;
import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.Allocation;
import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeFlag;
import dev.muster.api.PrologFlag;
import dev.muster.api.SchedulerException;
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.spi.HookPoint;
import dev.muster.spi.proctrack.StartException;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class JobLifecycleTest extends ClusterStory {
  @Test
  void aJobRunsItsProgramOnceOnItsFirstNodeAndCompletes() {
    start("node[1-3]", 2);
    Instant submitted = clock.wall();
    Job job = submit(sleep(10).nodes(2));
    assertThat(await(job.started()).state()).isEqualTo(RUNNING);
    JobInfo done = end(job);

    assertNow(ofSeconds(10));
    assertThat(states(job)).containsExactly(PENDING, RUNNING, COMPLETING, COMPLETED);
    assertThat(done.exitStatus()).contains(ExitStatus.SUCCESS);
    assertThat(done.reason()).isEmpty();
    assertThat(done.nodes()).containsExactly("node1", "node2");
    assertThat(done.submitTime()).isEqualTo(submitted);
    assertThat(done.startTime()).contains(submitted);
    assertThat(done.endTime()).contains(clock.wall());
    assertThat(done.steps()).extracting(StepInfo::id).containsExactly(StepId.batch(job.id()));
    assertThat(seen(Observation.Kind.TASK_STARTED))
        .extracting(Observation::machine)
        .containsExactly("node1");
    assertIdle("node[1-3]");
  }

  @Test
  void exit137AndSigkillBothFailAJobButAreToldApart() {
    parts
        .program("exits", task().exit(137))
        .program("dies", task().exit(ExitStatus.signalled(Signal.KILL)));
    start("node1", 2);
    JobInfo exited = end(submit(JobSpec.command("exits")));
    JobInfo died = end(submit(JobSpec.command("dies")));

    assertThat(List.of(exited, died))
        .allMatch(job -> job.state() == FAILED && job.reason().isPresent() && job.restarts() == 0);
    assertThat(exited.exitStatus()).contains(ExitStatus.exited(137));
    assertThat(died.exitStatus()).contains(ExitStatus.signalled(Signal.KILL));
  }

  @Test
  void aProgramThatCannotStartFailsTheJobAndSparesTheNode() {
    parts.program("lost", task().failingToStart(StartException.jobFault("no directory /nowhere")));
    start("node1", 1);
    JobInfo missing = end(submit(JobSpec.command("nosuch")));
    JobInfo lost = end(submit(JobSpec.command("lost")));

    assertThat(missing.state()).isEqualTo(FAILED);
    assertThat(missing.exitStatus()).contains(ExitStatus.exited(127));
    assertThat(missing.reason().orElseThrow()).contains("nosuch");
    assertThat(lost.exitStatus()).contains(ExitStatus.exited(126));
    assertThat(lost.reason().orElseThrow()).contains("no directory /nowhere");
    assertIdle("node1");
  }

  @Test
  void aFailedStepDoesNotFailAJobWhoseProgramSucceeds() {
    start("node1", 1);
    Job job = submit(sleep(10));
    assertThat(run(job, StepSpec.command("false")).state()).isEqualTo(StepState.FAILED);
    assertThat(end(job).state()).isEqualTo(COMPLETED);
  }

  @Test
  void aCancelledJobStaysCancelledWhenItsTimeLimitPassesAndItsProgramSucceeds() {
    parts.program("stubborn", task().ignoring(Signal.TERM).sleep(ofSeconds(20)));
    start("node1", 1);
    Job job = submit(JobSpec.command("stubborn").timeLimit(ofSeconds(10)));
    advance(ofSeconds(5));
    cancel(job);
    assertThat(end(job).state()).isEqualTo(CANCELLED);
    assertNow(ofSeconds(20));
  }

  @Test
  void aTimedOutJobStaysTimedOutWhenItIsCancelledAndItsNodeGoesDown() {
    parts.program("stubborn", task().ignoring(Signal.TERM).hang());
    start("node1", 1);
    Job job = submit(JobSpec.command("stubborn").timeLimit(ofSeconds(10)));
    advance(ofSeconds(11));
    cancel(job);
    await(scheduler.down("node1", "smoke"));
    assertThat(end(job).state()).isEqualTo(TIMEOUT);
    assertThat(info(job).restarts()).isZero();
  }

  @Test
  void cancellingDuringTheEpilogLeavesTheVerdict() {
    hook(HookPoint.EPILOG, SimulatedHook.taking(ofSeconds(10)));
    start("node1", 1);
    Job job = submit(sleep(1));
    advance(ofSeconds(5));
    cancel(job);
    assertThat(end(job).state()).isEqualTo(COMPLETED);
    cancel(job);
    assertThat(state(job)).isEqualTo(COMPLETED);
  }

  @Test
  void completingIsReleasedNodeByNode() {
    config.prologFlags(PrologFlag.ALLOC);
    hook(HookPoint.EPILOG, "node2", SimulatedHook.taking(ofSeconds(60)));
    start("node[1-3]", 1);
    Job first = submit(sleep(10).nodes(3));
    Job next = submit(endless().nodes(2));
    advance(ofSeconds(10).plus(MOMENT));

    assertThat(state(first)).isEqualTo(COMPLETING);
    assertThat(info(next).nodes()).containsExactly("node1", "node3");
    assertThat(node("node2").flags()).containsExactly(NodeFlag.COMPLETING);
    assertThat(node("node2").jobs()).containsExactly(first.id());
    assertThat(node("node1").flags()).isEmpty();
    end(first);
    assertNow(ofSeconds(70));
    assertIdle("node2");
  }

  @Test
  void oneJobsCleanupDoesNotKeepOthersOffTheRestOfItsNode() {
    hook(HookPoint.EPILOG, SimulatedHook.taking(ofSeconds(60)));
    start("node1", 2);
    Job cleaning = submit(JobSpec.command("true"));
    advance(ofSeconds(1));
    assertThat(state(cleaning)).isEqualTo(COMPLETING);
    assertThat(state(submit(endless()))).isEqualTo(RUNNING);
    assertThat(state(submit(endless()))).isEqualTo(PENDING);
  }

  @Test
  void anAllocationEndsAsItsHolderSaysAndTakesItsStepsWithIt() {
    start("node[1-2]", 1);
    Allocation closed = allocate(2);
    Step step = launch(closed, endlessStep());
    closed.close();
    assertThat(end(closed).state()).isEqualTo(COMPLETED);
    assertThat(end(step).state()).isEqualTo(StepState.CANCELLED);

    Allocation failed = allocate(2);
    await(scheduler.finish(failed.id(), ExitStatus.exited(3)));
    assertThat(end(failed).state()).isEqualTo(FAILED);
    assertThat(info(failed).exitStatus()).contains(ExitStatus.exited(3));
    assertIdle("node[1-2]");
  }

  @Test
  void anAllocationThatIsCancelledInTheQueueFailsItsFuture() {
    start("node1", 1);
    submit(endless());
    CompletableFuture<Allocation> waiting = scheduler.allocate(JobSpec.allocation().build());
    advance(MOMENT);
    JobId id = await(scheduler.jobs(JobQuery.all().inState(PENDING))).items().get(0).id();
    await(scheduler.cancel(id));
    assertThatThrownBy(() -> await(waiting)).isInstanceOf(SchedulerException.class);
  }

  @Test
  void requestsForTheWrongKindOfJobAreRefused() {
    start("node1", 2);
    Job batch = submit(endless());
    Allocation allocation = allocate(JobSpec.allocation());
    assertThatThrownBy(() -> await(scheduler.allocate(endless().build())))
        .isInstanceOf(SchedulerException.class);
    assertThatThrownBy(() -> await(scheduler.finish(batch.id(), ExitStatus.SUCCESS)))
        .isInstanceOf(SchedulerException.class);
    assertThatThrownBy(() -> await(scheduler.requeue(allocation.id())))
        .isInstanceOf(SchedulerException.class);
    assertRefused(scheduler.cancel(JobId.of(99)), NOT_FOUND).withMessageContaining("99");
    assertThat(List.of(state(batch), state(allocation))).containsOnly(RUNNING);
  }

  @Test
  void aJobIsFoundAgainAndOutlivesItsCancelledFutures() {
    start("node1", 1);
    Job job = submit(sleep(10));
    job.completion().cancel(true);
    Job found = await(scheduler.find(job.id()));
    assertThat(end(found).state()).isEqualTo(COMPLETED);
    assertThat(end(await(scheduler.find(job.id()))).state()).isEqualTo(COMPLETED);
  }

  @Test
  void closingFailsWhatIsOutstandingAndRefusesTheRest() {
    start("node1", 1);
    CompletableFuture<JobInfo> completion = submit(endless()).completion();
    cluster.close();
    assertRefused(completion, CLOSED);
    assertRefused(scheduler.submit(endless().build()), CLOSED);
  }
}
