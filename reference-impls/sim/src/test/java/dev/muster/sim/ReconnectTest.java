package dev.muster.sim;

import static dev.muster.api.SchedulerException.Code.NOT_FOUND;
import static dev.muster.api.SchedulerException.Code.OUTCOME_UNKNOWN;
import static dev.muster.api.SchedulerException.Code.UNAVAILABLE;
import static dev.muster.sim.SimulatedTask.task;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Allocation;
import dev.muster.api.ClusterListener;
import dev.muster.api.Event;
import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Redirect;
import dev.muster.api.Scheduler;
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.spi.Address;
import dev.muster.core.Client;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A client whose controller is replaced. */
class ReconnectTest extends ClusterStory {
  private final Daemon client = new Daemon(clock);

  private Scheduler connect() {
    return Client.builder(client, cluster.network().connect(Address.user("ann", 1), client))
        .executors(client.executors())
        .start()
        .scheduler();
  }

  private void startDurably() {
    parts.store(new MemoryStore());
    parts.program("talk", task().print("before\n").sleep(ofSeconds(2)).print("after\n").exit(3));
    start("node[1-2]", 1);
  }

  private void restartAfter(Duration away) {
    cluster.crashController();
    advance(away);
    cluster.startController();
    scheduler = cluster.scheduler();
  }

  @Test
  void aJobsCompletionArrivesFromTheNextController() {
    startDurably();
    Scheduler ann = connect();
    Job endsMeanwhile = await(ann.submit(sleep(5).build()));
    Job endsLater = await(ann.submit(sleep(100).build()));
    Job queued = await(ann.submit(sleep(1).nodes(2).build()));
    advance(MOMENT);

    restartAfter(ofSeconds(30));

    assertThat(List.of(end(endsMeanwhile), end(endsLater), end(queued)))
        .extracting(JobInfo::state)
        .containsOnly(JobState.COMPLETED);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 1000, 2003, 2006, 2009})
  void aStepWithAKeyRunsOnceWheneverTheControllerDies(int millis) {
    startDurably();
    Scheduler ann = connect();
    Allocation job = await(ann.allocate(JobSpec.allocation().nodes(2).build()));
    cluster.network().delay(ofMillis(1), ofMillis(2));
    CompletableFuture<Step> step =
        job.start(StepSpec.command("talk").nodes(1).output(Redirect.stream()).key("k").build());
    CompletableFuture<byte[]> output = step.thenCompose(known -> ann.readOutput(known.id()));
    advance(ofMillis(millis));

    restartAfter(ofSeconds(10));

    assertThat(await(output)).asString(UTF_8).isEqualTo("before\nafter\n");
    assertThat(end(await(step)).exitStatus()).contains(ExitStatus.exited(3));
    assertThat(seen(Observation.Kind.TASK_EXITED)).hasSize(1);
  }

  @Test
  void onlyWhatIsSafeIsRepeated() {
    startDurably();
    Scheduler ann = connect();
    Job doomed = await(ann.submit(endless().build()));
    cluster.crashController();
    CompletableFuture<Job> keyed = ann.submit(sleep(1).key("k").build());
    CompletableFuture<Job> plain = ann.submit(sleep(1).build());
    CompletableFuture<Void> signal = ann.signal(doomed.id(), Signal.TERM);
    CompletableFuture<Void> cancel = ann.cancel(doomed.id());

    restartAfter(ofSeconds(10));

    assertRefused(plain, OUTCOME_UNKNOWN);
    assertRefused(signal, OUTCOME_UNKNOWN);
    await(cancel);
    assertThat(end(doomed).state()).isEqualTo(JobState.CANCELLED);
    assertThat(end(await(keyed)).state()).isEqualTo(JobState.COMPLETED);
    assertThat(await(ann.jobs(JobQuery.all())).items()).hasSize(2);
  }

  @Test
  void aControllerWithoutAStoreIsNotAskedAboutItsPredecessorsJobs() {
    start("node1", 1);
    Job job = await(connect().submit(endless().build()));

    restartAfter(ofSeconds(1));
    assertThat(submit(sleep(1).user("ann")).id()).isEqualTo(job.id());

    assertRefused(job.completion(), UNAVAILABLE).withMessageContaining("without its state");
  }

  @Test
  void aStepIsNotTakenForItsNamesakeInTheNextAttempt() {
    startDurably();
    Scheduler ann = connect();
    Job job = await(ann.submit(endless().build()));
    await(job.started());
    Step step = await(ann.start(job.id(), endlessStep().build()));
    advance(MOMENT);
    client.pause(ofSeconds(30));

    restartAfter(Duration.ZERO);
    await(scheduler.requeue(job.id()));
    advance(ofSeconds(2));
    assertThat(run(job, StepSpec.command("true")).id()).isEqualTo(step.id());

    assertRefused(step.completion(), NOT_FOUND);
  }

  @Test
  void aKeyOutlastsTheListOfEndedSteps() {
    startDurably();
    Allocation job = allocate(1);
    StepSpec.Builder keyed = StepSpec.command("false").key("first");
    StepId first = run(job, keyed).id();
    for (int i = 0; i < 1001; i++) {
      run(job, StepSpec.command("true"));
    }

    restartAfter(ofSeconds(1));

    assertThat(info(job).steps()).extracting(StepInfo::id).doesNotContain(first);
    assertThat(run(job, keyed).id()).isEqualTo(first);
    assertThat(end(await(scheduler.find(first))).state()).isEqualTo(StepState.FAILED);
  }

  @Test
  void aSubscriberIsToldExactlyHowManyEventsItMissed() {
    startDurably();
    List<Long> cursors = new ArrayList<>();
    AtomicLong missed = new AtomicLong();
    connect()
        .subscribe(
            0,
            new ClusterListener() {
              @Override
              public void onEvent(Event event) {
                cursors.add(event.cursor());
              }

              @Override
              public void onMissed(long count) {
                missed.addAndGet(count);
              }
            });
    end(submit(sleep(1)));
    advance(MOMENT);
    cluster.network().lose(1);
    submit(sleep(1).held(true));
    cluster.crashController();
    cluster.network().lose(0);

    restartAfter(ofSeconds(1));
    submit(sleep(1).held(true));
    advance(ofSeconds(20));

    assertThat(missed).hasValue(1);
    assertThat(cursors).isSorted().doesNotHaveDuplicates().endsWith(cursors.size() + 1L);
  }
}
