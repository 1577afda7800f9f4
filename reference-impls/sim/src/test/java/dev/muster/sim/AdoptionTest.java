package dev.muster.sim;

import static dev.muster.sim.SimulatedHook.taking;
import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ZERO;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Allocation;
import dev.muster.api.Event;
import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeHold;
import dev.muster.api.ReturnToService;
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepState;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.StepContext;
import dev.muster.api.spi.TaskDraft;
import dev.muster.api.spi.TaskSetup;
import dev.muster.sim.Observation.Kind;
import dev.muster.spi.features.FeatureRules;
import dev.muster.spi.proctrack.StartException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** An agent with a store restarts, and goes on with its jobs. */
class AdoptionTest extends ClusterStory {
  @BeforeEach
  void agentsHaveStores() {
    parts.agentStores();
  }

  @Test
  void aRestartedAgentKeepsItsJobAndRunsItsEpilog() {
    hook(HookPoint.PROLOG, taking(ZERO));
    hook(HookPoint.EPILOG, taking(ZERO));
    start("n[1-2]", 1);
    Job job = submit(sleep(60).nodes(2));
    advance(ofSeconds(10));

    cluster.node("n1").restartAgent(ofSeconds(5));
    JobInfo done = end(job);

    assertNow(ofSeconds(60));
    assertThat(done.state()).isEqualTo(JobState.COMPLETED);
    assertThat(done.restarts()).isZero();
    assertThat(seen(Kind.TASK_STARTED)).hasSize(1);
    assertThat(nodesThatRan(HookPoint.PROLOG)).containsExactly("n1");
    assertThat(nodesThatRan(HookPoint.EPILOG)).containsExactly("n1");
    assertIdle("n[1-2]");
  }

  @Test
  void aTaskThatEndsWhileNoAgentIsThereKeepsItsStatus() {
    parts.program("work", task().sleep(ofSeconds(20)).exit(7));
    start("n1", 1);
    Job job = submit(JobSpec.command("work"));
    advance(ofSeconds(10));

    cluster.node("n1").restartAgent(ofSeconds(30));

    assertThat(end(job).exitStatus()).contains(ExitStatus.exited(7));
    assertNow(ofSeconds(40));
  }

  @Test
  void aResultAndANoticeThatWereNeverHeardAreToldByTheNextAgent() {
    parts.program("hog", task().sleep(ofSeconds(5)).exceedMemory());
    start("n1", 1);
    Job job = submit(JobSpec.command("hog"));
    cluster.network().mute("n1");
    advance(ofSeconds(10));
    assertThat(seen(Kind.CONTAINER_DESTROYED)).hasSize(1);

    cluster.node("n1").restartAgent();
    cluster.network().heal();

    assertThat(end(job).state()).isEqualTo(JobState.OUT_OF_MEMORY);
  }

  @Test
  void aStepIsLaunchedAndAJobCancelledWhileTheAgentIsAway() {
    start("n1", 2);
    Allocation kept = allocate(JobSpec.allocation());
    Job cancelled = submit(endless());
    cluster.node("n1").restartAgent(ofSeconds(30));

    Step step = launch(kept, sleepStep(1));
    cancel(cancelled);

    assertThat(end(cancelled).state()).isEqualTo(JobState.CANCELLED);
    assertNow(ofSeconds(30));
    assertThat(end(step).state()).isEqualTo(StepState.COMPLETED);
    assertNow(ofSeconds(31));
  }

  @Test
  void aKillSequenceKeepsWhatRemainsOfItsGrace() {
    parts.program("deaf", task().ignoring(Signal.TERM).hang());
    start("n1", 1);
    Job job = submit(JobSpec.command("deaf"));
    cancel(job);
    advance(ofSeconds(10));

    cluster.node("n1").restartAgent(ofSeconds(5));
    end(job);

    assertThat(times(Signal.TERM)).containsExactly(ZERO);
    assertThat(times(Signal.KILL)).containsExactly(ofSeconds(30));
  }

  @Test
  void aTimeLimitIsEnforcedByAnAgentThatHasNeverHeardTheController() {
    start("n1", 1);
    submit(endless().timeLimit(ofSeconds(60)));
    cluster.network().partition("n1");
    advance(ofSeconds(20));

    cluster.node("n1").restartAgent(ofSeconds(5));
    advance(ofSeconds(60));

    assertThat(times(Signal.TERM)).containsExactly(ofSeconds(60));
  }

  @Test
  void unkillableProcessesKeepTheirShareAndHoldUntilTheyGo() {
    parts.program("stuck", task().unkillable().hang());
    hook(HookPoint.UNKILLABLE, taking(ZERO));
    hook(HookPoint.EPILOG, taking(ZERO));
    start("n1", 2);
    Job job = submit(JobSpec.command("stuck"));
    cancel(job);
    end(job);
    advance(ofSeconds(1));

    cluster.node("n1").restartAgent();
    advance(ofMinutes(10));
    assertThat(holds("n1")).containsExactly(NodeHold.Cause.UNKILLABLE_STEP);
    assertThat(node("n1").allocatedCpus()).isEqualTo(1);
    assertThat(hookStarts(HookPoint.EPILOG)).isEmpty();

    cluster.node("n1").unstick();
    advance(MOMENT);
    assertIdle("n1");
    assertThat(hookStarts(HookPoint.UNKILLABLE)).hasSize(1);
    assertThat(hookStarts(HookPoint.EPILOG)).hasSize(1);
  }

  @ParameterizedTest
  @EnumSource(names = {"PROLOG", "EPILOG"})
  void anInterruptedHookIsNotRepeatedAndDrainsItsNodeByName(HookPoint point) {
    hook(point, "n1", taking(ofSeconds(20)));
    start("n[1-2]", 1);
    Job job = submit(sleep(1));
    advance(ofSeconds(10));

    cluster.node("n1").restartAgent();

    assertThat(end(job).state()).isEqualTo(JobState.COMPLETED);
    assertThat(nodesThatRan(point)).containsOnlyOnce("n1");
    assertThat(node("n1").reason().orElseThrow())
        .containsIgnoringCase(point + " of job 1 was interrupted when the agent restarted");
  }

  @Test
  void aLaunchThatWasStoredAndNeverMadeIsMadeByTheNextAgent() {
    crashBeforeTheLaunch(ZERO);
    start("n1", 1);
    cluster.network().delay(ofMillis(1), ofMillis(1));

    JobInfo done = end(submit(sleep(1)));

    assertThat(done.state()).isEqualTo(JobState.COMPLETED);
    assertThat(seen(Kind.AGENT_LEFT)).hasSize(1);
    assertThat(seen(Kind.TASK_STARTED))
        .extracting(started -> started.job().orElseThrow().restarts())
        .containsExactly(0);
    assertIdle("n1");
  }

  @Test
  void aLaunchThatWasNeverMadeIsDroppedIfItsJobHasRunElsewhereSince() {
    crashBeforeTheLaunch(Duration.ofHours(1));
    start("n[1-2]", 1);
    cluster.network().delay(ofMillis(1), ofMillis(1));

    assertThat(end(submit(sleep(1))).nodes().toString()).isEqualTo("n2");
    advance(Duration.ofHours(2));

    assertThat(seen(Kind.TASK_STARTED))
        .extracting(started -> started.job().orElseThrow().restarts())
        .containsExactly(1);
  }

  @Test
  void aLaunchThatMayHaveBeenMadeIsNotTriedAgainInThatAttempt() {
    parts.program("bad", task().failingToStart(StartException.jobFault("task 1 has no room")));
    parts.observer(
        seen -> {
          if (seen.kind() == Kind.START_FAILED && seen(Kind.AGENT_LEFT).isEmpty()) {
            cluster.node("n1").restartAgent();
          }
        });
    start("n1", 1);

    end(submit(JobSpec.command("bad")));

    assertThat(seen(Kind.START_FAILED))
        .extracting(failed -> failed.job().orElseThrow().restarts())
        .containsExactly(0, 1);
  }

  @Test
  void aSignalIsNotSentAgainByTheNextAgent() {
    parts.program("job", SimulatedTask.task().ignoring(Signal.USR1).hang());
    parts.observer(
        seen -> {
          if (seen.kind() == Kind.SIGNALLED && seen(Kind.AGENT_LEFT).isEmpty()) {
            cluster.node("n1").restartAgent(ofSeconds(1));
          }
        });
    start("n1", 1);
    Job job = submit(JobSpec.command("job"));
    advance(ofSeconds(5));
    cluster.node("n1").store().delay(MOMENT);

    await(scheduler.signal(job.id(), Signal.USR1));
    advance(ofSeconds(30));

    assertThat(times(Signal.USR1)).hasSize(1);
  }

  @Test
  void aRequeuedJobWaitsForItsEarlierAttemptOnTheSameNode() {
    config.returnToService(ReturnToService.ALWAYS);
    parts.program("job", SimulatedTask.task().ignoring(Signal.TERM).hang());
    hook(HookPoint.EPILOG, taking(ofSeconds(5)));
    start("n1", 2);
    Job job = submit(JobSpec.command("job"));
    advance(ofSeconds(5));

    cluster.node("n1").restartAgent(ofMinutes(6));
    advance(ofMinutes(6).plusSeconds(10));
    assertThat(waitOf(job, Wait.Kind.GATE).detail()).contains("an earlier attempt");
    advance(ofMinutes(1));

    assertThat(observations)
        .extracting(Observation::kind)
        .containsSubsequence(
            Kind.TASK_STARTED, Kind.CONTAINER_EMPTIED, Kind.HOOK_SUCCEEDED, Kind.TASK_STARTED);
  }

  private void crashBeforeTheLaunch(Duration absence) {
    parts.observer(
        seen -> {
          boolean placed = !events(Event.Type.STEP_STATE).isEmpty();
          if (seen.kind() == Kind.STORED && placed && seen(Kind.AGENT_LEFT).isEmpty()) {
            cluster.node("n1").restartAgent(absence);
          }
        });
  }

  @Test
  void aLaunchUnderWayIsFoundWithoutItsHandleAndSetupsHearOfIt() {
    List<StepId> adopted = new ArrayList<>();
    parts.program("slow", task().startingAfter(ofSeconds(10)));
    parts.taskSetup(
        new TaskSetup() {
          @Override
          public void prepare(TaskDraft task) {}

          @Override
          public void adopt(StepContext step) {
            adopted.add(step.id());
          }
        });
    start("n1", 1);
    Job job = submit(JobSpec.command("slow"));
    advance(ofSeconds(5));

    cluster.node("n1").restartAgent();

    assertThat(end(job).restarts()).isZero();
    assertThat(seen(Kind.TASK_STARTED)).hasSize(1);
    assertThat(adopted).containsExactly(StepId.batch(job.id()));
  }

  @Test
  void aLostStatusFailsItsStepAndKillsItsProcesses() {
    start("n1", 1);
    Job job = submit(endless());

    cluster.node("n1").crashKeeper();
    JobInfo done = end(job);

    assertThat(done.state()).isEqualTo(JobState.FAILED);
    assertThat(done.reason()).contains("on n1, the status of task 0 was lost: its keeper died");
    assertThat(seen(Kind.CONTAINER_EMPTIED)).hasSize(1);
  }

  @Test
  void aNewBootVoidsTheJournal() {
    config.returnToService(ReturnToService.ALWAYS);
    hook(HookPoint.EPILOG, taking(ZERO));
    start("n1", 1);
    Job job = submit(sleep(60));

    cluster.node("n1").reboot();
    advance(ofSeconds(10));
    cluster.node("n1").restartAgent();

    assertThat(end(job).restarts()).isEqualTo(1);
    assertThat(hookStarts(HookPoint.EPILOG)).hasSize(1);
  }

  @Test
  void anUpgradeWaitsForTheHookUnderWayAndLeavesTheLaunchToTheNextAgent() {
    hook(HookPoint.PROLOG, taking(ofSeconds(20)));
    start("n1", 2);
    Job job = submit(sleep(1));
    advance(ofSeconds(10));

    cluster.node("n1").upgradeAgent(ofSeconds(5));
    advance(MOMENT);
    Job later = submit(sleep(1));

    assertThat(state(later)).isEqualTo(JobState.PENDING);
    assertThat(end(job).restarts()).isZero();
    assertNow(ofSeconds(26));
    assertThat(end(later).state()).isEqualTo(JobState.COMPLETED);
    assertIdle("n1");
  }

  @Test
  void aJobThatAStoppingAgentKilledIsRequeuedThoughOnlyTheNextAgentSaysSo() {
    hook(HookPoint.EPILOG, taking(ofSeconds(1)));
    parts.program("stuck", task().unkillable().sleep(ofSeconds(30)));
    start("n1", 1);
    Job job = submit(JobSpec.command("stuck"));
    cluster.network().mute("n1");
    cluster.node("n1").shutDown();
    advance(ofSeconds(5));

    cluster.node("n1").restartAgent();
    cluster.node("n1").unstick();
    cluster.network().heal();
    JobInfo done = end(job);

    assertThat(done.state()).isEqualTo(JobState.COMPLETED);
    assertThat(done.restarts()).isEqualTo(1);
  }

  @Test
  void aJobIsNotBlamedIfAStoppingAgentDiesBeforeItHasStoredItsLeaving() {
    start("n1", 1);
    Job job = submit(sleep(60));
    advance(ofSeconds(5));
    cluster.node("n1").store().delay(ofMillis(100));
    cluster.node("n1").shutDown();
    advance(ofMillis(10));

    cluster.node("n1").restartAgent();

    assertThat(end(job).state()).isEqualTo(JobState.COMPLETED);
  }

  @Test
  void aRebootWhoseHookHasSucceededIsAwaitedAndNotOrderedAgain() {
    hook(HookPoint.REBOOT, taking(ZERO).goingDownAfter(ofSeconds(30)));
    parts.simulatedFeatures(SimulatedFeatures.of(FeatureRules.builder().offer("a").build()));
    start("n1", 1);
    Job job = submit(sleep(1).constraint("a"));
    advance(ofSeconds(10));

    cluster.node("n1").restartAgent();

    assertThat(end(job).restarts()).isZero();
    assertThat(hookStarts(HookPoint.REBOOT)).hasSize(1);
  }

  @Test
  void anInterruptedFeatureChangeMeansNoReboot() {
    hook(HookPoint.REBOOT, taking(ZERO));
    parts.simulatedFeatures(
        SimulatedFeatures.of(FeatureRules.builder().offer("a").build())
            .applying(change -> taking(ofMinutes(1))));
    start("n1", 1);
    Job job = submit(sleep(1).constraint("a"));
    advance(ofSeconds(10));

    cluster.node("n1").restartAgent();
    advance(ofMinutes(5));

    assertThat(state(job)).isEqualTo(JobState.PENDING);
    assertThat(hookStarts(HookPoint.REBOOT)).isEmpty();
    assertThat(node("n1").reason().orElseThrow()).contains("the change to a was interrupted");
  }
}
