package dev.muster.sim;

import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Allocation;
import dev.muster.api.Channel;
import dev.muster.api.Dependency;
import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.JobUpdate;
import dev.muster.api.Retry;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulerException;
import dev.muster.api.StepState;
import dev.muster.api.Wait;
import dev.muster.api.spi.Address;
import dev.muster.core.Client;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A controller with a small heap refuses work while it can still run, cancel and restart. */
class ControllerMemoryTest extends ClusterStory {
  private static final String BULK = "x".repeat(10_000);

  private int environments = 1000;

  /** An environment unlike any other, since equal ones count once. */
  private Map<String, String> bulky() {
    return Map.of("BULK", environments++ + BULK);
  }

  @BeforeEach
  void smallHeap() {
    parts.controllerHeap(4 << 20);
  }

  /** Repeats a request until it is refused for memory, and returns what was accepted. */
  private <T> List<T> untilFull(Supplier<CompletableFuture<T>> request) {
    List<T> accepted = new ArrayList<>();
    while (true) {
      assertThat(accepted).hasSizeLessThan(100);
      CompletableFuture<T> answer = request.get();
      Throwable refusal = await(answer.handle((value, failure) -> failure));
      if (refusal != null) {
        assertThat(refusal)
            .isInstanceOfSatisfying(
                SchedulerException.class,
                e -> assertThat(e.code()).isEqualTo(SchedulerException.Code.LIMIT))
            .hasMessageContaining("the controller's memory, a heap of 4 MiB, is full");
        return accepted;
      }
      accepted.add(answer.join());
    }
  }

  private List<Job> fillQueue() {
    return untilFull(() -> scheduler.submit(sleep(1).environment(bulky()).held(true).build()));
  }

  private Scheduler connect() {
    Daemon process = new Daemon(clock);
    return Client.builder(process, cluster.network().connect(Address.user("ann", 1), process))
        .executors(process.executors())
        .start()
        .scheduler();
  }

  @Test
  void aFullControllerRunsWhatItAcceptedAndThenTakesAsMuchAgain() {
    start("node1", 4);
    List<Job> accepted = fillQueue();
    assertThat(accepted).hasSizeGreaterThan(50);

    accepted.forEach(job -> await(scheduler.release(job.id())));

    assertThat(accepted)
        .allSatisfy(
            job -> assertThat(await(job.completion()).state()).isEqualTo(JobState.COMPLETED));
    assertThat(fillQueue()).hasSameSizeAs(accepted);
  }

  @Test
  void aFewRunningJobsTakeNoRoomFromTheQueue() {
    start("node1", 8);
    List<Job> queued =
        new ArrayList<>(List.of(submit(endless().held(true)), submit(endless().held(true))));
    fillQueue();
    queued.addAll(untilFull(() -> scheduler.submit(endless().held(true).build())));

    queued.stream().limit(8).forEach(job -> await(scheduler.release(job.id())));
    advance(MOMENT);

    assertThat(untilFull(() -> scheduler.submit(endless().held(true).build())))
        .hasSize(Math.min(8, queued.size()));
  }

  @Test
  void likeJobsShareTheirSettingsAndKeepWhatIsTheirOwn() {
    parts.store(new MemoryStore());
    start("node1", 4);
    List<Job> accepted = new ArrayList<>();
    for (int i = 0; i < 500; i++) { // Their directories alone would be more than there is room for.
      JobSpec.Builder like =
          JobSpec.command("/bin/job" + i, "" + i).directory("/" + "d".repeat(2000));
      accepted.add(submit(like.environment("N", "" + i).key("k" + i).held(true)));
    }
    int room = fillQueue().size();

    restartControllerAfter(ofSeconds(1));

    assertThat(fillQueue()).isEmpty();
    JobSpec spec = await(scheduler.job(accepted.get(7).id())).spec();
    assertThat(spec.program()).hasToString("/bin/job7 7");
    assertThat(spec.name()).isEqualTo("job7");
    assertThat(spec.environment()).isEqualTo(Map.of("N", "7"));
    assertThat(spec.key()).contains("k7");
    assertThat(spec.directory().orElseThrow()).hasSize(2001);
    accepted.forEach(job -> await(scheduler.cancel(job.id())));
    assertThat(fillQueue()).hasSizeGreaterThan(room);
  }

  @Test
  void aCheckIsRefusedAsASubmissionIs() {
    start("node1", 4);
    fillQueue();

    assertThat(untilFull(() -> scheduler.check(sleep(1).environment(bulky()).build()))).isEmpty();
  }

  @Test
  void newCommentsCountAgainstTheMemory() {
    start("node1", 4);
    Iterator<Job> jobs =
        Stream.generate(() -> submit(sleep(1).held(true))).limit(100).toList().iterator();
    JobUpdate wordy = JobUpdate.builder().comment("x".repeat(30_000)).build();

    assertThat(untilFull(() -> scheduler.update(jobs.next().id(), wordy))).isNotEmpty();
  }

  @Test
  void aRestartedControllerIsAsFullAndCancellingMakesRoom() {
    parts.store(new MemoryStore()); // It has no place for environments, which so stay in memory.
    start("node1", 4);
    List<Job> accepted = fillQueue();

    restartControllerAfter(ofSeconds(1));

    assertThat(fillQueue()).isEmpty();
    accepted.subList(0, 10).forEach(job -> await(scheduler.cancel(job.id())));
    assertThat(fillQueue()).hasSize(10);
  }

  @Test
  void aRepeatedSubmissionGetsItsJobFromAFullController() {
    start("node1", 4);
    JobSpec.Builder keyed = endless().environment(bulky()).key("once");
    Job first = submit(keyed);
    fillQueue();

    assertThat(submit(keyed).id()).isEqualTo(first.id());
  }

  @Test
  void tasksThatWouldNotFitWaitAndSayWhy() {
    start("node1", 200);
    Job array = submit(sleep(10).attribute("bulk", BULK).array(JobArray.range(0, 199)));
    advance(MOMENT);

    assertThat(await(scheduler.node("node1")).allocatedCpus()).isBetween(20, 50);
    assertThat(await(scheduler.why(array.id().task(199))).toString())
        .contains("the controller's memory, a heap of 4 MiB, is full");
    assertThat(await(scheduler.waits(ofMillis(0))))
        .extracting(Wait::kind)
        .contains(Wait.Kind.LIMIT);
    assertThat(await(array.completion()).state()).isEqualTo(JobState.COMPLETED);
  }

  @Test
  void oneJobsStepsLeaveOthersRoomToStartAndToRunSteps() {
    start("node1", 2);
    Job held = submit(JobSpec.allocation().tasks(1).environment(bulky()).held(true));
    Allocation greedy = allocate(JobSpec.allocation().tasks(1).environment(bulky()));

    untilFull(() -> scheduler.start(greedy.id(), endlessStep().environment(bulky()).build()));

    await(scheduler.release(held.id()));
    await(held.started());
    launch(held, endlessStep().overlap(true));
    assertThat(run(held, sleepStep(1).overlap(true)).state()).isEqualTo(StepState.COMPLETED);
  }

  @Test
  void aClientThatOutrunsTheControllerIsSlowedAndNotRefused() {
    AtomicInteger asked = new AtomicInteger();
    CompletableFuture<Void> slow = new CompletableFuture<>();
    parts.admission(
        request -> {
          asked.incrementAndGet();
          return slow.thenApply(done -> request.spec());
        });
    start("node1", 4);
    Scheduler client = connect();

    List<CompletableFuture<Job>> submissions =
        Stream.generate(() -> client.submit(sleep(1).environment(bulky()).build()))
            .limit(30)
            .toList();
    advance(ofSeconds(20));

    assertThat(asked).hasValueBetween(1, 13);
    slow.complete(null);
    assertThat(submissions)
        .allSatisfy(
            job ->
                assertThat(await(await(job).completion()).state()).isEqualTo(JobState.COMPLETED));
  }

  @Test
  void aClientsPageOfBulkyJobsIsShortAndTheAnswersOfManyAllArrive() {
    parts.controllerHeap(1 << 30);
    start("node1", 4);
    Scheduler client = connect();
    Job first = await(client.submit(endless().held(true).build()));
    JobSpec dependant =
        sleep(1).environment(bulky()).dependency(Dependency.parse("afterok:" + first.id())).build();
    List<Job> dependants =
        Stream.generate(() -> await(client.submit(dependant))).limit(400).toList();

    var page = await(client.jobs(JobQuery.all().withWholeSpecs()));
    assertThat(page.items()).hasSizeBetween(150, 250);
    assertThat(
            await(client.jobs(JobQuery.all().withWholeSpecs().after(page.next().orElseThrow())))
                .items())
        .hasSizeBetween(150, 250);

    await(client.cancel(first.id()));
    assertThat(dependants)
        .allSatisfy(
            job -> assertThat(await(job.completion()).state()).isEqualTo(JobState.CANCELLED));
  }

  @Test
  void resultsAreTakenWhenRunningJobsHaveFilledTheRoomThatEndedOnesLeft() {
    byte[] result = new byte[20_000];
    parts.program("f", task().write(Channel.STDOUT, result));
    parts.program(
        "logs", task().log(BULK).log(BULK).sleep(ofSeconds(20)).write(Channel.STDOUT, result));
    start("node1", 8);
    Job array =
        submit(JobSpec.function("logs", new byte[0]).array(JobArray.range(0, 7)).held(true));
    for (int i = 0; i < 50; i++) {
      end(submit(JobSpec.function("f", new byte[0])));
    }

    await(scheduler.release(array.id()));
    advance(ofSeconds(21));

    assertThat(await(scheduler.job(array.id())).state()).isEqualTo(JobState.COMPLETED);
  }

  @Test
  void anArrayWhoseTasksAllFailAndAreRetriedStaysWithinMemory() {
    parts.simulatedStore();
    parts.program("f", task().log(BULK).exit(1));
    start("node1", 4);
    Retry retry = Retry.upTo(4).backOff(ofSeconds(100), ofSeconds(100));
    Job array =
        submit(JobSpec.function("f", new byte[0]).retry(retry).array(JobArray.range(0, 149)));

    for (int round = 0; round < 4; round++) {
      advance(ofSeconds(round == 0 ? 50 : 100));
      // The budget is 1 MiB, and each attempt that a job remembers has left a log.
      assertThat(await(scheduler.jobs(JobQuery.all().inState(JobState.PENDING))).items())
          .flatExtracting(JobInfo::attempts)
          .hasSizeBetween(40, 100);
    }
    assertThat(await(scheduler.why(array.id())).toString())
        .contains("a heap of 4 MiB, is full", "jobs that wait for another attempt");

    restartControllerAfter(ofSeconds(1));
    await(await(scheduler.find(array.id())).completion());
    assertThat(await(scheduler.job(array.id().task(149))).retries()).isEqualTo(4);
  }
}
