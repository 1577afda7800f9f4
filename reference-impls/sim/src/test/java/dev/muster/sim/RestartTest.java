package dev.muster.sim;

import static dev.muster.api.SchedulerException.Code.CLOSED;
import static dev.muster.api.SchedulerException.Code.OUTCOME_UNKNOWN;
import static dev.muster.api.SchedulerException.Code.UNAVAILABLE;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.Allocation;
import dev.muster.api.Dependency;
import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeQuery;
import dev.muster.api.NodeSpec;
import dev.muster.api.RebootSpec;
import dev.muster.api.SchedulerException;
import dev.muster.api.Signal;
import dev.muster.api.StepSpec;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.StateStore;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A controller with a store, which is killed, loses its store, or finds it damaged. */
class RestartTest extends ClusterStory {
  private final MemoryStore store = new MemoryStore();

  @BeforeEach
  void useTheStore() {
    parts.store(store);
  }

  private Job again(Job job) {
    return cluster.await(scheduler.find(job.id()));
  }

  @Test
  void jobsThatHaveOnlyWaitedKeepTheirSpecsThroughRestarts() {
    start("node1", 1);
    Job first = submit(endless());
    List<Job> waiting =
        IntStream.range(0, 6)
            .mapToObj(
                i ->
                    submit(
                        sleep(1 + i)
                            .user("user" + i % 2)
                            .environment("N", "n".repeat(100 * i + 1))))
            .toList();
    advance(ofSeconds(30));
    restartControllerAfter(ofSeconds(5));
    cluster.await(scheduler.hold(waiting.get(1).id()));
    restartControllerAfter(ofSeconds(5));

    assertThat(info(waiting.get(1)).held()).isTrue();
    cluster.await(scheduler.release(waiting.get(1).id()));
    cluster.await(scheduler.cancel(first.id()));
    for (int i = 0; i < waiting.size(); i++) {
      JobInfo ended = end(again(waiting.get(i)));
      assertThat(ended.state()).isEqualTo(JobState.COMPLETED);
      assertThat(ended.spec().user()).contains("user" + i % 2);
      assertThat(ended.spec().program())
          .usingRecursiveComparison()
          .isEqualTo(sleep(1 + i).build().program());
      assertThat(ended.spec().environment()).isEqualTo(Map.of("N", "n".repeat(100 * i + 1)));
    }
  }

  @Test
  void likeJobsKeepTheirOrderKeysNamesAndEnvironments() {
    start("node1", 1);
    Job first = submit(endless());
    IntFunction<JobSpec.Builder> like =
        i -> sleep(10).name("name" + i % 2).key("key" + i).environment("N", "n".repeat(300));
    List<Job> waiting = IntStream.range(0, 6).mapToObj(i -> submit(like.apply(i))).toList();
    restartControllerAfter(ofSeconds(5));

    assertThat(cluster.await(scheduler.statistics()).jobs(JobState.PENDING)).isEqualTo(6);
    assertThat(submit(like.apply(4)).id()).isEqualTo(waiting.get(4).id());
    Job single = submit(sleep(1).name("name0").dependency(Dependency.singleton()));
    assertThat(waitOf(single, Wait.Kind.DEPENDENCY).detail())
        .contains("job " + waiting.get(4).id());
    cluster.await(scheduler.cancel(first.id()));
    List<JobInfo> ended = waiting.stream().map(job -> end(again(job))).toList();
    assertThat(ended)
        .extracting(job -> job.startTime().orElseThrow())
        .isSorted()
        .doesNotHaveDuplicates();
    assertThat(ended)
        .allMatch(
            job ->
                job.state() == JobState.COMPLETED
                    && job.spec().environment().get("N").length() == 300);
  }

  @Test
  void everythingThatCanBeSeenIsThereAgain() {
    hook(HookPoint.EPILOG, "node3", SimulatedHook.hanging());
    hook(HookPoint.REBOOT, SimulatedHook.taking(ofSeconds(1)));
    start("node[1-4]", 2);
    Job hung = submit(sleep(1).requireNodes("node3"));
    end(hung);
    Allocation running = allocate(2);
    run(running, StepSpec.command("false"));
    launch(running, endlessStep());
    launch(running, sleepStep(1));
    submit(endless().held(true).environment("A", "b").key("k"));
    submit(endless().nodes(3));
    cluster.await(scheduler.drain("node4", "ann", "fan"));
    cluster.await(scheduler.reboot("node1", RebootSpec.asap()));
    cluster.await(scheduler.addNode(NodeSpec.named("extra").build()));
    advance(MOMENT);
    List<Object> before = view(hung);

    restartControllerAfter(ofSeconds(5));

    assertThat(view(hung))
        .usingRecursiveComparison()
        .ignoringFieldsMatchingRegexes(".*(spec\\.(values|name)|configVersion).*")
        .isEqualTo(before);
    assertThat(why(hung).evidence()).hasSize(1);
    assertThat(submit(endless().key("k")).id()).isEqualTo(JobId.of(3));
    assertThat(submit(endless()).id()).isEqualTo(JobId.of(5));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 5, 70})
  void theLastEventsAreThereAgainHoweverManySharedACommit(int stepsAtOnce) {
    start("node1", 70);
    Allocation job = allocate(JobSpec.allocation().tasks(70));
    StepSpec step = sleepStep(1).tasks(1).exact(true).build();
    for (int started = 0; started < 40; started += stepsAtOnce) {
      Stream.generate(() -> scheduler.start(job.id(), step))
          .limit(stepsAtOnce)
          .toList()
          .forEach(this::await);
      advance(ofSeconds(5));
      List<Event> before = why(job).history();

      restartControllerAfter(ofSeconds(1));

      assertThat(why(job).history()).isEqualTo(before);
      advance(ofSeconds(5));
    }
    assertThat(why(job).history()).hasSize(64);
  }

  @Test
  void pendingJobsAreNotWrittenAgainByARestartOrByWaiting() {
    int each = 200;
    start("node1", 1);
    for (int i = 0; i < each; i++) {
      submit(endless());
      submit(endless().held(true));
      submit(endless().beginTime(clock.wall().plus(ofHours(10))));
    }
    long last = store.entries.lastKey();

    restartControllerAfter(ofSeconds(5));
    advance(ofMinutes(11));

    // A job's state takes dozens of bytes.
    assertThat(
            store.entries.tailMap(last, false).values().stream()
                .mapToInt(e -> e.bytes().length)
                .sum())
        .isLessThan(10 * each);
  }

  private List<Object> view(Job job) {
    return List.of(
        cluster.await(scheduler.jobs(JobQuery.all())).items(),
        cluster.await(scheduler.nodes(NodeQuery.all())).items(),
        why(job).history(),
        why(job).evidence());
  }

  @Test
  void aJobThatEndsWhileTheControllerIsAwayKeepsItsResult() {
    start("node1", 1);
    Job job = submit(sleep(10).timeLimit(ofSeconds(20)));
    advance(ofSeconds(1));
    restartControllerAfter(ofMinutes(30));

    assertThat(end(again(job)).state()).isEqualTo(JobState.COMPLETED);
    assertThat(seen(Observation.Kind.TASK_STARTED)).hasSize(1);
    assertIdle("node1");
  }

  @Test
  void deadlinesKeepWhatRemainsOfThem() {
    start("node[1-2]", 1);
    Allocation job = allocate(JobSpec.allocation().timeLimit(ofMinutes(10)));
    Job evicted = submit(endless().requeue(false));
    var unused = scheduler.retire("node2", ofMinutes(8));
    advance(ofMinutes(4));
    restartControllerAfter(ofMinutes(1));

    assertThat(end(again(evicted)).state()).isEqualTo(JobState.NODE_FAIL);
    assertNow(ofMinutes(8));
    assertThat(end(again(job)).state()).isEqualTo(JobState.TIMEOUT);
    assertNow(ofMinutes(10));
    restartControllerAfter(Duration.ZERO);
    assertThat(node("node2").jobs()).as("listed by the host, and so added anew").isEmpty();
  }

  @Test
  void aSignalThatWasConfirmedIsDeliveredOnce() {
    parts.program("deaf", SimulatedTask.task().ignoring(Signal.USR1).hang());
    start("node1", 1);
    Job job = submit(JobSpec.command("deaf"));
    advance(MOMENT);
    cluster.network().partition("node1");
    cluster.await(scheduler.signal(job.id(), Signal.USR1));
    restartControllerAfter(ofSeconds(1));
    cluster.network().heal();
    advance(ofSeconds(5));
    restartControllerAfter(ofSeconds(1));

    assertThat(times(Signal.USR1)).hasSize(1);
  }

  @Test
  void aReconfigurationSurvives() {
    start("node1", 1);
    cluster.await(scheduler.reconfigure(config.build().toBuilder().maxJobCount(1).build()));
    submit(endless());
    restartControllerAfter(Duration.ZERO);

    assertRefused(scheduler.submit(endless().build()), SchedulerException.Code.LIMIT);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFailingStoreRefusesChangesAndBlamesNobody(boolean onlyAnswersAreLost) {
    start("node[1-2]", 1);
    Job running = submit(sleep(60));
    advance(MOMENT);
    store.failure = new IOException("No space left on device");
    store.storesWhileFailing = onlyAnswersAreLost;

    assertRefused(scheduler.submit(sleep(1).key("doubt").build()), OUTCOME_UNKNOWN)
        .withMessageContaining("No space left");
    assertRefused(scheduler.cancel(running.id()), UNAVAILABLE)
        .withMessageContaining("No space left");
    advance(ofMinutes(60));
    assertThat(state(running)).isEqualTo(JobState.RUNNING);
    assertThat(seen(Observation.Kind.TASK_STARTED))
        .as("nothing is ordered that is not stored")
        .hasSize(1);

    store.failure = null;
    assertThat(end(running).state()).isEqualTo(JobState.COMPLETED);
    assertThat(end(submit(sleep(1).key("doubt"))).id()).isEqualTo(JobId.of(2));
    assertThat(events(Event.Type.NODE_DOWN)).isEmpty();
    assertThat(seen(Observation.Kind.TASK_STARTED)).hasSize(2);
  }

  @Test
  void changesAreRefusedWhileTooManyWaitForTheStore() {
    start("node1", 1);
    // They differ, since equal inputs are stored once.
    IntFunction<JobSpec> large =
        i -> JobSpec.function("f" + i, new byte[4 << 20]).held(true).build();
    List<CompletableFuture<Job>> burst =
        IntStream.range(0, 17).mapToObj(large).map(scheduler::submit).toList();

    assertRefused(burst.get(16), SchedulerException.Code.LIMIT).withMessageContaining("64 MiB");
    assertThat(cluster.await(burst.get(15)).id()).isEqualTo(JobId.of(16));
    assertThat(cluster.await(scheduler.submit(large.apply(16))).id()).isEqualTo(JobId.of(17));
  }

  @Test
  void aDeposedControllerCloses() {
    start("node1", 1);
    Job job = submit(endless());
    store.failure = new StateStore.Deposed("another controller has the lease");

    assertRefused(scheduler.cancel(job.id()), OUTCOME_UNKNOWN);
    assertRefused(job.completion(), CLOSED);
    assertRefused(scheduler.job(job.id()), CLOSED);
    assertThat(times(Signal.TERM)).isEmpty();
  }

  @Test
  void anIdleControllerShowsThatItsStoreFailsWithoutBeingAskedForAChange() {
    start("node1", 1);
    Job job = submit(endless());
    advance(ofSeconds(5));
    store.failure = new IOException("Connection refused");
    advance(ofSeconds(1));

    assertThat(await(scheduler.waits(ofMinutes(1))))
        .singleElement()
        .asString()
        .contains("waiting for its state store (Connection refused)");
    assertThat(why(job).waits().get(0).kind()).isEqualTo(Wait.Kind.STORE);

    store.failure = null;
    advance(ofSeconds(1));
    assertThat(await(scheduler.waits(Duration.ZERO))).isEmpty();
  }

  @Test
  void theJournalFollowsLiveStateAndNotHistory() {
    config.endedJobsKept(10);
    start("node[1-4]", 4);
    Job old = submit(endless().held(true));
    Map<String, String> bulk = Map.of("BULK", "x".repeat(4000));
    for (int i = 0; i < 1500; i++) {
      end(submit(JobSpec.command("true").environment(bulk)));
    }
    assertThat(store.bytes()).isLessThan(1_500_000);

    restartControllerAfter(Duration.ZERO);
    assertThat(store.jobs).hasSize(1490);
    assertThat(info(old).held()).isTrue();
  }

  @Test
  void damageIsRefusedWithItsPlaceAndLeftAsItIs() {
    start("node1", 1);
    end(submit(sleep(1)));
    cluster.crashController();
    NavigableMap<Long, JournalEntry> whole = new TreeMap<>(store.entries);
    SplittableRandom random = new SplittableRandom(7);

    for (int round = 0; round < 300; round++) {
      long sequence = random.nextLong(1, whole.lastKey());
      byte[] bytes = whole.get(sequence).bytes().clone();
      switch (round % 3) {
        case 0 -> bytes[random.nextInt(bytes.length)] ^= (byte) (1 << random.nextInt(8));
        case 1 -> bytes = Arrays.copyOf(bytes, random.nextInt(bytes.length));
        default -> random.nextBytes(bytes);
      }
      store.entries.put(sequence, JournalEntry.of(sequence, 1, bytes));
      assertThatThrownBy(cluster::startController)
          .isInstanceOf(UncheckedIOException.class)
          .hasMessageContaining("entry " + sequence + " ");
      assertThat(store.entries).hasSameSizeAs(whole);
      store.entries.putAll(whole);
    }
    store.entries.remove(2L);
    assertThatThrownBy(cluster::startController)
        .hasMessageContaining("entry 3 cannot be used: it follows entry 1");
    store.entries.remove(1L);
    assertThatThrownBy(cluster::startController)
        .hasMessageContaining("entry 1 is needed, and is missing");

    store.entries.putAll(whole);
    cluster.startController();
  }
}
