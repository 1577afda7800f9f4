package dev.muster.sim;

import static dev.muster.api.SchedulerException.Code.INVALID;
import static dev.muster.api.SchedulerException.Code.LIMIT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.muster.api.Allocation;
import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Scheduler;
import dev.muster.api.Step;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.JournalEntry;
import dev.muster.core.Client;
import dev.muster.core.StoreRepair;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** An environment or script that jobs have in common is held, stored and sent once. */
class SpecSharingTest extends ClusterStory {
  private static final String PADDING = "x".repeat(10_000);
  private static final String SCRIPT = "#!/bin/sh\n# <script>" + PADDING;

  private final MemoryStore store = new MemoryStore();
  private final StringBuilder sent = new StringBuilder();
  private int clients;

  /** A new object each time, whose copies can be counted among bytes by its mark. */
  private static Map<String, String> environment(Object mark) {
    return Map.of("BULK", "<" + mark + ">" + PADDING);
  }

  private static JobSpec.Builder held(Object mark) {
    return sleep(1).environment(environment(mark)).held(true);
  }

  private static JobSpec.Builder scriptWith(int argument) {
    return JobSpec.script(SCRIPT, "" + argument).environment(environment("a")).held(true);
  }

  private static long copies(Object mark, CharSequence bytes) {
    return Pattern.compile("<" + mark + ">").matcher(bytes).results().count();
  }

  private static long copies(Object mark, MemoryStore store) {
    return store.entries.values().stream().mapToLong(entry -> copies(mark, entry)).sum();
  }

  private static long copies(Object mark, JournalEntry entry) {
    return copies(mark, new String(entry.bytes(), ISO_8859_1));
  }

  /** A repair copies only the facts that still hold. */
  private MemoryStore liveFacts() throws IOException {
    advance(MOMENT);
    MemoryStore copy = new MemoryStore();
    assertThat(StoreRepair.copy(store, copy, VirtualClock.seeded(0))).isEmpty();
    return copy;
  }

  private void startWithStore() {
    parts.store(store);
    start("node1", 4);
  }

  private List<Job> submit(Scheduler to, int count, IntFunction<JobSpec.Builder> spec) {
    return IntStream.range(0, count)
        .mapToObj(i -> to.submit(spec.apply(i).build()))
        .toList()
        .stream()
        .map(this::await)
        .toList();
  }

  private Scheduler connect(String user) {
    cluster
        .network()
        .alter(
            bytes -> {
              sent.append(new String(bytes, ISO_8859_1));
              return bytes;
            });
    Daemon process = new Daemon(clock);
    return Client.builder(
            process, cluster.network().connect(Address.user(user, ++clients), process))
        .executors(process.executors())
        .start()
        .scheduler();
  }

  /** Has jobs come and go until all the entries that the store has now are deleted. */
  private void rollTheSnapshot() {
    long entry = store.entries.lastKey();
    for (int i = 0; store.entries.firstKey() <= entry; i++) {
      assertThat(i).isLessThan(1000);
      cancel(submit(held(i)));
      advance(MOMENT);
    }
  }

  private void cancelAndArchive(List<Job> jobs) {
    jobs.forEach(this::cancel);
    advance(ofMinutes(10));
  }

  @Test
  void equalEnvironmentsAndScriptsAreOneObjectAlsoAfterARestart() {
    startWithStore();
    List<Job> jobs = new ArrayList<>(submit(scheduler, 2, SpecSharingTest::scriptWith));
    jobs.addAll(submit(connect("ann"), 2, i -> scriptWith(2 + i)));

    for (int run = 0; run < 2; run++) {
      JobSpec first = info(jobs.get(0)).spec();
      assertThat(first.environment()).isEqualTo(environment("a"));
      assertThat(first.program().bytes()).asString(ISO_8859_1).isEqualTo(SCRIPT);
      for (int i = 1; i < jobs.size(); i++) {
        JobSpec spec = info(jobs.get(i)).spec();
        assertThat(spec.environment()).isSameAs(first.environment());
        assertThat(spec.program().withArguments(List.of()))
            .isSameAs(first.program().withArguments(List.of()));
        assertThat(spec.program().arguments()).containsExactly("" + i);
      }
      restartControllerAfter(ofSeconds(1));
    }
  }

  @Test
  void allSessionsTogetherRememberOnlyAShareOfTheHeap() {
    parts.controllerHeap(64 << 20);
    start("node1", 4);
    submit(connect("ann"), 2, i -> held("early"));
    for (int i = 0; i < 100; i++) {
      await(connect("ann").eventCursor());
    }

    List<Job> late = submit(connect("ann"), 2, i -> held("late"));

    assertThat(copies("early", sent)).isOne();
    assertThat(copies("late", sent)).isEqualTo(2);
    assertThat(info(late.get(1)).spec().environment()).isEqualTo(environment("late"));
  }

  @Test
  void environmentsThatOnlyLookAlikeStayApart() {
    startWithStore();
    Map<String, String> forwards = new LinkedHashMap<>(environment("a"));
    forwards.put("B", "b");
    Map<String, String> backwards = new LinkedHashMap<>(Map.of("B", "b"));
    backwards.putAll(environment("a"));
    List<Map<String, String>> all =
        List.of(
            environment("Aa"),
            environment("BB"), // It has the same hash code.
            environment("\udc80"),
            environment("\udc81"), // Both are a question mark in UTF-8.
            forwards,
            backwards,
            Map.of("A", "B" + PADDING),
            Map.of("AB", PADDING));

    List<Job> jobs =
        submit(connect("ann"), all.size(), i -> sleep(1).environment(all.get(i)).held(true));
    restartControllerAfter(ofSeconds(1));

    for (int i = 0; i < all.size(); i++) {
      assertThat(info(jobs.get(i)).spec().environment()).containsExactlyEntriesOf(all.get(i));
    }
  }

  @Test
  void theyAreChargedOnceAndUntilTheirLastJobLeaves() {
    parts.controllerHeap(4 << 20);
    startWithStore();

    // Each would count 20 KB if it paid for its own, and there is room for 700 KB.
    List<Job> alike = submit(scheduler, 300, SpecSharingTest::scriptWith);
    restartControllerAfter(ofSeconds(1));
    cancel(submit(scriptWith(0)));
    cancelAndArchive(alike);

    JobSpec.Builder large = held("b").environment("MORE", "y".repeat(500_000));
    Job first = submit(large);
    Job second = submit(large);
    JobSpec other = held("c").environment("MORE", "z".repeat(500_000)).build();
    cancel(first);
    assertRefused(scheduler.submit(other), LIMIT);
    cancelAndArchive(List.of(second));
    assertThat(state(await(scheduler.submit(other)))).isEqualTo(JobState.PENDING);
  }

  @Test
  void theyAreStoredOnceAndRemovedWithTheirLastJob() throws IOException {
    startWithStore();
    List<Job> jobs = submit(scheduler, 20, SpecSharingTest::scriptWith);
    assertThat(copies("a", store)).isOne();
    assertThat(copies("script", store)).isOne();

    cancelAndArchive(jobs.subList(0, 19));
    restartControllerAfter(ofSeconds(1));
    assertThat(info(jobs.get(19)).spec().environment()).isEqualTo(environment("a"));
    cancelAndArchive(jobs.subList(19, 20));

    assertThat(copies("a", store)).isOne();
    assertThat(copies("a", liveFacts())).isZero();
    assertThat(copies("script", liveFacts())).isZero();
    JobSpec archived = info(jobs.get(3)).spec();
    assertThat(archived.environment()).isEqualTo(environment("a"));
    assertThat(archived.program().bytes()).asString(ISO_8859_1).isEqualTo(SCRIPT);
  }

  @Test
  void theyOutliveTheEntryThatFirstHadThem() {
    config.endedJobsKept(1);
    startWithStore();
    Job job = submit(scriptWith(7));

    rollTheSnapshot();
    restartControllerAfter(ofSeconds(1));

    assertThat(info(job).spec().environment()).isEqualTo(environment("a"));
    assertThat(info(job).spec().program().bytes()).asString(ISO_8859_1).isEqualTo(SCRIPT);
  }

  /**
   * Release 88bd656 wrote this journal, one entry to a line. Jobs 1 and 2 are held, and have the
   * same environment.
   */
  @Test
  void specsThatWereStoredWholeAreSharedInMemoryAndOutlastOthers() throws IOException {
    Path sample =
        Path.of(
            System.getProperty("muster.root"),
            "reference-impls/sim/src/test/resources/whole-specs.txt");
    for (String line : Files.readAllLines(sample)) {
      long sequence = store.entries.size() + 1L;
      store.entries.put(sequence, JournalEntry.of(sequence, 1, Base64.getDecoder().decode(line)));
    }
    Map<String, String> old = Map.of("BULK", "<old>" + "x".repeat(300));
    config.endedJobsKept(1);
    startWithStore();
    assertThat(copies("old", store)).isEqualTo(2);
    Job newer = submit(sleep(1).environment(old).held(true));
    assertThat(await(scheduler.job(JobId.of(1))).spec().environment())
        .isSameAs(info(newer).spec().environment());

    cancelAndArchive(List.of(newer));
    rollTheSnapshot();
    restartControllerAfter(ofSeconds(1));

    Map<String, String> first = await(scheduler.job(JobId.of(1))).spec().environment();
    assertThat(first).isEqualTo(old);
    assertThat(await(scheduler.job(JobId.of(2))).spec().environment()).isSameAs(first);
    await(scheduler.cancel(JobId.of(1)));
    await(scheduler.cancel(JobId.of(2)));
    advance(ofMinutes(10));
    assertThat(copies("old", liveFacts())).isZero();
  }

  @Test
  void stepsShareTheirEnvironmentsUntilOthersHaveTakenTheirPlace() throws IOException {
    List<Map<String, String>> seen = new ArrayList<>();
    parts.program(
        "look",
        (step, rank) -> {
          seen.add(step.spec().environment());
          return SimulatedTask.task().sleep(ofSeconds(10));
        });
    startWithStore();
    Allocation job = allocate(JobSpec.allocation().tasks(1).environment(environment("job")));
    List<Step> steps = new ArrayList<>();
    for (int i = 0; i < 10; i++) {
      StepSpec.Builder step = StepSpec.command("look");
      steps.add(await(job.start((i < 5 ? step : step.environment(environment("step"))).build())));
    }
    assertThat(copies("job", store)).isOne();
    assertThat(copies("step", store)).isOne();

    restartControllerAfter(ofSeconds(1));
    advance(ofMinutes(3));

    assertThat(steps).allMatch(step -> state(step) == StepState.COMPLETED);
    assertThat(seen.subList(0, 5)).containsOnly(environment("job"));
    assertThat(seen.subList(5, 10)).containsOnly(environment("step"));
    assertThat(copies("job", liveFacts())).isOne();
    await(scheduler.start(job.id(), StepSpec.command("look").build()));
    advance(ofMinutes(1));
    assertThat(copies("step", liveFacts())).isZero();
  }

  @Test
  void stepsOneAfterAnotherStoreTheirEnvironmentOnceAndNoLongerThanTheirJobRuns()
      throws IOException {
    startWithStore();
    Allocation job = allocate(1);

    for (int i = 0; i < 5; i++) {
      run(job, sleepStep(1).environment(environment("step")));
    }
    launch(job, endlessStep().environment(environment("last")));
    assertThat(copies("step", store)).isOne();
    cancel(job);
    end(job);

    assertThat(copies("step", liveFacts())).isZero();
    assertThat(copies("last", liveFacts())).isZero();
  }

  @Test
  void aRepairDropsTheJobsOfALostEnvironmentAndTheEnvironmentOfLostJobs() throws IOException {
    startWithStore();
    submit(held("lost"));
    Job bereft = submit(held("lost"));
    Job kept = submit(held("kept"));
    cancelAndArchive(List.of(submit(held("orphan"))));
    long removal = store.entries.lastKey();
    submit(held("kept"));
    cluster.close();
    store.entries.remove(removal);
    store.entries.values().removeIf(entry -> copies("lost", entry) > 0);
    MemoryStore repaired = new MemoryStore();

    List<String> losses = StoreRepair.copy(store, repaired, VirtualClock.seeded(0));

    assertThat(losses)
        .contains("Job " + bereft.id() + " is lost: its environment, script or input is missing.");
    assertThat(copies("orphan", repaired)).isOne();
    store.entries.clear();
    store.entries.putAll(repaired.entries);
    start();
    assertThat(info(kept).spec().environment()).isEqualTo(environment("kept"));
    assertThat(copies("orphan", liveFacts())).isZero();
  }

  private static JobSpec.Builder heldIn(String mark) {
    return sleep(1).directory("/<" + mark + ">").held(true);
  }

  @Test
  void settingsOutlastTheirFirstJobAndLeaveWithTheirLast() throws IOException {
    startWithStore();
    Job first = submit(heldIn("shared"));
    Job last = submit(heldIn("shared"));
    restartControllerAfter(ofSeconds(1));
    cancelAndArchive(List.of(first));
    restartControllerAfter(ofSeconds(1));

    assertThat(copies("shared", liveFacts())).isOne();
    assertThat(info(last).spec().directory()).contains("/<shared>");
    cancelAndArchive(List.of(last));
    assertThat(copies("shared", liveFacts())).isZero();
  }

  @Test
  void aRepairDropsOnlyTheJobsWhoseSettingsHaveNoCopyLeft() throws IOException {
    startWithStore();
    submit(heldIn("lost"));
    submit(heldIn("lost"));
    Job bereft = submit(heldIn("lost"));
    submit(heldIn("kept"));
    long firstCopy = store.entries.lastKey();
    submit(heldIn("kept"));
    Job kept = submit(heldIn("kept"));
    cluster.close();
    assertThat(copies("kept", store.entries.remove(firstCopy))).isOne();
    store.entries.values().removeIf(entry -> copies("lost", entry) > 0);
    MemoryStore repaired = new MemoryStore();

    List<String> losses = StoreRepair.copy(store, repaired, VirtualClock.seeded(0));

    assertThat(losses)
        .filteredOn(loss -> loss.startsWith("Job "))
        .singleElement()
        .asString()
        .startsWith("Job " + bereft.id() + " is lost: the settings");
    store.entries.clear();
    store.entries.putAll(repaired.entries);
    start();
    assertThat(info(kept).spec().directory()).contains("/<kept>");
  }

  @Test
  void aSessionCarriesThemOnceEachWay() {
    start("node1", 4);
    List<Job> jobs = submit(connect("ann"), 50, SpecSharingTest::scriptWith);
    assertThat(copies("a", sent)).isOne();
    assertThat(copies("script", sent)).isOne();

    jobs.forEach(this::cancel);

    JobSpec first = await(jobs.get(0).started()).spec();
    assertThat(first.environment()).isEqualTo(environment("a"));
    assertThat(first.program().bytes()).asString(ISO_8859_1).isEqualTo(SCRIPT);
    jobs.forEach(
        job ->
            assertThat(await(job.completion()).spec().environment()).isSameAs(first.environment()));
    assertThat(copies("a", sent)).isEqualTo(2);
    assertThat(copies("script", sent)).isEqualTo(2);
  }

  @Test
  void aSessionCarriesThoseOfStepsOnceToo() {
    List<Map<String, String>> seen = new ArrayList<>();
    parts.program(
        "look",
        (step, rank) -> {
          seen.add(step.spec().environment());
          return SimulatedTask.task();
        });
    start("node1", 4);
    Allocation job = await(connect("ann").allocate(JobSpec.allocation().tasks(1).build()));

    for (int i = 0; i < 10; i++) {
      await(job.run(StepSpec.command("look").environment(environment("step")).build()));
    }

    assertThat(seen).hasSize(10).containsOnly(environment("step"));
    assertThat(copies("step", sent)).as("to the controller, and to the node").isEqualTo(2);
  }

  @Test
  void specsThatAreBuiltFromOneMapShareItsCopyUntilItChanges() {
    Map<String, String> variables = new LinkedHashMap<>(environment("a"));
    JobSpec first = sleep(1).environment(variables).build();
    JobSpec second = sleep(2).environment(variables).build();
    variables.put("BULK", "<b>" + PADDING);
    JobSpec third = sleep(3).environment(variables).build();

    assertThat(second.environment()).isSameAs(first.environment()).isEqualTo(environment("a"));
    assertThat(third.environment()).isEqualTo(environment("b"));
  }

  @Test
  void whatOneClientHasSentSparesAnotherNothing() {
    start("node1", 4);
    submit(connect("ann"), 5, i -> held("a"));

    submit(connect("bob"), 5, i -> held("a"));

    assertThat(copies("a", sent)).isEqualTo(2);
  }

  @Test
  void aSessionForgetsWhatItUsedLeastRecently() {
    start("node1", 4);
    Scheduler client = connect("ann");
    IntFunction<Object> mark = i -> i % 10 == 1 ? "often" : i % 200;

    List<Job> jobs = submit(client, 400, i -> held(mark.apply(i)));

    assertThat(copies("often", sent)).isOne();
    assertThat(copies(0, sent)).isEqualTo(2);
    for (int i = 0; i < jobs.size(); i++) {
      assertThat(await(client.job(jobs.get(i).id())).spec().environment())
          .isEqualTo(environment(mark.apply(i)));
    }
  }

  @Test
  void submissionsKeepTheirEnvironmentsOverABadNetworkAndAFailover() {
    startWithStore();
    Scheduler client = connect("ann");
    cluster.network().delay(ofMillis(1), ofMillis(20)).lose(0.1).repeat(0.2);
    List<CompletableFuture<Job>> jobs = new ArrayList<>();
    for (int i = 0; i < 30; i++) {
      jobs.add(client.submit(held(i % 3).key("key" + i).build()));
      advance(ofMillis(5));
      if (i == 15) {
        await(jobs.get(0));
        jobs.add(client.submit(held(++i % 3).key("under way").build()));
        restartControllerAfter(ofSeconds(1));
      }
    }

    for (int i = 0; i < jobs.size(); i++) {
      Job job = await(jobs.get(i));
      await(scheduler.release(job.id()));
      assertThat(await(job.completion()).spec().environment()).isEqualTo(environment(i % 3));
    }
  }

  @Test
  void aListingCarriesNoneOfThemAndCannotBeTakenForTheWhole() {
    startWithStore();
    Scheduler client = connect("ann");
    List<Job> jobs = submit(client, 300, SpecSharingTest::scriptWith);
    cancelAndArchive(jobs.subList(0, 3));
    sent.setLength(0);

    for (Scheduler reader : List.of(client, scheduler)) {
      List<JobInfo> listed = await(reader.jobs(JobQuery.all())).items();
      assertThat(listed).hasSize(300).allMatch(job -> job.spec().isAbridged());
      assertThat(sent).doesNotContain("<a>", "<script>");
      JobSpec spec = listed.get(7).spec();
      assertThat(spec.program().arguments()).containsExactly("7");
      assertThatIllegalStateException()
          .isThrownBy(spec::environment)
          .withMessageContaining("withWholeSpecs");
      assertThatIllegalStateException().isThrownBy(spec.program()::bytes);
      assertThatIllegalArgumentException().isThrownBy(StepSpec.of(spec.program())::build);
      for (JobSpec copy :
          List.of(
              spec,
              spec.toBuilder().program(sleep(1).build().program()).environment("A", "b").build(),
              JobSpec.of(spec.program()).build())) {
        assertRefused(reader.submit(copy), INVALID).withMessageContaining("from a listing");
      }
    }
  }

  @Test
  void aListingHasWholeSpecsOnRequestAndWhereNothingIsBulky() {
    startWithStore();
    Scheduler client = connect("ann");
    cancelAndArchive(submit(client, 1, SpecSharingTest::scriptWith));
    submit(client, 1, SpecSharingTest::scriptWith);
    submit(client, 1, i -> sleep(1));

    List<JobInfo> whole = await(client.jobs(JobQuery.all().withWholeSpecs().limit(2))).items();

    assertThat(whole).hasSize(2);
    for (JobInfo job : whole) {
      JobSpec again = info(await(client.submit(job.spec()))).spec();
      assertThat(again.environment()).isEqualTo(environment("a"));
      assertThat(again.program().bytes()).asString(ISO_8859_1).isEqualTo(SCRIPT);
    }
    assertThat(await(client.jobs(JobQuery.all())).items().get(2).spec().isAbridged()).isFalse();
  }
}
