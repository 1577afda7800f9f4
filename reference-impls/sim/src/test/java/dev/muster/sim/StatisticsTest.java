package dev.muster.sim;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobState;
import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeState;
import dev.muster.api.Statistics;
import dev.muster.api.StepState;
import dev.muster.api.Wait;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.HookPoint;
import dev.muster.core.Client;
import org.junit.jupiter.api.Test;

class StatisticsTest extends ClusterStory {
  private Statistics statistics() {
    return await(scheduler.statistics());
  }

  @Test
  void anArrayCountsAsItsTasksWhichWaitFromItsSubmission() {
    start("node1", 1);
    Job array = submit(sleep(100).array(JobArray.parse("1-1000000")));
    advance(ofSeconds(150));
    assertThat(statistics().jobs(JobState.PENDING)).isEqualTo(999_998);
    assertThat(statistics().jobs(JobState.RUNNING)).isEqualTo(1);
    assertThat(statistics().queueWait().count()).isEqualTo(2);
    assertThat(statistics().queueWait().total().toSeconds()).isEqualTo(100);

    cancel(array);
    end(array);
    assertThat(statistics().jobs(JobState.PENDING)).isZero();
    assertThat(statistics().jobs(JobState.RUNNING)).isZero();
    assertThat(statistics().jobs(JobState.COMPLETED)).isEqualTo(1);
    assertThat(statistics().jobs(JobState.CANCELLED)).isEqualTo(999_999);
  }

  @Test
  void aJobThatIsRequeuedAfterItsEndEndsTwice() {
    start("node1", 1);
    Job job = submit(sleep(10));
    end(job);
    await(scheduler.requeue(job.id()));
    advance(ofSeconds(1));
    assertThat(statistics().jobs(JobState.RUNNING)).isEqualTo(1);
    advance(ofSeconds(20));
    assertThat(statistics().jobs(JobState.COMPLETED)).isEqualTo(2);
    assertThat(statistics().jobs(JobState.PENDING)).isZero();
    assertThat(statistics().timeIn(JobState.RUNNING).total().toSeconds()).isEqualTo(20);
    assertThat(statistics().timeIn(StepState.RUNNING).histogram())
        .containsEntry(ofSeconds(1), 0L)
        .containsEntry(ofMinutes(1), 2L);
  }

  @Test
  void theNextControllerCountsWhatItFindsAndBeginsItsTotalsAfresh() {
    parts.simulatedStore();
    start("node1", 1);
    end(submit(sleep(1)));
    Job job = allocate(1);
    launch(job, endlessStep());
    launch(job, endlessStep());
    submit(endless().held(true));
    Statistics before = statistics();
    cluster.crashController();
    cluster.startController();
    scheduler = cluster.scheduler();

    Statistics after = statistics();
    assertThat(after.since()).isAfter(before.since());
    assertThat(after.jobs(JobState.COMPLETED)).isZero();
    assertThat(after.jobs(JobState.PENDING)).isEqualTo(1);
    assertThat(after.jobs(JobState.RUNNING)).isEqualTo(1);
    assertThat(after.steps(StepState.PENDING)).isEqualTo(1);
    assertThat(after.steps(StepState.RUNNING)).isEqualTo(1);

    await(scheduler.down("node1", "gone"));
    advance(ofSeconds(1));
    assertThat(statistics().steps(StepState.PENDING)).isZero();
    assertThat(statistics().steps(StepState.RUNNING)).isZero();
    assertThat(statistics().steps(StepState.COMPLETING)).isZero();
    assertThat(statistics().nodes(NodeState.DOWN)).isEqualTo(1);
    assertThat(statistics().timeIn(NodePhase.UP).count()).isPositive();
  }

  @Test
  void aClientSeesAHungEpilogAndThenItsDrain() {
    hook(HookPoint.EPILOG, SimulatedHook.hanging());
    config.epilogTimeout(ofMinutes(5));
    start("node1", 1);
    Daemon process = new Daemon(clock);
    Client client =
        Client.builder(process, cluster.network().connect(Address.user("ann", 1), process))
            .executors(process.executors())
            .start();
    submit(sleep(10));
    advance(ofSeconds(250));
    Statistics hung = await(client.scheduler().statistics());
    assertThat(hung.waits(Wait.Kind.EPILOG)).isEqualTo(1);
    assertThat(hung.longestWait(Wait.Kind.EPILOG)).isBetween(ofSeconds(239), ofSeconds(241));
    assertThat(hung.timeIn(JobState.RUNNING)).isEqualTo(statistics().timeIn(JobState.RUNNING));

    advance(ofSeconds(100));
    await(scheduler.drain("node1", "first"));
    await(scheduler.drain("node1", "second"));
    assertThat(statistics().holds(NodeHold.Cause.EPILOG_FAILED)).isEqualTo(1);
    await(scheduler.resume("node1"));
    assertThat(statistics().holds(NodeHold.Cause.EPILOG_FAILED)).isZero();
    assertThat(statistics().drains(NodeHold.Cause.EPILOG_FAILED)).isEqualTo(1);
    assertThat(statistics().drains(NodeHold.Cause.ADMINISTRATOR)).isEqualTo(1);
  }
}
