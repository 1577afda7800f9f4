package dev.muster.sim;

import static dev.muster.sim.SimulatedHook.failing;
import static dev.muster.sim.SimulatedHook.taking;
import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ZERO;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.api.Allocation;
import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeSpec;
import dev.muster.api.NodeState;
import dev.muster.api.ReturnToService;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulerException;
import dev.muster.api.Signal;
import dev.muster.api.spi.HookPoint;
import dev.muster.spi.features.FeatureRules;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Ways in which other schedulers have been reported to lose or repeat work over a restart. */
class ReportedRestartFailuresTest extends ClusterStory {
  /** What a job is waiting for, in the order that one job goes through them. */
  enum Stage {
    POWER_UP,
    FEATURES,
    REBOOT,
    PROLOG,
    LAUNCH,
    RUNNING,
    TERMINATING,
    KILLING,
    EPILOG
  }

  @BeforeEach
  void everybodyHasAStore() {
    parts.simulatedStore().agentStores();
  }

  private Job again(Job job) {
    return await(scheduler.find(job.id()));
  }

  // A wait that nobody will ever end.

  @ParameterizedTest
  @EnumSource
  void aControllerThatCrashesInAnyStateLeavesNoWaitThatNobodyEnds(Stage stage) {
    Duration each = ofSeconds(10);
    parts.node(NodeSpec.named("n1").startsPoweredDown(true).build());
    parts.simulatedPower(suspend -> taking(ZERO), resume -> taking(ZERO).bootingIn(each));
    parts.simulatedFeatures(
        SimulatedFeatures.of(FeatureRules.builder().offer("a").build())
            .applying(change -> taking(each)));
    hook(HookPoint.REBOOT, taking(ZERO).bootingIn(each));
    hook(HookPoint.PROLOG, taking(each));
    hook(HookPoint.EPILOG, taking(each));
    parts.program("work", task().startingAfter(each).unkillable().hang());
    start();
    Job job = submit(JobSpec.command("work").constraint("a").timeLimit(ofSeconds(40)));
    clock.schedule(ofSeconds(110), () -> cluster.node("n1").unstick());
    while (!isIn(stage, job)) {
      assertThat(state(job).isEnded()).as("it ended before %s", stage).isFalse();
      advance(ofSeconds(1));
    }

    restartControllerAfter(ofSeconds(12)); // Long enough for what was awaited to happen unheard.
    JobInfo done = end(again(job));

    assertThat(done.state()).isEqualTo(JobState.TIMEOUT);
    assertThat(done.restarts()).isZero();
    assertThat(now()).isLessThan(ofMinutes(3));
    assertThat(seen(Observation.Kind.TASK_STARTED)).hasSize(1);
    assertThat(hookStarts(HookPoint.PROLOG)).hasSize(1);
    assertThat(hookStarts(HookPoint.EPILOG)).hasSize(1);
    assertIdle("n1");
  }

  private boolean isIn(Stage stage, Job job) {
    return (stage != Stage.RUNNING || !seen(Observation.Kind.TASK_STARTED).isEmpty())
        && (stage != Stage.FEATURES
            || seen(Observation.Kind.CALL_STARTED).stream()
                .anyMatch(call -> call.feature().isPresent()))
        && why(job).waits().stream().anyMatch(wait -> wait.kind().name().equals(stage.name()));
  }

  @Test
  void aKillOfATaskStuckInLaunchEndsThoughItsConfirmationWasLostInACrash() {
    parts.program("slow", task().startingAfter(ofSeconds(20)).hang());
    start("n1", 1);
    Job job = submit(JobSpec.command("slow"));
    cancel(job);

    restartControllerAfter(ofSeconds(30));

    assertThat(end(again(job)).state()).isEqualTo(JobState.CANCELLED);
    assertThat(times(Signal.TERM)).hasSize(1);
    assertIdle("n1");
  }

  @ParameterizedTest
  @ValueSource(ints = {-5, 5})
  void settingTheWallClockBeforeARestartMovesNoDeadline(int hours) {
    start("n1", 2);
    Allocation allocation = allocate(JobSpec.allocation().timeLimit(ofMinutes(10)));
    submit(endless().timeLimit(ofMinutes(5)));
    clock.jumpWall(Duration.ofHours(hours));
    advance(ofMinutes(1));
    run(allocation, sleepStep(0));

    cluster.node("n1").restartAgent();
    restartControllerAfter(ofSeconds(30));

    assertThat(end(again(allocation)).state()).isEqualTo(JobState.TIMEOUT);
    assertNow(ofMinutes(10));
    assertThat(times(Signal.TERM)).containsExactly(ofMinutes(5));
  }

  @Test
  void theGraceAfterARestartIsNotGivenToAStepThatStartsInIt() {
    config.retryInterval(ofSeconds(1));
    start("n1", 1);
    Allocation job = allocate(JobSpec.allocation().timeLimit(ofSeconds(10)));

    restartControllerAfter(ofSeconds(5));
    launch(job, endlessStep());
    end(again(job));

    assertThat(times(Signal.TERM)).containsExactly(ofSeconds(10));
  }

  @Test
  void aNodeThatIsOffIsNotTakenForOnWhenTheRepeatedCallToSuspendItFails() {
    AtomicInteger calls = new AtomicInteger();
    parts.simulatedPower(
        suspend -> calls.getAndIncrement() == 0 ? taking(ZERO) : failing(ZERO, "it is off already"),
        resume -> taking(ZERO));
    start("n1", 1);
    await(scheduler.powerDown("n1"));
    advance(ofSeconds(1));

    restartControllerAfter(ofSeconds(1));
    advance(ofMinutes(10));

    assertThat(node("n1").flags()).contains(NodeFlag.POWERED_DOWN);
    assertThat(node("n1").state()).isNotEqualTo(NodeState.DOWN);
    assertThat(node("n1").reason().orElseThrow()).contains("it is off already");
  }

  // Controller and node disagree about what is running.

  @Test
  void aRestartedAgentAndARestartedControllerAgreeOnWhatRuns() {
    start("n1", 3);
    Job ending = submit(sleep(20));
    Job running = submit(sleep(100));
    Job cancelled = submit(endless());
    cluster.node("n1").restartAgent(ofSeconds(30));
    cancel(cancelled);

    restartControllerAfter(ofSeconds(40));
    advance(ofSeconds(1));

    assertThat(node("n1").jobs()).containsExactly(running.id());
    assertThat(state(ending)).isEqualTo(JobState.COMPLETED);
    assertThat(state(cancelled)).isEqualTo(JobState.CANCELLED);
    assertThat(end(again(running)).state()).isEqualTo(JobState.COMPLETED);
    assertThat(seen(Observation.Kind.TASK_STARTED)).hasSize(3);
  }

  @Test
  void aJobThatWasRequeuedWhileItsAgentWasAwayIsKilledWhenItIsAdopted() {
    config.returnToService(ReturnToService.ALWAYS);
    hook(HookPoint.EPILOG, taking(ZERO));
    start("n[1-2]", 1);
    Job job = submit(endless());

    cluster.node("n1").restartAgent(ofMinutes(10));
    advance(ofMinutes(11));

    assertThat(info(job).nodes()).containsExactly("n2");
    assertThat(seen(Observation.Kind.CONTAINER_DESTROYED))
        .extracting(Observation::machine)
        .containsExactly("n1");
    assertThat(nodesThatRan(HookPoint.EPILOG)).containsExactly("n1");
    assertIdle("n1");
  }

  // A request times out but took effect.

  @Test
  void aSubmissionWhoseOutcomeWasUnknownRunsOnceWhenItIsRepeatedToTheNextController() {
    start("n1", 2);
    cluster.store().loseAnswers(ofSeconds(5));
    assertRefused(
        scheduler.submit(sleep(1).key("nightly").build()), SchedulerException.Code.OUTCOME_UNKNOWN);

    restartControllerAfter(ofSeconds(5));
    assertThat(await(scheduler.jobs(JobQuery.all())).items()).hasSize(1);
    Job repeated = submit(sleep(1).key("nightly"));

    assertThat(repeated.id()).isEqualTo(JobId.of(1));
    assertThat(end(repeated).state()).isEqualTo(JobState.COMPLETED);
    assertThat(seen(Observation.Kind.TASK_STARTED)).hasSize(1);
  }

  // A deposed controller still thinks it leads.

  @Test
  void noneOfSeveralDeposedControllersChangesAnything() {
    start("n1", 2);
    Job job = submit(sleep(60));
    List<Scheduler> deposed = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      deposed.add(cluster.scheduler());
      cluster.startController();
      advance(MOMENT);
    }
    scheduler = cluster.scheduler();

    for (Scheduler old : deposed) {
      assertThatExceptionOfType(SchedulerException.class)
          .isThrownBy(() -> await(old.cancel(job.id())));
    }

    assertThat(end(again(job)).state()).isEqualTo(JobState.COMPLETED);
    assertThat(times(Signal.TERM)).isEmpty();
  }
}
