package dev.muster.sim;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Partition;
import dev.muster.api.Signal;
import dev.muster.api.Wait;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PreemptionTest extends QueueStory {
  private void start(Partition.Preemption mode, Duration grace, String nodes, int cpus) {
    scheduling
        .partition(Partition.named("low").preemption(mode).graceTime(grace).build())
        .partition(Partition.named("safe").build())
        .partition(Partition.named("high").tier(2).build());
    parts.program("stubborn", SimulatedTask.task().ignoring(Signal.TERM).hang());
    config.killWait(ofSeconds(1));
    start(nodes, cpus);
  }

  @Test
  void theFewestAndYoungestJobsAreRequeued() {
    start(Partition.Preemption.REQUEUE, Duration.ZERO, "node1", 8);
    Job safe = submit(job(2, 60).partitions("safe"));
    Job old = submit(job(2, 60));
    Job young = submit(job(2, 60));
    Job tiny = submit(job(1, 60));
    advanceTo(ofMinutes(5));
    Job urgent = submit(job(3, 10).partitions("high"));
    advance(MOMENT);
    assertThat(info(young).reason().orElseThrow()).contains("requeued: preempted by job 5");
    assertThat(starts(safe, old, young, tiny, urgent)).containsExactly(0L, 0L, 15L, 0L, 5L);
    assertThat(info(young).state()).isEqualTo(JobState.COMPLETED);
  }

  @Test
  void theLastToStartIsTheYoungestAfterARestartToo() {
    parts.store(new MemoryStore());
    start(Partition.Preemption.CANCEL, Duration.ZERO, "node1", 2);
    Job young = submit(endless().beginTime(minute(1)));
    Job old = submit(endless());
    advanceTo(ofMinutes(2));
    restart();
    end(submit(job(1, 1).partitions("high")));
    assertThat(List.of(state(young), state(old)))
        .containsExactly(JobState.PREEMPTED, JobState.RUNNING);
  }

  @Test
  void aJobThatMayNotRunAgainIsEnded() {
    start(Partition.Preemption.REQUEUE, Duration.ZERO, "node1", 1);
    Job victim = submit(endless().requeue(false));
    submit(job(1, 1).partitions("high"));
    assertThat(end(victim).state()).isEqualTo(JobState.PREEMPTED);
    assertThat(info(victim).reason()).contains("preempted by job 2");
  }

  @Test
  void nobodyIsEndedInVain() {
    start(Partition.Preemption.CANCEL, Duration.ZERO, "node1", 4);
    Job low = submit(job(2, 30));
    submit(job(2, 10).partitions("safe"));
    Job urgent = submit(job(3, 1).partitions("high"));
    Job peer = submit(job(4, 1).partitions("safe"));
    advanceTo(ofMinutes(9));
    assertThat(state(low)).isEqualTo(JobState.RUNNING);
    assertThat(starts(urgent, peer)).containsExactly(10L, 11L);
    assertThat(state(low)).isEqualTo(JobState.PREEMPTED);
  }

  @Test
  void graceTimesRunSideBySideAndSurviveARestart() {
    parts.store(new MemoryStore());
    start(Partition.Preemption.CANCEL, ofMinutes(5), "node[1-4]", 1);
    List<Job> victims =
        IntStream.range(0, 4).mapToObj(i -> submit(JobSpec.command("stubborn"))).toList();
    advance(MOMENT);
    Job array = submit(job(1, 10).partitions("high").array(JobArray.range(1, 2)));
    Job single = submit(job(1, 20).partitions("high"));
    advance(MOMENT);
    assertThat(times(Signal.TERM)).hasSize(3);
    assertThat(estimate(array)).isEqualTo(5);
    restart();
    assertThat(minuteOf(waitOf(victims.get(0), Wait.Kind.PREEMPTION).deadline().orElseThrow()))
        .isEqualTo(5);
    assertThat(starts(again(array), again(single))).containsExactly(5L, 5L);
    assertThat(minuteOf(info(array).endTime().orElseThrow())).isEqualTo(15);
    assertThat(victims.stream().map(this::state))
        .containsExactly(
            JobState.PREEMPTED, JobState.PREEMPTED, JobState.PREEMPTED, JobState.RUNNING);
  }

  @Test
  void aVictimThatLeavesWithinItsGraceIsStillRequeued() {
    start(Partition.Preemption.REQUEUE, ofMinutes(5), "node1", 1);
    Job victim = submit(job(1, 30));
    advanceTo(ofMinutes(2));
    assertThat(starts(submit(job(1, 1).partitions("high")), victim)).containsExactly(2L, 3L);
    assertThat(info(victim).restarts()).isEqualTo(1);
  }
}
