package dev.muster.sim;

import static dev.muster.api.SchedulerException.Code.INTERNAL;
import static dev.muster.api.SchedulerException.Code.LIMIT;
import static dev.muster.api.SchedulerException.Code.UNAVAILABLE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.JobUpdate;
import dev.muster.api.Page;
import dev.muster.api.Scheduler;
import dev.muster.api.StepSpec;
import dev.muster.api.Wait;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.PartRecord;
import dev.muster.api.spi.Policy;
import dev.muster.api.spi.QueuedJob;
import dev.muster.core.Client;
import dev.muster.core.StoreRepair;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The environments and scripts of a long queue stay in the store until their jobs get nodes. */
class StowedSpecTest extends FaultStory {
  /** Jobs may take 730 KB of this, and the environments of those that wait 52 KB. */
  private static final int HEAP = 4 << 20;

  private static final String PADDING = "x".repeat(2_000);

  private final MemoryStore store = new MemoryStore();
  private final List<StepSpec> started = new ArrayList<>();
  private Duration taskTime = ofSeconds(1);

  @BeforeEach
  void theStoreKeepsParts() {
    store.hasParts = true;
    config.endedJobsKept(5);
    parts.controllerHeap(HEAP).store(store);
    parts.program(
        "look",
        (step, rank) -> {
          started.add(step.spec());
          return SimulatedTask.task().sleep(taskTime);
        });
  }

  private static Map<String, String> environment(Object mark) {
    return Map.of("BULK", "<" + mark + ">" + PADDING);
  }

  private static JobSpec.Builder look(Object mark) {
    return JobSpec.command("look").environment(environment(mark));
  }

  /** One held array uses up the share of memory, so every job after it is stowed. */
  private void startCrowded() {
    start("node1", 1);
    submit(sleep(1).environment("V", "v".repeat(60_000)).array(JobArray.parse("1")).held(true));
  }

  private List<Job> submitHeld(int count) {
    return IntStream.range(0, count).mapToObj(i -> submit(look(i).held(true))).toList();
  }

  private boolean isInJournal(Object mark) {
    return store.entries.values().stream()
        .anyMatch(entry -> new String(entry.bytes(), ISO_8859_1).contains("<" + mark + ">"));
  }

  @Test
  void aQueueWhoseEnvironmentsExceedTheHeapRestartsWithoutThemAndRunsEachJobWithItsOwn() {
    start("node1", 1);
    await(scheduler.drain("node1", "ann", "to fill the queue"));
    List<Job> jobs = IntStream.range(0, 400).mapToObj(i -> submit(look(i))).toList();

    restartControllerAfter(ofSeconds(1));

    assertThat(store.partReads).isZero();
    assertThat(store.bytes()).isLessThan(400 * PADDING.length() / 3);
    await(scheduler.undrain("node1", "ann"));
    assertThat(await(await(scheduler.find(jobs.get(399).id())).completion()).state())
        .isEqualTo(JobState.COMPLETED);
    assertThat(started)
        .extracting(StepSpec::environment)
        .isEqualTo(IntStream.range(0, 400).mapToObj(StowedSpecTest::environment).toList());
    assertThat(store.partsWritten).isLessThanOrEqualTo(400);
  }

  @Test
  void withNoPlaceForThemInTheStoreSuchAQueueIsRefused() {
    store.hasParts = false;
    start("node1", 1);
    var answers =
        IntStream.range(0, 400)
            .mapToObj(i -> scheduler.submit(look(i).held(true).build()))
            .toList();

    assertRefused(answers.get(399), LIMIT);
  }

  @Test
  void aStoreThatHidesThePartsOfItsJobsIsRefusedAndLosesNothing() {
    startCrowded();
    Job job = submit(look("a").held(true));
    cluster.crashController();

    store.hasParts = false;
    assertThatThrownBy(cluster::startController).hasStackTraceContaining("has no parts()");

    store.hasParts = true;
    cluster.startController();
    scheduler = cluster.scheduler();
    assertThat(info(job).spec().environment()).isEqualTo(environment("a"));
  }

  @Test
  void anotherUserIsNotShownThePartsOfAStowedJob() {
    startCrowded();
    Job job =
        submit(
            JobSpec.script("#!/bin/sh\n# <a>" + PADDING)
                .environment(environment("a"))
                .user("ann")
                .held(true));
    assertThat(isInJournal("a")).isFalse();
    Daemon process = new Daemon(clock);
    Scheduler bob =
        Client.builder(process, cluster.network().connect(Address.user("bob", 1), process))
            .executors(process.executors())
            .start()
            .scheduler();
    Runnable check =
        () -> {
          List<JobInfo> seen =
              new ArrayList<>(await(bob.jobs(JobQuery.all().withWholeSpecs())).items());
          seen.add(await(bob.job(job.id())));
          assertThat(seen).hasSize(3);
          for (JobInfo info : seen) {
            assertThat(info.spec().environment()).isEmpty();
            assertThat(info.spec().program().size()).isLessThan(PADDING.length());
          }
        };

    check.run();
    cancel(job);
    advance(ofMinutes(30));
    assertThat(store.jobs).hasSize(1);
    check.run();
  }

  @Test
  void aJobThatMemoryCouldNotHoldAtItsStartIsRefused() {
    startCrowded();

    assertRefused(
        scheduler.submit(look("a").environment("MORE", "y".repeat(1 << 20)).build()), LIMIT);
  }

  @Test
  void onlyTheFirstJobOfALaneWaitsForTheStore() {
    startCrowded();
    Job first = submit(sleep(10));
    List<Job> jobs = IntStream.range(0, 20).mapToObj(i -> submit(look(i))).toList();

    end(first);
    end(jobs.get(19));

    assertThat(jobs)
        .filteredOn(job -> states(job).contains(JobState.CONFIGURING))
        .containsExactly(jobs.get(0));
  }

  @Test
  void lanesThatTakeTurnsDoNotEvictWhatWasReadAheadForEachOther() {
    parts.controllerHeap(16 << 20); // There is room to read 18 jobs ahead.
    start("node1", 1);
    submit(sleep(1).environment("V", "v".repeat(250_000)).array(JobArray.parse("1")).held(true));
    submit(sleep(60));
    List<Job> jobs =
        IntStream.range(0, 100)
            .mapToObj(i -> submit(look(i).timeLimit(ofMinutes(1 + i % 4))))
            .toList();

    end(jobs.get(99));

    assertThat(jobs).filteredOn(job -> states(job).contains(JobState.CONFIGURING)).hasSize(4);
  }

  @Test
  void shortJobsThatWereReadAheadAreStagedWithTheirOwnEnvironments() {
    taskTime = ofMillis(10);
    startCrowded();
    submit(sleep(60));
    List<Job> jobs = IntStream.range(0, 200).mapToObj(i -> submit(look(i))).toList();

    end(jobs.get(50));

    assertThat(await(scheduler.jobs(JobQuery.all())).items())
        .anyMatch(job -> job.reason().orElse("").contains("staged on node1"));
    end(jobs.get(199));
    assertThat(started)
        .extracting(StepSpec::environment)
        .isEqualTo(IntStream.range(0, 200).mapToObj(StowedSpecTest::environment).toList());
  }

  @Test
  void snapshotsOfAStowedJobAreWholeAndAListingReadsNothing() {
    startCrowded();
    String script = "#!/bin/sh\n# <script>" + PADDING;
    Job both = submit(JobSpec.script(script, "a").environment(environment("both")).held(true));
    Job onlyScript = submit(JobSpec.script(script, "b").environment("A", "b").held(true));
    Job onlyEnvironment =
        submit(JobSpec.function("f", new byte[] {7}).environment(environment("f")).held(true));
    assertThat(isInJournal("script") || isInJournal("both") || isInJournal("f")).isFalse();
    assertThat(store.partsWritten).isEqualTo(3);
    assertThat(await(scheduler.jobs(JobQuery.all())).items()).hasSize(4);
    assertThat(store.partReads).isZero();
    Runnable check =
        () -> {
          assertThat(info(both).spec().environment()).isEqualTo(environment("both"));
          assertThat(info(both).spec().program().bytes()).asString(ISO_8859_1).isEqualTo(script);
          assertThat(info(onlyScript).spec().environment()).isEqualTo(Map.of("A", "b"));
          assertThat(info(onlyScript).spec().program().arguments()).containsExactly("b");
          assertThat(await(scheduler.jobs(JobQuery.all().withWholeSpecs())).items())
              .hasSize(4)
              .noneMatch(job -> job.spec().isAbridged());
          assertThat(info(onlyEnvironment).spec().program().bytes()).containsExactly(7);
        };

    check.run();
    restartControllerAfter(ofSeconds(1));
    check.run();
    for (Job job : List.of(both, onlyScript, onlyEnvironment)) {
      Job handle = await(scheduler.find(job.id()));
      cancel(handle);
      assertThat(await(handle.started()).spec().isAbridged()).isFalse();
      assertThat(await(handle.completion()).spec().isAbridged()).isFalse();
    }
    advance(ofMinutes(30));
    assertThat(store.jobs).hasSize(3);
    check.run();
    assertThat(end(await(scheduler.find(both.id()))).spec().environment())
        .isEqualTo(environment("both"));
  }

  @Test
  void aPageOfWholeSpecsStaysSmallAlsoForTheHost() {
    startCrowded();
    for (int i = 0; i < 40; i++) {
      submit(look(i).environment("MORE", "y".repeat(90_000)).held(true));
    }

    Page<JobInfo> page = await(scheduler.jobs(JobQuery.all().withWholeSpecs()));

    assertThat(page.items()).hasSizeLessThan(30);
    assertThat(page.next()).isPresent();
  }

  @Test
  void anAdmissionSeesTheWholeSpecOfAnUpdateAndTheJobKeepsItsChanges() {
    List<JobSpec> asked = new ArrayList<>();
    parts.admission(
        request -> {
          asked.add(request.spec());
          return completedFuture(request.spec());
        });
    startCrowded();
    Job job = submit(look("a").held(true));

    JobInfo updated = await(scheduler.update(job.id(), JobUpdate.builder().name("new").build()));

    assertThat(asked.get(2).environment()).isEqualTo(environment("a"));
    assertThat(updated.spec().environment()).isEqualTo(environment("a"));
    assertThat(isInJournal("a")).isFalse();
    await(scheduler.release(job.id()));
    assertThat(end(job).spec().name()).isEqualTo("new");
    assertThat(started).extracting(StepSpec::environment).containsExactly(environment("a"));
  }

  @Test
  void aHostsPolicyIsShownWholeSpecs() {
    List<Map<String, String>> seen = new ArrayList<>();
    parts.policy(
        new Policy() {
          @Override
          public String name() {
            return "curious";
          }

          @Override
          public double rank(QueuedJob job) {
            seen.add(job.spec().environment());
            return 0;
          }
        });
    startCrowded();

    end(submit(look("a")));

    assertThat(seen).containsOnly(environment("a"));
  }

  @Test
  void aJobThatWaitsForTheStoreSaysSoAndGoesOnAfterARestart() {
    List<Map<String, String>> inProlog = new ArrayList<>();
    parts.hook(
        HookPoint.CONTROLLER_PROLOG,
        request -> {
          inProlog.add(request.job().orElseThrow().spec().environment());
          return completedFuture(null);
        });
    startCrowded();
    Job job = submit(look("a").held(true));
    store.partsAreUnreadable = true;

    await(scheduler.release(job.id()));
    advance(ofSeconds(5));

    assertThat(waitOf(job, Wait.Kind.SPEC))
        .asString()
        .contains("from the store", "Input/output error", "In 25s it will give its nodes back");
    assertRefused(scheduler.job(job.id()), UNAVAILABLE).withMessageContaining("Input/output error");
    restartControllerAfter(ofSeconds(1));
    store.partsAreUnreadable = false;
    JobInfo ended = end(await(scheduler.find(job.id())));
    assertThat(ended.state()).isEqualTo(JobState.COMPLETED);
    assertThat(ended.restarts()).isZero();
    assertThat(inProlog).containsExactly(environment("a"));
    assertThat(started).extracting(StepSpec::environment).containsExactly(environment("a"));
  }

  @Test
  void atTheDeadlineItGivesItsNodesBackAndIsRequeued() {
    startCrowded();
    Job job = submit(look("a").held(true));
    store.partsAreUnreadable = true;
    await(scheduler.release(job.id()));

    advance(ofSeconds(31));
    store.partsAreUnreadable = false;

    JobInfo ended = end(job);
    assertThat(ended.state()).isEqualTo(JobState.COMPLETED);
    assertThat(ended.attempts().get(0).reason().orElseThrow())
        .contains("could not be read from the state store", "Input/output error");
    assertThat(started).hasSize(1);
  }

  @Test
  void anOutageOfTheWholeStoreCostsNoAttempt() {
    startCrowded();
    Job job = submit(look("a").held(true));
    store.partsAreUnreadable = true;
    await(scheduler.release(job.id()));
    store.failure = new IOException("no connection");

    advance(ofMinutes(2));
    store.failure = null;
    store.partsAreUnreadable = false;

    assertThat(end(job).restarts()).isZero();
    assertThat(started).hasSize(1);
  }

  @Test
  void aJobThatIsCancelledMeanwhileNeverStarts() {
    startCrowded();
    Job job = submit(look("a").held(true));
    store.partsAreUnreadable = true;
    await(scheduler.release(job.id()));

    cancel(job);

    assertThat(end(job).spec().isAbridged()).isTrue();
    store.partsAreUnreadable = false;
    advance(ofMinutes(1));
    assertThat(state(job)).isEqualTo(JobState.CANCELLED);
    assertThat(started).isEmpty();
    assertIdle("node1");
  }

  @Test
  void aJobWhoseEnvironmentIsDamagedFailsAndSaysWhy() {
    startCrowded();
    Job job = submit(look("a").held(true));
    store.parts.byId.values().forEach(part -> part.bytes().orElseThrow()[100]++);

    await(scheduler.release(job.id()));

    JobInfo ended = end(job);
    assertThat(ended.state()).isEqualTo(JobState.FAILED);
    assertThat(ended.reason().orElseThrow()).contains("missing from the state store, or damaged");
    assertThat(ended.spec().isAbridged()).isTrue();
    assertThat(started).isEmpty();
  }

  @Test
  void aPartStaysWhileAnyJobOrRecordHasItAndThenExpires() {
    config.archiveRetention(ofMinutes(30));
    startCrowded();
    Job early = submit(look("a").held(true));
    Job late = submit(look("a").held(true));
    end(submit(look("ran")));
    cancel(early);
    restartControllerAfter(ofSeconds(1));

    advance(ofMinutes(60));
    assertThat(store.parts.byId).hasSize(1);
    await(scheduler.cancel(late.id()));
    advance(ofMinutes(29));

    assertThat(info(late).spec().environment()).isEqualTo(environment("a"));
    advance(ofMinutes(20));
    assertThat(store.parts.byId).isEmpty();
  }

  @Test
  void aJobThatIsRemovedForBreakingTheControllerLeavesNoPartBehind() {
    config.archiveRetention(ofMinutes(1));
    startCrowded();
    Job job = submit(look("a").beginTime(clock.wall().plusSeconds(5)));
    assertThat(store.parts.byId).hasSize(1);

    breaks(CONTROLLER, ALWAYS, transition -> transition.job().equals(Optional.of(job.id())));

    assertRefused(job.completion(), INTERNAL).withMessageContaining("is lost");
    advance(ofMinutes(15));
    assertThat(store.parts.byId).isEmpty();
  }

  @Test
  void theArchiveHasAnArraysEnvironmentOnceForAsLongAsItsLastTask() {
    config.archiveRetention(ofMinutes(30));
    start("node1", 1);

    Job array = submit(sleep(60).environment(environment("a")).array(JobArray.parse("1-50")));
    end(array);
    advance(ofMinutes(29));

    assertThat(store.jobs.values())
        .isNotEmpty()
        .noneMatch(record -> new String(record.bytes(), ISO_8859_1).contains("<a>"));
    assertThat(store.partsWritten).isLessThan(8);
    assertThat(await(scheduler.job(array.id().task(50))).spec().environment())
        .isEqualTo(environment("a"));
    advance(ofMinutes(20));
    assertThat(store.parts.byId).isEmpty();
  }

  @Test
  void thePartsOfJobsThatAreArchivedAtOnceAreSpreadOverCommits() {
    config.endedJobsKept(100);
    parts.controllerHeap(1 << 30);
    start("node1", 1);
    String bulk = "y".repeat(600_000);
    List<Job> pairs =
        IntStream.range(0, 20)
            .mapToObj(i -> submit(look(i / 2).environment("MORE", bulk).held(true)))
            .toList();
    pairs.forEach(this::cancel);

    restartControllerAfter(ofMinutes(30));
    advance(ofMinutes(30));

    assertThat(store.partsWritten).isEqualTo(10);
    assertThat(store.mostPartsInAnEntry).isEqualTo(4);
  }

  @Test
  void aRepairSaysWhatOfTheArchiveTheNewStoreHasNoPlaceFor() throws IOException {
    config.archiveRetention(ofDays(1));
    start("node1", 1);
    List.of(submit(look("a")), submit(look("a")), submit(sleep(1))).forEach(this::end);
    advance(ofMinutes(10));
    cluster.close();
    MemoryStore noArchive = new MemoryStore();
    noArchive.hasArchive = false;

    assertThat(StoreRepair.copy(store, new MemoryStore(), VirtualClock.seeded(0)))
        .containsExactly(
            "The new store has no table of parts, and so lacks the environment, script or input"
                + " of 2 archived jobs.");
    assertThat(StoreRepair.copy(store, noArchive, VirtualClock.seeded(0)))
        .containsExactly("The new store has no archive, and so lacks 3 jobs.");
  }

  @Test
  void aRepairCopiesPartsDropsTheJobsOfALostOneAndLetsGoOfOrphans() throws IOException {
    config.archiveRetention(ofDays(1));
    startCrowded();
    List<Job> jobs = submitHeld(2);
    long lastOfThose = store.entries.lastKey();
    submit(look("orphan").held(true));
    cluster.close();
    store.entries.tailMap(lastOfThose, false).clear();
    store.parts.byId.values().iterator().next().bytes().orElseThrow()[100]++;
    MemoryStore repaired = new MemoryStore();
    repaired.hasParts = true;

    List<String> losses = StoreRepair.copy(store, repaired, VirtualClock.seeded(0));

    assertThat(losses)
        .hasSize(2)
        .contains(
            "Job " + jobs.get(0).id() + " is lost: its environment, script or input is missing.");
    assertThat(repaired.parts.byId.values())
        .extracting(part -> part.lastUse().equals(PartRecord.IN_USE))
        .containsExactly(true, false);
    parts.store(repaired);
    start();
    assertThat(info(jobs.get(1)).spec().environment()).isEqualTo(environment(1));
  }
}
