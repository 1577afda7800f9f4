package dev.muster.sim;

import static dev.muster.api.JobState.CANCELLED;
import static dev.muster.api.JobState.COMPLETED;
import static dev.muster.api.JobState.FAILED;
import static dev.muster.api.JobState.NODE_FAIL;
import static dev.muster.api.JobState.OUT_OF_MEMORY;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.PREEMPTED;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.api.JobState.TIMEOUT;
import static dev.muster.sim.SimulatedTask.task;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ZERO;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.api.AttemptInfo;
import dev.muster.api.Dependency;
import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Partition;
import dev.muster.api.Redirect;
import dev.muster.api.Reservation;
import dev.muster.api.Retry;
import dev.muster.api.Scheduler;
import dev.muster.api.Signal;
import dev.muster.api.StepId;
import dev.muster.api.Wait;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.HookPoint;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A job's own failures, and the history of its attempts. */
class RetryTest extends QueueStory {
  private static final Retry THRICE = Retry.upTo(3);

  /** Each attempt takes ten seconds, and exits with the next of these codes. */
  private static JobSpec.Builder exiting(int... codes) {
    return JobSpec.command(
        "exits", IntStream.of(codes).mapToObj(Integer::toString).toArray(String[]::new));
  }

  @BeforeEach
  void installPrograms() {
    parts.program(
        "exits",
        (step, rank) -> {
          List<String> codes = step.spec().program().arguments();
          int restarts = step.job().restarts();
          return task()
              .sleep(ofSeconds(10))
              .print("attempt " + restarts)
              .exit(Integer.parseInt(codes.get(Math.min(restarts, codes.size() - 1))));
        });
  }

  @Test
  void aJobIsRetriedUntilItCompletesAndEachAttemptIsKept() {
    start("node1", 1);
    JobInfo done = end(submit(exiting(3, 4, 0).retry(THRICE).requeue(false)));

    assertThat(done.state()).isEqualTo(COMPLETED);
    assertThat(done.retries()).isEqualTo(2);
    assertThat(done.attempts())
        .extracting(
            AttemptInfo::restarts,
            AttemptInfo::state,
            attempt -> attempt.exitStatus().orElseThrow().code(),
            attempt -> attempt.nodes().toString(),
            attempt -> attempt.reason().isPresent())
        .containsExactly(
            tuple(0, FAILED, 3, "node1", true),
            tuple(1, FAILED, 4, "node1", true),
            tuple(2, COMPLETED, 0, "node1", false));
    for (int retry = 1; retry <= 2; retry++) {
      Duration pause =
          Duration.between(
              done.attempts().get(retry - 1).endTime().orElseThrow(),
              done.attempts().get(retry).startTime());
      assertThat(pause).isEqualTo(THRICE.pause(done.id(), retry));
    }
  }

  @Test
  void theLastFailureIsTheVerdictAndARequeueByHandStartsAfresh() {
    start("node1", 1);
    Job job = submit(exiting(1, 1, 1, 9).retry(THRICE));

    JobInfo done = end(job);
    assertThat(done.exitStatus()).contains(ExitStatus.exited(9));
    assertThat(done.reason().orElseThrow()).endsWith("9 (after 3 retries)");

    await(scheduler.requeue(job.id()));
    assertThat(end(again(job)).attempts()).hasSize(8).allMatch(it -> it.state() == FAILED);
  }

  @Test
  void whySaysWhichRetryItWaitsForAfterWhatAndUntilWhen() {
    start("node1", 1);
    Job job = submit(exiting(7).retry(THRICE.backOff(ofMinutes(5), ofMinutes(5))));
    advance(ofMinutes(6));

    Wait wait = waitOf(job, Wait.Kind.BACK_OFF);
    assertThat(wait.detail()).isEqualTo("it waits for retry 2 of 3");
    assertThat(wait.deadline())
        .contains(info(job).attempts().get(1).endTime().orElseThrow().plus(ofMinutes(5)));
    assertThat(why(job).toString()).contains("retry 2 of 3: on node1, it ended with exit code 7");
  }

  @Test
  void exitCodesChooseWhatIsRetried() {
    start("node1", 4);
    Job only = submit(exiting(75, 1, 0).retry(THRICE.onlyOnExitCodes(75)));
    Job never = submit(exiting(1, 2, 0).retry(THRICE.neverOnExitCodes(2)));

    for (JobInfo done : List.of(end(only), end(never))) {
      assertThat(done.state()).isEqualTo(FAILED);
      assertThat(done.attempts()).hasSize(2);
    }
  }

  @Test
  void exceptionsChooseByTheirSuperclassesAndCausesAndTheResultIsTheLastAttempts() {
    Throwable wrapped = new UncheckedIOException(new FileNotFoundException("frame"));
    parts.program(
        "read",
        (step, rank) ->
            step.job().restarts() < 2
                ? task().print("half").throwing(wrapped)
                : task().print("whole"));
    start("node1", 1);
    JobSpec.Builder read = JobSpec.function("read", new byte[0]);

    assertThat(await(submit(read.retry(THRICE.onlyOn(IOException.class))).result()))
        .asString(UTF_8)
        .isEqualTo("whole");
    assertThat(verdicts(read.retry(THRICE.onlyOn(RuntimeException.class)))).hasSize(3);
    assertThat(verdicts(read.retry(THRICE.onlyOn(EOFException.class)))).containsExactly(FAILED);
    assertThat(verdicts(read.retry(THRICE.neverOn(IOException.class)))).containsExactly(FAILED);
  }

  @Test
  void anExceptionThatDecidesARetryIsOnRecordThoughTheStatusWasLost() {
    parts.program("read", task().sleep(ofSeconds(1)).throwing(new EOFException("frame")));
    parts.observer(
        seen -> {
          if (seen.kind() == Observation.Kind.TASK_EXITED) {
            cluster.node("node1").crashKeeper();
          }
        });
    start("node1", 1);
    JobSpec.Builder read = JobSpec.function("read", new byte[0]);

    assertThat(end(submit(read.retry(THRICE.neverOn(IOException.class)))).attempts())
        .singleElement()
        .satisfies(
            attempt ->
                assertThat(attempt.reason().orElseThrow())
                    .contains("the status of task 0 was lost", "java.io.EOFException: frame"));
  }

  @Test
  void timeOutsAndKillsForMemoryAreRetriedOnlyOnRequest() {
    parts.program("greedy", task().exceedMemory());
    start("node1", 4);
    JobSpec.Builder slow = endless().timeLimit(ofSeconds(5));
    JobSpec.Builder greedy = JobSpec.command("greedy");

    assertThat(verdicts(slow.retry(THRICE.onOutOfMemory(true)))).containsExactly(TIMEOUT);
    assertThat(verdicts(greedy.retry(THRICE.onTimeout(true)))).containsExactly(OUT_OF_MEMORY);
    assertThat(verdicts(slow.retry(Retry.upTo(1).onTimeout(true))))
        .containsExactly(TIMEOUT, TIMEOUT);
    assertThat(verdicts(greedy.retry(Retry.upTo(1).onOutOfMemory(true))))
        .containsExactly(OUT_OF_MEMORY, OUT_OF_MEMORY);
  }

  @Test
  void theEndOfItsReservationIsNoTimeOutToRetry() {
    start("node1", 1);
    await(
        scheduler.reserve(
            Reservation.of("r", minute(0), ofMinutes(1)).nodes("node1").users("ann").build()));

    assertThat(verdicts(endless().user("ann").reservation("r").retry(THRICE.onTimeout(true))))
        .containsExactly(TIMEOUT);
  }

  @Test
  void aCancelIsNeverRetriedWheneverItComes() {
    hook(HookPoint.EPILOG, SimulatedHook.taking(ofSeconds(10)));
    start("node1", 1);
    for (int seconds : List.of(5, 15, 25)) { // It runs, is in its epilog, or pauses.
      Job job = submit(exiting(1).retry(THRICE.backOff(ofMinutes(1), ofMinutes(1))));
      advance(ofSeconds(seconds));
      cancel(job);

      assertThat(end(job).state()).isEqualTo(CANCELLED);
      assertThat(info(job).attempts()).hasSize(1);
    }
  }

  @Test
  void aSignalThroughMusterIsNotTheJobsOwnFailureButACrashIs() {
    parts.program("crash", task().exit(ExitStatus.signalled(Signal.KILL)));
    start("node1", 1);
    Job job = submit(endless().retry(THRICE));
    advance(ofSeconds(1));
    await(scheduler.signal(job.id(), Signal.KILL));

    assertThat(end(job).attempts()).hasSize(1);
    assertThat(verdicts(JobSpec.command("crash").retry(THRICE.onlyOnExitCodes(137)))).hasSize(4);
  }

  @Test
  void retriesAndRequeuesDoNotUseEachOtherUp() {
    config.maxRequeues(2);
    scheduling.requeueExitCodes(List.of(85));
    scheduling.partition(Partition.named("low").preemption(Partition.Preemption.REQUEUE).build());
    scheduling.partition(Partition.named("high").tier(2).build());
    start("node1", 1);
    Job job = submit(exiting(1, 1, 1, 1, 1, 85, 1, 0).retry(Retry.upTo(2).backOff(ZERO, ZERO)));

    advance(ofSeconds(15));
    cluster.node("node1").reboot();
    advance(ofSeconds(5));
    await(scheduler.resume("node1"));
    advance(ofSeconds(2));
    cluster.node("node1").shutDown();
    advance(ofSeconds(2));
    cluster.node("node1").reboot();
    await(scheduler.resume("node1"));
    advance(ofSeconds(5));
    await(scheduler.requeue(job.id()));
    advance(ofSeconds(2));
    submit(sleep(1).partitions("high"));

    assertThat(end(job).attempts())
        .extracting(AttemptInfo::state)
        .containsExactly(
            FAILED, NODE_FAIL, NODE_FAIL, CANCELLED, PREEMPTED, FAILED, FAILED, COMPLETED);
    assertThat(info(job).retries()).isEqualTo(2);
  }

  @Test
  void dependantsAndReadersSeeOnlyTheFinalVerdict() {
    start("node1", 4);
    Job job = submit(exiting(1, 1, 0).retry(THRICE).output(Redirect.stream()));
    Job any = submit(sleep(1).dependency(Dependency.afterAny(job.id())));
    Job ok = submit(sleep(1).dependency(Dependency.afterOk(job.id())));
    Job notOk = submit(sleep(1).dependency(Dependency.afterNotOk(job.id())));

    assertThat(await(scheduler.readOutput(StepId.batch(job.id()))))
        .asString(UTF_8)
        .isEqualTo("attempt 2");
    assertThat(end(any).startTime().orElseThrow())
        .isAfterOrEqualTo(end(job).endTime().orElseThrow());
    assertThat(end(ok).state()).isEqualTo(COMPLETED);
    assertThat(end(notOk).state()).isEqualTo(CANCELLED);
    assertThat(states(job)).doesNotContain(FAILED);
  }

  @Test
  void theTasksOfAnArrayAreRetriedSingly() {
    parts.program(
        "flaky",
        (step, rank) ->
            task().exit(step.job().restarts() < step.job().id().index().orElseThrow() ? 1 : 0));
    start("node1", 1);
    Job array = submit(JobSpec.command("flaky").array(JobArray.range(0, 2)).retry(THRICE));

    assertThat(end(array).state()).isEqualTo(COMPLETED);
    assertThat(info(array).attempts()).isEmpty();
    assertThat(IntStream.range(0, 3).mapToObj(index -> info(array.id().task(index)).retries()))
        .containsExactly(0, 1, 2);
  }

  @Test
  void theCountThePauseAndTheAttemptsSurviveRestartsAndReachTheArchive() {
    MemoryStore store = new MemoryStore();
    parts.store(store);
    hook(HookPoint.EPILOG, SimulatedHook.taking(ofSeconds(30)));
    start("node1", 1);
    Retry retry = Retry.upTo(2).backOff(ofMinutes(2), ofMinutes(2)).neverOn(Error.class);
    Job job = submit(exiting(5).retry(retry));

    advance(ofSeconds(15));
    restart(); // In the epilog.
    advance(ofMinutes(1));
    restart(); // In the pause.
    assertThat(state(job)).isEqualTo(PENDING);
    advanceTo(ofSeconds(165));
    assertThat(state(job)).isEqualTo(RUNNING);
    List<AttemptInfo> attempts = end(again(job)).attempts();
    assertThat(attempts).hasSize(3);

    advance(ofMinutes(6));
    restart();
    assertThat(store.jobs).containsOnlyKeys(1L);
    assertThat(info(job).attempts()).isEqualTo(attempts);
    assertThat(info(job).spec().retry()).contains(retry);
  }

  @Test
  void onlyTheLastTwentyEarlierAttemptsAreKept() {
    parts.store(new MemoryStore());
    start("node1", 1);
    Job job = submit(exiting(1).retry(Retry.upTo(30).backOff(ZERO, ZERO)));
    end(job);
    restart();

    assertThat(info(job).attempts())
        .extracting(AttemptInfo::restarts)
        .isEqualTo(IntStream.rangeClosed(10, 30).boxed().toList());
  }

  @Test
  void aClientRetriesTooAndAnotherUserIsNotToldWhyItFailed() {
    start("node1", 1);
    Scheduler ann = connect(Address.user("ann", 1));
    Job job = await(ann.submit(exiting(1, 0).retry(THRICE).build()));

    assertThat(end(job).attempts()).hasSize(2).isEqualTo(info(job).attempts());
    assertThat(await(connect(Address.user("bob", 2)).job(job.id())).attempts())
        .extracting(AttemptInfo::state, AttemptInfo::reason)
        .containsExactly(tuple(FAILED, Optional.empty()), tuple(COMPLETED, Optional.empty()));
  }

  private List<JobState> verdicts(JobSpec.Builder spec) {
    return end(submit(spec)).attempts().stream().map(AttemptInfo::state).toList();
  }
}
