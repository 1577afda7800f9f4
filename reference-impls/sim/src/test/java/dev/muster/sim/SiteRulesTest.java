package dev.muster.sim;

import static dev.muster.sim.SimulatedHook.taking;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeSpec;
import dev.muster.api.Partition;
import dev.muster.api.Resource;
import dev.muster.api.SchedulerException;
import dev.muster.api.Signal;
import dev.muster.api.TimeWarning;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SiteRulesTest extends QueueStory {
  @Test
  void aDeniedAccountIsKeptOutInAnySpelling() {
    scheduling.partition(Partition.named("p").deniedAccounts("Guest").build());
    start("node1", 1);
    assertUnsatisfiable(job(1, 1).account("guest"), "partition p is closed to account guest");
    assertThat(end(submit(job(1, 1).account("lab"))).state()).isEqualTo(JobState.COMPLETED);
  }

  @Test
  void aNodeJoinsAndLeavesAPartitionByItsFeature() {
    scheduling.partition(Partition.named("p").features("small").build());
    start("node1", 1);
    assertUnsatisfiable(job(1, 1), "in partition p");
    await(scheduler.addNode(NodeSpec.named("late").features("small").build()));
    assertThat(end(submit(job(1, 1))).nodes()).containsExactly("late");
    await(scheduler.reconfigure(config.build(), List.of(NodeSpec.named("late").build())));
    assertUnsatisfiable(job(1, 1), "in partition p");
  }

  @Test
  void aGpuThatIsLeftOutIsGivenToNoJobAndNoStep() {
    List<String> seen = new ArrayList<>();
    parts.store(new MemoryStore());
    parts.taskSetup(task -> seen.add(task.environment().get("CUDA_VISIBLE_DEVICES")));
    parts.nodes(
        "node1",
        node ->
            node.cpus(4)
                .resource(Resource.gpus("a", 1))
                .resource(Resource.gpus("b", 2))
                .gpuIndexes(List.of(3, 0, 2)));
    start();
    restart();
    submit(endless().resourcePerNode(Resource.gpus("a", 1)));
    advance(MOMENT);
    Job rest = allocate(JobSpec.allocation().tasks(2).resourcePerNode(Resource.gpus(2)));
    run(rest, sleepStep(1).tasks(2).resourcePerTask(Resource.gpus(1)));
    assertThat(seen).containsExactlyInAnyOrder("3", "0", "2");
    NodeSpec renumbered = node("node1").spec().toBuilder().gpuIndexes(List.of(0, 1, 2)).build();
    assertRefused(
        scheduler.reconfigure(config.build(), List.of(renumbered)),
        SchedulerException.Code.WRONG_STATE);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aJobIsNotPreemptedBeforeItHasRunForTheExemptTime(boolean restarts) {
    parts.store(new MemoryStore());
    scheduling
        .preemptExemptTime(ofMinutes(30))
        .partition(Partition.named("low").preemption(Partition.Preemption.CANCEL).build())
        .partition(Partition.named("high").tier(2).build());
    start("node1", 1);
    Job victim = submit(endless());
    advanceTo(ofMinutes(10));
    Job urgent = submit(job(1, 1).partitions("high"));
    if (restarts) {
      restart();
    }
    Wait wait = waitOf(urgent, Wait.Kind.RESOURCES);
    assertThat(wait.detail()).contains("job 1 has not run for PreemptExemptTime yet");
    assertThat(minuteOf(wait.deadline().orElseThrow())).isEqualTo(30);
    assertThat(starts(again(urgent))).containsExactly(30L);
    assertThat(state(victim)).isEqualTo(JobState.PREEMPTED);
  }

  @Test
  void aJobMayRunOverItsLimitAndIsWarnedBeforeTheLimitItself() {
    parts.store(new MemoryStore());
    parts.program("deaf", SimulatedTask.task().ignoring(Signal.USR1).hang());
    scheduling
        .overTimeLimit(ofMinutes(5))
        .partition(Partition.named("lenient").build())
        .partition(Partition.named("strict").overTimeLimit(Duration.ZERO).build());
    start("node1", 3);
    Job late = submit(sleep(14 * 60).timeLimit(ofMinutes(10)));
    Job endless =
        submit(
            JobSpec.command("deaf")
                .timeLimit(ofMinutes(10))
                .warning(TimeWarning.toBatchStep(Signal.USR1, ofMinutes(1))));
    Job strict = submit(endless().timeLimit(ofMinutes(10)).partitions("strict"));
    restart();
    advanceTo(ofMinutes(20));
    assertThat(
            Stream.of(late, endless, strict)
                .map(this::info)
                .map(job -> job.state() + " " + minuteOf(job.endTime().orElseThrow())))
        .containsExactly("COMPLETED 14", "TIMEOUT 15", "TIMEOUT 10");
    assertThat(times(Signal.USR1)).map(time -> time.plusSeconds(1).toMinutes()).containsExactly(9L);
  }

  @Test
  void anExitCodeRequeuesAJobOrHoldsIt() {
    parts.program(
        "exits",
        (step, rank) ->
            SimulatedTask.task()
                .exit(step.job().restarts() < 7 ? 99 : step.job().restarts() == 7 ? 98 : 1));
    scheduling.requeueExitCodes(List.of(99)).requeueHoldExitCodes(List.of(98));
    start("node1", 1);
    assertThat(end(submit(JobSpec.command("exits").requeue(false))).restarts()).isZero();
    Job job = submit(JobSpec.command("exits"));
    advance(ofMinutes(1));
    assertThat(info(job).restarts()).isEqualTo(8);
    assertThat(waitOf(job, Wait.Kind.HELD).deadline()).isEmpty();
    await(scheduler.release(job.id()));
    assertThat(end(job).state()).isEqualTo(JobState.FAILED);
  }

  @Test
  void idsStartAtTheFirstJobIdAndNeverGoBack() {
    scheduling.firstJobId(1000);
    start("node1", 1);
    assertThat(submit(sleep(1)).id().value()).isEqualTo(1000);
    scheduling.firstJobId(5);
    reconfigure();
    assertThat(submit(sleep(1)).id().value()).isEqualTo(1001);
  }

  @Test
  void aCheckForIdleNodesDoesNotRunBesideAJob() {
    config.healthCheckInterval(ofMinutes(4)).healthChecksOnlyWhenIdle(true);
    hook(HookPoint.HEALTH_CHECK, taking(Duration.ZERO));
    start("node1", 2);
    submit(job(1, 10));
    advanceTo(ofMinutes(17));
    assertThat(hookStarts(HookPoint.HEALTH_CHECK))
        .map(seen -> seen.time().toMinutes())
        .containsExactly(0L, 12L, 16L);
  }
}
