package dev.muster.sim;

import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.muster.api.Allocation;
import dev.muster.api.Amounts;
import dev.muster.api.AttemptInfo;
import dev.muster.api.Efficiency;
import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JsonView;
import dev.muster.api.NodeState;
import dev.muster.api.Resource;
import dev.muster.api.Scheduler;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepSpec;
import dev.muster.api.Usage;
import dev.muster.api.UsageReport;
import dev.muster.api.spi.Address;
import dev.muster.core.Client;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What jobs had and used, in their records and when their nodes are asked. */
class UsageTest extends ClusterStory {
  private static final long MIB = 1 << 20;
  private static final SimulatedTask USES = task().using(used(1, 10, 10));

  /** Each second of CPU time in user mode has one in the kernel beside it. */
  private static Usage used(long seconds, long peakMb, long summedMb) {
    return Usage.builder()
        .cpuTime(ofSeconds(seconds), ofSeconds(seconds))
        .peakMemoryBytes(peakMb * MIB)
        .summedPeakMemoryBytes(summedMb * MIB)
        .build();
  }

  private static Usage atLeast(Usage usage) {
    return usage.toBuilder().cpuTimeLowerBound(true).peakMemoryLowerBound(true).build();
  }

  @BeforeEach
  void installPrograms() {
    parts
        .program("brief", USES)
        .program("busy", USES.hang())
        .program("minute", USES.sleep(ofMinutes(1)))
        .program("uneven", (step, rank) -> rank % 2 == 0 ? USES : USES.hang());
  }

  private Scheduler as(String user) {
    Daemon process = new Daemon(clock);
    return Client.builder(process, cluster.network().connect(Address.user(user, 1), process))
        .executors(process.executors())
        .start()
        .scheduler();
  }

  @Test
  void jsonHasNullForWhatWasNotMeasured() {
    assertThat(JsonView.fields(Usage.NONE))
        .containsEntry("user_cpu_seconds", null)
        .containsEntry("system_cpu_seconds", null)
        .containsEntry("max_resident_bytes", null);
    assertThat(JsonView.fields(Usage.of(ofSeconds(2), Duration.ZERO, MIB)))
        .containsEntry("user_cpu_seconds", 2L)
        .containsEntry("system_cpu_seconds", 0L)
        .containsEntry("max_resident_bytes", MIB);
  }

  @Test
  void peaksAddUpOnANodeAndAreComparedBetweenNodes() {
    start("n[1-40]", 2);
    Allocation job = allocate(40);
    assertThat(run(job, StepSpec.command("brief").tasksPerNode(2)).usage())
        .isEqualTo(used(80, 20, 800));
    run(job, StepSpec.command("brief").nodes(1));
    job.close();
    assertThat(end(job).usage()).isEqualTo(used(81, 20, 800));
  }

  @Test
  void stepsThatOverlapGiveOnlyALowerBoundUnlessTheTrackerKnowsTheirJobsPeak() {
    start("n1", 2);
    Allocation job = allocate(1);
    launch(job, StepSpec.command("minute").tasks(1).overlap(true));
    Step last = launch(job, StepSpec.command("minute").tasks(1).overlap(true));
    advance(ofSeconds(1));
    Usage total = used(2, 10, 10).toBuilder().peakMemoryLowerBound(true).build();
    assertThat(await(scheduler.usage(job.id())).usage()).isEqualTo(total);

    assertThat(end(last).usage()).isEqualTo(used(1, 10, 10));
    advance(MOMENT);
    assertThat(info(job).usage()).isEqualTo(total);
  }

  @Test
  void aRecordHasWhatWasAskedForAndGivenAndTheEfficiency() {
    parts.nodes("n[1-2]", node -> node.cpus(4).memoryMb(1000).resource(Resource.gpus(2)));
    start();
    JobSpec.Builder spec =
        JobSpec.command("minute")
            .nodes(2)
            .exclusive(true)
            .memoryPerNodeMb(40)
            .resourcePerNode(Resource.gpus(1))
            .timeLimit(ofMinutes(4));
    Job job = await(as("ann").submit(spec.build()));
    assertThat(Efficiency.of(info(job)).memory()).isEmpty();

    JobInfo ended = end(job);

    assertThat(ended.requested()).isEqualTo(Amounts.of(2, 2, 80, 40, List.of(Resource.gpus(2))));
    assertThat(ended.allocated()).contains(Amounts.of(2, 8, 80, 40, List.of(Resource.gpus(4))));
    assertThat(ended.steps().get(0).allocated().orElseThrow().cpus()).isEqualTo(4);
    assertThat(ended.usage()).isEqualTo(used(1, 10, 10));
    Efficiency efficiency = Efficiency.of(ended);
    assertThat(efficiency.cpu().orElseThrow()).isCloseTo(2.0 / (8 * 60), within(1e-4));
    assertThat(efficiency.memory()).hasValue(0.25);
    assertThat(efficiency.time().orElseThrow()).isCloseTo(0.25, within(0.01));
  }

  @Test
  void aJobsTotalOutlastsItsListOfStepsARestartAndItsMoveToTheArchive() {
    parts.store(new MemoryStore());
    config.minJobAge(ofSeconds(1));
    start("n1", 1);
    Allocation job = allocate(1);
    for (int i = 0; i < 1005; i++) {
      run(job, StepSpec.command("brief"));
    }
    restartControllerAfter(ofSeconds(1));
    run(job, StepSpec.command("brief"));
    await(scheduler.finish(job.id(), ExitStatus.SUCCESS));
    advance(ofMinutes(10));
    restartControllerAfter(ofSeconds(1));

    assertThat(info(job).steps()).hasSize(1000);
    assertThat(info(job).usage()).isEqualTo(used(1006, 10, 10));
    assertThat(await(scheduler.usage(job.id())).usage()).isEqualTo(used(1006, 10, 10));
    assertThat(await(scheduler.usage(StepId.of(job.id(), 0))).usage()).isEqualTo(used(1, 10, 10));
    assertThatThrownBy(() -> await(as("eve").usage(job.id()))).hasMessageContaining("another's");
    assertThatThrownBy(() -> await(as("bob").usage(StepId.of(job.id(), 0))))
        .hasMessageContaining("another's");
  }

  @Test
  void eachAttemptKeepsItsOwn() {
    parts.simulatedStore();
    start("n1", 1);
    Job job = submit(JobSpec.command("minute"));
    advance(ofSeconds(5));
    await(scheduler.requeue(job.id()));
    end(job);
    restartControllerAfter(ofSeconds(1));

    assertThat(info(job).usage()).isEqualTo(used(1, 10, 10));
    assertThat(info(job).attempts())
        .hasSize(2)
        .allMatch(attempt -> attempt.allocated().isPresent())
        .extracting(AttemptInfo::usage)
        .containsOnly(used(1, 10, 10));
  }

  @Test
  void aLiveFigureCountsNodesThatRunAndNodesThatHaveFinishedOnceEach() {
    config.treeWidth(3);
    start("n[1-40]", 2);
    Allocation job = allocate(40);
    Step ended = launch(job, StepSpec.command("brief").nodes(1).tasks(1));
    end(ended);
    Step running = launch(job, StepSpec.command("uneven").tasksPerNode(1));
    advance(ofSeconds(1));
    Duration asked = now();

    UsageReport report = await(scheduler.usage(job.id()));

    assertThat(now().minus(asked)).isLessThan(MOMENT);
    assertThat(report.unanswered()).isEmpty();
    assertThat(report.usage()).isEqualTo(used(41, 10, 400));
    assertThat(report.steps().keySet()).containsExactly(ended.id(), running.id());
    assertThat(await(scheduler.usage(running.id())).usage()).isEqualTo(used(40, 10, 400));
    assertThat(info(job).usage()).isEqualTo(atLeast(used(1, 10, 10)));
  }

  @Test
  void aSilentRelayIsNamedAtTheDeadlineAndItsSubtreeStillCounts() {
    config.treeWidth(2);
    start("n[1-9]", 1);
    Step step = launch(allocate(9), StepSpec.command("busy"));
    advance(ofSeconds(1));
    cluster.node("n1").pauseAgent(ofSeconds(8));
    Duration asked = now();

    UsageReport report = await(scheduler.usage(step.id()));

    assertThat(now().minus(asked)).isBetween(ofSeconds(5), ofSeconds(5).plus(MOMENT));
    assertThat(report.unanswered()).containsExactly("n1");
    assertThat(report.usage()).isEqualTo(atLeast(used(8, 10, 80)));
    advance(ofMinutes(10));
    assertThat(node("n1").state()).isEqualTo(NodeState.ALLOCATED);
    assertThat(await(scheduler.usage(step.id())).usage()).isEqualTo(used(9, 10, 90));
  }

  @Test
  void aStepThatEndsWhileItIsAskedAnswersWithItsResult() {
    start("n1", 1);
    Job job = submit(JobSpec.command("minute"));
    advance(ofSeconds(59));
    cluster.network().hold("n1", ofSeconds(2));

    assertThat(await(scheduler.usage(job.id())).usage()).isEqualTo(used(1, 10, 10));
  }

  @Test
  void aLostNodeLeavesALowerBound() {
    start("n[1-2]", 1);
    Allocation job = allocate(2);
    launch(job, StepSpec.command("busy"));
    advance(ofSeconds(1));
    cluster.node("n2").crash();

    assertThat(end(job).usage()).isEqualTo(atLeast(used(1, 10, 10)));
  }

  @Test
  void whatEndedWhileTheAgentWasAwayStillCounts() {
    parts.agentStores();
    start("n1", 1);
    Job job = submit(JobSpec.command("minute"));
    advance(ofSeconds(55));
    cluster.node("n1").restartAgent(ofSeconds(10));

    assertThat(end(job).usage()).isEqualTo(used(1, 10, 10));
  }

  @Test
  void onlyTheOwnerMayAskAndIsAnsweredAcrossAFailover() {
    parts.simulatedStore();
    start("n1", 1);
    Scheduler ann = as("ann");
    Job job = await(ann.submit(JobSpec.command("busy").build()));
    advance(ofSeconds(1));
    assertThatThrownBy(() -> await(as("eve").usage(job.id()))).hasMessageContaining("another's");

    cluster.node("n1").pauseAgent(ofSeconds(2));
    CompletableFuture<UsageReport> asked = ann.usage(job.id());
    advance(MOMENT);
    restartControllerAfter(ofSeconds(1));

    assertThat(await(asked).usage()).isEqualTo(used(1, 10, 10));
  }

  @Test
  void aPendingJobHasUsedNothing() {
    start("n1", 1);
    Job job = submit(JobSpec.command("busy").held(true));

    assertThat(await(scheduler.usage(job.id())).usage()).isEqualTo(Usage.NONE);
    assertThat(info(job).allocated()).isEmpty();
  }
}
