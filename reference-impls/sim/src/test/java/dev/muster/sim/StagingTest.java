package dev.muster.sim;

import static dev.muster.api.JobState.CANCELLED;
import static dev.muster.api.JobState.COMPLETED;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.TIMEOUT;
import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobUpdate;
import dev.muster.api.NodeSpec;
import dev.muster.api.NodeState;
import dev.muster.api.Partition;
import dev.muster.api.Quota;
import dev.muster.api.QuotaOwner;
import dev.muster.api.RebootSpec;
import dev.muster.api.Reservation;
import dev.muster.api.ReturnToService;
import dev.muster.api.SchedulerException;
import dev.muster.api.SchedulingConfig;
import dev.muster.api.StepSpec;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Short jobs of a deep queue wait on their nodes, and start the moment that a place is free. */
class StagingTest extends FaultStory {
  private static final Duration RUN = ofMillis(50);
  private static final Duration LATENCY = ofMillis(10);

  /** From this index on, tasks take a minute. */
  private int firstLong = Integer.MAX_VALUE;

  StagingTest() {
    config.nodeTimeout(ofSeconds(30));
    parts
        .simulatedStore()
        .program(
            "short",
            (step, rank) ->
                task().sleep(step.id().job().index().orElse(0) < firstLong ? RUN : ofMinutes(1)));
  }

  @Test
  void aPlaceIsNeverIdleWhileTheControllerIsAsked() {
    Job array = begin("n1", array());
    Duration from = now();
    advance(ofSeconds(2));

    assertThat(startsAfter(from)).as("two CPUs, and 50 ms for each").hasSize(80);
    finish(array);
  }

  @Test
  void separateJobsAreStagedToo() {
    start("n1", 2);
    cluster.network().delay(LATENCY, LATENCY);
    List<Job> jobs =
        IntStream.range(0, 150)
            .mapToObj(n -> scheduler.submit(JobSpec.command("short").build()))
            .toList()
            .stream()
            .map(this::await)
            .toList();
    advance(ofSeconds(1));

    assertThat(staged()).isNotEmpty();
    jobs.forEach(job -> assertThat(end(job).state()).isEqualTo(COMPLETED));
    assertThat(seen(Observation.Kind.TASK_STARTED)).hasSize(150);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"long", "not requeueable", "throttled", "licensed", "epilog", "off", "shallow"})
  void nothingIsStagedWhereItIsUnsafeOrGainsNothing(String kind) {
    JobSpec.Builder spec = array();
    switch (kind) {
      case "long" -> spec = sleep(1).array(JobArray.parse("1-300"));
      case "not requeueable" -> spec.requeue(false);
      case "throttled" -> spec.array(JobArray.parse("1-300%2"));
      case "licensed" -> {
        config.scheduling(SchedulingConfig.builder().license("solver", 9).build());
        spec.license("solver", 1);
      }
      case "off" -> config.scheduling(SchedulingConfig.builder().stagesJobs(false).build());
      case "epilog" -> hook(HookPoint.EPILOG, SimulatedHook.taking(Duration.ZERO));
      default -> spec.array(JobArray.parse("1-45"));
    }
    start("n1", 2);
    Job array = submit(spec);

    while (!array.completion().isDone()) {
      assertThat(staged()).isEmpty();
      advance(kind.equals("long") ? ofSeconds(5) : ofMillis(200));
    }
  }

  @Test
  void stagedTasksLeaveRoomForSubmissions() {
    config.maxJobCount(10);
    begin("n1", array());

    assertThat(staged()).hasSizeLessThanOrEqualTo(2);
    assertThat(state(submit(sleep(1)))).isEqualTo(PENDING);
  }

  @Test
  void aStagedJobIsPendingAndSaysWhereItWaits() {
    begin("n1", array());
    JobInfo job = lastStaged();

    assertThat(job.startTime()).isEmpty();
    assertThat(job.nodes()).isEmpty();
    assertThat(node("n1").allocatedCpus()).isEqualTo(2);
    Wait wait = await(scheduler.why(job.id())).waits().get(0);
    assertThat(wait.detail())
        .isEqualTo("it is staged on n1, and starts when a job like it ends there");
    assertThat(wait.deadline()).isPresent();
  }

  @Test
  void itsTimeCountsFromItsRealStart() {
    firstLong = 60;
    start("n1", 2);
    cluster.network().delay(LATENCY, LATENCY);
    Instant origin = clock.wall().minus(now());
    Job array = submit(array().timeLimit(ofSeconds(10)));
    JobId id = array.id().task(60);
    while (staged().stream().noneMatch(job -> job.id().equals(id))) {
      advance(LATENCY);
    }
    JobInfo job = await(await(scheduler.find(id)).completion());

    Duration started = seenOf(id, Observation.Kind.TASK_STARTED).get(0).time();
    assertThat(job.state()).isEqualTo(TIMEOUT);
    assertThat(job.startTime()).contains(origin.plus(started).minus(LATENCY));
    assertThat(seenOf(id, Observation.Kind.SIGNALLED).get(0).time())
        .isEqualTo(started.plusSeconds(10));
  }

  @Test
  void aJobOfHigherPriorityWaitsForOneTaskAtMost() {
    Job array = begin("n1", array());
    Duration submitted = now();
    Job urgent = submit(JobSpec.command("short").tasks(2).priority(1));
    await(urgent.started());

    assertThat(startsAfter(submitted.plus(LATENCY))).isEmpty();
    assertThat(now()).isLessThanOrEqualTo(submitted.plus(RUN).plus(LATENCY.multipliedBy(2)));
    finish(array);
  }

  @Test
  void aPreemptorTakesThePlacesOfStagedJobsToo() {
    config.scheduling(
        SchedulingConfig.builder()
            .partition(Partition.named("low").preemption(Partition.Preemption.REQUEUE).build())
            .partition(Partition.named("high").tier(2).build())
            .build());
    begin("n1", array().partitions("low"));
    Duration submitted = now();
    await(submit(sleep(5).tasks(2).partitions("high")).started());

    assertThat(now()).isLessThan(submitted.plus(MOMENT));
    assertThat(staged()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"drain", "reservation", "quota", "hold", "update", "cancel"})
  void noTaskStartsOnceItsRecallHasArrived(String cause) {
    Job array = begin("n1", array().user("ann"));
    Duration asked = now();
    CompletableFuture<?> request =
        switch (cause) {
          case "drain", "reservation", "quota" -> forbidStarts(cause);
          case "hold" -> scheduler.hold(array.id());
          case "update" ->
              scheduler.update(
                  array.id(), JobUpdate.builder().beginTime(clock.wall().plusSeconds(60)).build());
          default -> scheduler.cancel(array.id());
        };
    await(request);
    advance(ofSeconds(1));

    assertThat(startsAfter(asked.plus(LATENCY))).isEmpty();
    assertThat(staged()).isEmpty();
    assertThat(node("n1").jobs()).isEmpty();
    assertThat(jobs()).allMatch(job -> job.restarts() == 0);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "drain",
        "fail",
        "down",
        "reboot",
        "power",
        "cancel",
        "range",
        "quota",
        "configuration",
        "reservation"
      })
  void noTaskStartsOnceAChangeThatForbidsItIsAnswered(String change) {
    hook(HookPoint.REBOOT, SimulatedHook.taking(ofSeconds(1)).bootingIn(ofMinutes(1)));
    parts.simulatedPower(off -> SimulatedHook.taking(MOMENT), on -> SimulatedHook.taking(MOMENT));
    begin("n1", array().user("ann"));
    cluster.network().hold("n1", ofMillis(300));
    Duration asked = now();
    await(forbidStarts(change));
    Duration answered = now();

    assertThat(staged()).isEmpty();
    advance(ofSeconds(1));
    assertThat(startsAfter(asked)).isNotEmpty();
    assertThat(startsAfter(answered)).isEmpty();
    assertThat(answered).isLessThan(asked.plusSeconds(1));
  }

  @ParameterizedTest
  @ValueSource(strings = {"drain", "down", "reboot", "same rules"})
  void aChangeOfASilentNodeWaitsOnlyUntilItsJobsHaveRunOut(String change) {
    hook(HookPoint.REBOOT, SimulatedHook.taking(ofSeconds(1)));
    begin("n1", array().user("ann"));
    cluster.network().partition("n1");
    Duration asked = now();
    await(forbidStarts(change));
    Duration answered = now();
    assertThat(answered).isBetween(asked.plusSeconds(2), asked.plusSeconds(4));
    advance(ofSeconds(5));

    assertThat(startsAfter(asked)).isNotEmpty();
    assertThat(startsAfter(answered)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"cancel", "range", "quota", "configuration"})
  void aChangeThatASilentNodeMayBelieIsMadeAndNotConfirmed(String change) {
    begin("n1", array().user("ann"));
    cluster.network().partition("n1");
    assertRefused(forbidStarts(change), SchedulerException.Code.OUTCOME_UNKNOWN)
        .withMessageMatching(
            "the change is made, but job .* is staged on n1, which has not said within 10s .*");
    Duration refused = now();
    cluster.network().heal();
    advance(ofSeconds(10));

    assertThat(staged()).isEmpty();
    assertThat(startsAfter(refused)).isEmpty();
  }

  @Test
  void aSilentNodeDelaysNoAnswerAboutOthers() {
    begin("n[1-2]", array());
    JobId elsewhere = lastStagedOn("n2");
    cluster.network().partition("n1");
    var unused = scheduler.cancel(lastStagedOn("n1"));
    Duration asked = now();
    await(scheduler.cancel(elsewhere));
    assertThat(await(scheduler.job(elsewhere)).state()).isEqualTo(CANCELLED);
    await(scheduler.drain("n2", "a fan"));

    assertThat(now()).isLessThan(asked.plusSeconds(1));
  }

  @Test
  void aNodeThatIsSetDownGivesBackWhatItHasNotStarted() {
    begin("n[1-2]", array());
    JobId id = lastStagedOn("n1");
    await(scheduler.down("n1", "a fan"));

    assertThat(await(await(scheduler.find(id)).completion()).restarts()).isZero();
  }

  @ParameterizedTest(name = "the controller restarts: {0}")
  @ValueSource(booleans = {false, true})
  void aSilentNodeThatIsSetDownKeepsNoStagedJob(boolean restart) {
    JobId id = startUnheard();
    var unused = scheduler.down("n1", "a fan");
    advance(MOMENT);
    if (restart) {
      restartControllerAfter(MOMENT);
    }
    advance(ofSeconds(3));

    assertThat(staged()).isEmpty();
    assertThat(await(scheduler.job(id)).restarts()).isEqualTo(1);
  }

  @Test
  void aFaultWhileTheAnswerWaitsDoesNotRepeatTheChange() {
    begin("n1", array().user("ann"));
    cluster.network().hold("n1", ofSeconds(1));
    List<Event> changes = new ArrayList<>();
    scheduler.subscribe(
        0,
        event -> {
          if (event.type() == Event.Type.RECONFIGURED) {
            changes.add(event);
          }
        });
    CompletableFuture<?> version = forbidStarts("configuration");
    advance(MOMENT);
    breaks("controller", 1, entering("Running").or(entering("Completing")));
    Object answer = await(version);

    assertThat(faults).hasSize(1);
    assertThat(staged()).isEmpty();
    advance(MOMENT);
    assertThat(changes)
        .extracting(Event::message)
        .containsExactly("configuration version " + answer);
  }

  @Test
  void lateNewsOfAStartHasTheTimeOfTheStart() {
    JobId id = startUnheard();
    Instant healed = clock.wall();
    cluster.network().heal();
    JobInfo job = await(await(scheduler.find(id)).started());

    assertThat(await(scheduler.why(id)).history())
        .filteredOn(event -> event.message().equals("started on n1"))
        .singleElement()
        .satisfies(
            event -> assertThat(event.time()).isBefore(healed).isEqualTo(job.startTime().get()));
  }

  private CompletableFuture<?> forbidStarts(String change) {
    Quota none = Quota.unlimited().maxRunningJobs(0);
    return switch (change) {
      case "drain" -> scheduler.drain("n1", "root", "a fan");
      case "fail" -> scheduler.fail("n1", "root", "a fan");
      case "down" -> scheduler.down("n1", "a fan");
      case "reboot" -> scheduler.reboot("n1", RebootSpec.asap());
      case "power" -> scheduler.powerDown("n1");
      case "cancel" -> scheduler.cancel(JobId.of(1));
      case "range" -> scheduler.cancel(JobId.of(1), JobArray.parse("2-300"));
      case "same rules" -> scheduler.reconfigure(config.build());
      case "quota" -> scheduler.setQuota(QuotaOwner.user("ann"), none);
      case "configuration" ->
          scheduler.reconfigure(
              config.scheduling(SchedulingConfig.builder().defaultUser(none).build()).build());
      default ->
          scheduler.reserve(
              Reservation.of("r", clock.wall().plusSeconds(60), ofMinutes(9))
                  .nodes("n1")
                  .users("bob")
                  .ignoreJobs(true)
                  .build());
    };
  }

  @Test
  void aReservationIsJudgedOnceItIsKnownWhatHasStarted() {
    begin("n1", array().timeLimit(ofSeconds(30)));
    firstLong = staged().get(5).id().index().orElseThrow();
    cluster.network().hold("n1", ofSeconds(1));
    // The tasks that are known to run end before it, and those that start meanwhile do not.
    var reservation =
        Reservation.of("r", clock.wall().plusMillis(30_020), ofMinutes(9)).nodes("n1").users("bob");

    assertThatThrownBy(() -> await(scheduler.reserve(reservation.build())))
        .hasMessageContaining("job 1_" + firstLong);
  }

  @Test
  void aNodeThatIsToRebootWhenIdleGetsIdle() {
    hook(HookPoint.REBOOT, SimulatedHook.taking(ofSeconds(1)).bootingIn(ofSeconds(1)));
    Job array = begin("n1", array());
    await(scheduler.reboot("n1", RebootSpec.whenIdle()));
    advance(MOMENT);

    assertThat(staged()).isEmpty();
    finish(array);
  }

  @Test
  void tasksBehindLongOnesGoToOtherNodes() {
    firstLong = 100;
    begin("n1", array());
    advance(ofSeconds(2));
    assertThat(staged()).isNotEmpty();
    advance(ofSeconds(2));

    assertThat(staged()).as("they were not reached in time").isEmpty();
    await(scheduler.addNode(NodeSpec.named("n2").cpus(1).build()));
    advance(MOMENT);
    assertThat(node("n2").jobs())
        .singleElement()
        .satisfies(job -> assertThat(job.index()).hasValue(102));
  }

  @Test
  void aNodeWithFreePlacesGetsTheLastTasks() {
    Job array = begin("n1", array());
    Duration added = now();
    await(scheduler.addNode(NodeSpec.named("n2").cpus(400).build()));
    finish(array);

    assertThat(now()).isLessThan(added.plus(ofMillis(200)));
  }

  @Test
  void aCancelledTaskThatHasNotStartedNeverDoes() {
    begin("n1", array());
    JobId id = lastStaged().id();
    await(scheduler.cancel(id));
    JobInfo job = await(await(scheduler.find(id)).completion());
    advance(ofSeconds(1));

    assertThat(job.state()).isEqualTo(CANCELLED);
    assertThat(job.startTime()).isEmpty();
    assertThat(seenOf(id, Observation.Kind.TASK_STARTED)).isEmpty();
  }

  @ParameterizedTest(name = "the controller restarts: {0}")
  @ValueSource(booleans = {false, true})
  void aCancellationThatCrossesTheStartKillsTheTask(boolean restart) {
    JobId id = startUnheard();
    CompletableFuture<Void> cancel = scheduler.cancel(id);
    advance(MOMENT);
    assertThat(cancel).isNotDone();
    if (restart) {
      restartControllerAfter(MOMENT);
    }
    cluster.network().heal();
    JobInfo job = await(await(scheduler.find(id)).completion());

    assertThat(job.state()).isEqualTo(CANCELLED);
    assertThat(job.startTime()).isPresent();
    assertThat(seenOf(id, Observation.Kind.TASK_EXITED)).hasSize(1);
  }

  @Test
  void aHoldThatCrossesTheStartIsRefused() {
    JobId id = startUnheard();
    CompletableFuture<Void> hold = scheduler.hold(id);
    advance(MOMENT);
    cluster.network().heal();

    assertRefused(hold, SchedulerException.Code.WRONG_STATE);
  }

  @Test
  void aRequestDoesNotWaitLongForASilentNode() {
    JobId id = startUnheard();

    assertRefused(scheduler.hold(id), SchedulerException.Code.UNAVAILABLE)
        .withMessageContaining("is staged on n1, which has not said within 10s");
    assertThat(await(scheduler.why(id)).waits())
        .singleElement()
        .satisfies(wait -> assertThat(wait.kind()).isEqualTo(Wait.Kind.NODE_ANSWER));
  }

  @Test
  void aScriptsFirstStepMayOvertakeTheNewsOfItsStart() {
    parts.program(
        "script",
        (step, rank) ->
            step.id().job().index().orElseThrow() % 40 == 0
                ? task().runStep(StepSpec.command("true").build())
                : task().sleep(RUN));
    Job array = begin("n1", JobSpec.command("script").array(JobArray.parse("1-300")));

    assertThat(end(array).state()).isEqualTo(COMPLETED);
    assertThat(seen(Observation.Kind.TASK_STARTED)).hasSize(300 + 7);
  }

  @Test
  void aNodeThatIsCutOffStartsNoneForLong() {
    parts.program(
        "slowing",
        (step, rank) -> task().sleep(now().compareTo(ofSeconds(1)) < 0 ? RUN : ofMillis(900)));
    start("n1", 2);
    submit(JobSpec.command("slowing").array(JobArray.parse("1-300")));
    advanceTo(ofMillis(990));
    int staged = staged().size();
    cluster.network().partition("n1");
    Duration cut = now();
    advance(ofSeconds(20));

    assertThat(startsAfter(cut)).isNotEmpty().hasSizeLessThan(staged);
    assertThat(startsAfter(cut.plusSeconds(2))).isEmpty();
  }

  @Test
  void aFailedNodesStagedJobsMayHaveRunAndLoseNoRequeue() {
    config.maxRequeues(0);
    begin("n[1-2]", array());
    JobId id = lastStagedOn("n1");
    cluster.node("n1").crash();
    JobInfo job = await(await(scheduler.find(id)).completion());

    assertThat(job.state()).isEqualTo(COMPLETED);
    assertThat(job.restarts()).isEqualTo(1);
    assertThat(job.retries()).isZero();
    assertThat(await(scheduler.why(id)).history())
        .anyMatch(
            event ->
                event.message().contains("it was staged, and may have started, when n1 is down"));
  }

  @Test
  void aTaskThatAFailedNodeDidStartKeepsItsPlaceUntilItIsGone() {
    config.returnToService(ReturnToService.ALWAYS);
    JobId id = startUnheard();
    advance(ofSeconds(35));
    assertThat(node("n1").state()).isEqualTo(NodeState.DOWN);
    cluster.network().heal();
    advance(ofSeconds(20));

    int running = 0;
    for (Observation seen : observations) {
      running += seen.kind() == Observation.Kind.TASK_STARTED ? 1 : 0;
      running -= seen.kind() == Observation.Kind.TASK_EXITED ? 1 : 0;
      assertThat(running).isLessThanOrEqualTo(2);
    }
    assertThat(seenOf(id, Observation.Kind.TASK_EXITED)).isNotEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"agent", "upgrade", "controller", "loss"})
  void everyTaskRunsOnceInItsFirstAttempt(String trouble) {
    parts.agentStores();
    Job array = begin("n[1-2]", array());
    switch (trouble) {
      case "agent" -> cluster.node("n1").restartAgent(ofSeconds(1));
      case "upgrade" -> cluster.node("n1").upgradeAgent(ofSeconds(1));
      case "controller" -> restartControllerAfter(ofSeconds(5));
      default -> {
        cluster.network().lose(0.1);
        cluster.network().repeat(0.1);
      }
    }

    finish(await(scheduler.find(array.id())));
  }

  @Test
  void aStoppedAgentGivesBackWhatItHasNotStarted() {
    begin("n[1-2]", array());
    JobId id =
        staged().stream()
            .filter(job -> job.reason().orElseThrow().contains("n1"))
            .toList()
            .get(3)
            .id();
    cluster.node("n1").shutDown();

    assertThat(await(await(scheduler.find(id)).completion()).restarts()).isZero();
  }

  @Test
  void aJobThatEndedInTimeWhileTheControllerWasAwayIsNoTimeout() {
    parts.agentStores();
    Job array = begin("n1", array().timeLimit(ofSeconds(1)));
    restartControllerAfter(ofMinutes(2));

    finish(await(scheduler.find(array.id())));
  }

  private static JobSpec.Builder array() {
    return JobSpec.command("short").array(JobArray.parse("1-300"));
  }

  /** Submits an array, and lets it run until some of its tasks are staged. */
  private Job begin(String nodes, JobSpec.Builder spec) {
    start(nodes, 2);
    cluster.network().delay(LATENCY, LATENCY);
    Job array = submit(spec);
    advance(ofMillis(1205));
    assertThat(staged()).isNotEmpty();
    return array;
  }

  /**
   * Has a long task start that the controller, which no longer hears its node, takes for staged.
   */
  private JobId startUnheard() {
    Job array = begin("n1", array());
    JobId id = staged().get(3).id();
    firstLong = id.index().orElseThrow();
    cluster.network().mute("n1");
    advance(ofMillis(500));
    assertThat(seenOf(id, Observation.Kind.TASK_STARTED)).hasSize(1);
    assertThat(await(scheduler.job(array.id().task(firstLong))).state()).isEqualTo(PENDING);
    return id;
  }

  private void finish(Job array) {
    assertThat(end(array).state()).isEqualTo(COMPLETED);
    assertThat(jobs()).allMatch(job -> job.restarts() == 0);
    assertThat(
            seen(Observation.Kind.TASK_STARTED).stream()
                .map(StagingTest::jobOf)
                .filter(id -> id.array().isPresent()))
        .hasSize(300)
        .doesNotHaveDuplicates();
  }

  private List<JobInfo> jobs() {
    return await(scheduler.jobs(JobQuery.all())).items();
  }

  private List<JobInfo> staged() {
    return jobs().stream()
        .filter(
            job -> job.state() == PENDING && job.reason().orElseThrow().startsWith("it is staged"))
        .toList();
  }

  private JobId lastStagedOn(String node) {
    return staged().stream()
        .filter(job -> job.reason().orElseThrow().contains(node))
        .reduce((first, later) -> later)
        .orElseThrow()
        .id();
  }

  private JobInfo lastStaged() {
    return staged().get(staged().size() - 1);
  }

  /** The starts of array tasks after a moment. */
  private List<Observation> startsAfter(Duration time) {
    return seen(Observation.Kind.TASK_STARTED).stream()
        .filter(seen -> seen.time().compareTo(time) > 0 && jobOf(seen).array().isPresent())
        .toList();
  }

  private List<Observation> seenOf(JobId job, Observation.Kind kind) {
    return seen(kind).stream().filter(seen -> jobOf(seen).equals(job)).toList();
  }

  private static JobId jobOf(Observation seen) {
    return seen.job().orElseThrow().id();
  }
}
