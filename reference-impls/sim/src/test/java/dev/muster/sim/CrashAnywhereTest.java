package dev.muster.sim;

import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ClusterConfig;
import dev.muster.api.ExitStatus;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeQuery;
import dev.muster.api.PrologFlag;
import dev.muster.api.Scheduler;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.Usage;
import dev.muster.api.spi.HookPoint;
import dev.muster.sim.logging.LoggedErrors;
import dev.muster.spi.features.FeatureRules;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Kills the controller between any two inputs, again and again, over a bad network. The nodes are
 * healthy, so nothing may be lost, repeated or blamed on them.
 */
@Tag("slow")
class CrashAnywhereTest {
  private static final Usage ONE_SECOND = Usage.of(ofSeconds(1), Duration.ZERO, 0);
  private static final int JOBS = 12;

  private final List<Observation> seen = new ArrayList<>();
  private final Map<String, JobId> confirmed = new TreeMap<>();
  private SplittableRandom random;
  private SimulatedCluster cluster;

  static LongStream seeds() {
    return LongStream.range(0, Long.getLong("muster.crashSeeds", 30));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void whatWasConfirmedHappensOnce(long seed) {
    random = new SplittableRandom(seed);
    cluster = build(seed);
    cluster.network().delay(Duration.ZERO, ofMillis(20)).lose(0.05).repeat(0.05);
    for (int round = 0; round < 40; round++) {
      submitAgain(random.nextInt(JOBS));
      runSomeInputs();
      cluster.crashController();
      cluster.advance(ofMillis(random.nextInt(3000)));
      cluster.startController();
    }
    IntStream.range(0, JOBS).forEach(this::submitAgain);
    cluster.advance(ofMinutes(60));

    try {
      checkOutcome();
      assertThat(LoggedErrors.take()).isEmpty();
    } catch (AssertionError e) {
      throw new AssertionError("seed " + seed + "\n" + cluster.timeline(), e);
    }
  }

  private SimulatedCluster build(long seed) {
    List<PrologFlag[]> flags =
        List.of(
            new PrologFlag[0],
            new PrologFlag[] {PrologFlag.CONTAIN},
            new PrologFlag[] {PrologFlag.DEFER_BATCH});
    FeatureRules rules =
        FeatureRules.builder().offer("a").offer("b").mutuallyExclusive("a", "b").build();
    return SimulatedCluster.builder()
        .seed(seed)
        .store(new MemoryStore())
        .config(
            ClusterConfig.builder()
                .treeWidth(2)
                .prologFlags(flags.get(random.nextInt(3)))
                .suspendTime(ofSeconds(20))
                .suspendTimeout(ofSeconds(5))
                .build())
        .nodes("node[1-6]", node -> node.cpus(2))
        .observer(seen::add)
        .program(
            "work",
            (step, rank) -> task().sleep(ofMillis(100L * rank)).using(ONE_SECOND).exit(rank % 3))
        .simulatedHook(HookPoint.PROLOG, request -> SimulatedHook.taking(ofMillis(300)))
        .simulatedHook(HookPoint.EPILOG, request -> SimulatedHook.taking(ofMillis(300)))
        .simulatedHook(
            HookPoint.REBOOT,
            request ->
                SimulatedHook.taking(ofSeconds(1))
                    .goingDownAfter(ofSeconds(1))
                    .bootingIn(ofSeconds(3)))
        .simulatedFeatures(SimulatedFeatures.of(rules))
        .simulatedPower(
            suspend -> SimulatedHook.taking(ofMillis(100)).goingDownAfter(ofSeconds(1)),
            resume -> SimulatedHook.taking(ofMillis(100)).bootingIn(ofSeconds(2)))
        .start();
  }

  /** Even jobs are batch jobs; odd ones are allocations that run three steps until their limit. */
  private void submitAgain(int number) {
    String key = "job" + number;
    JobSpec.Builder spec =
        number % 2 == 0
            ? JobSpec.command("sleep", "2")
            : JobSpec.allocation().timeLimit(ofMinutes(5));
    spec.key(key)
        .nodes(1 + number % 6)
        .tasksPerNode(1)
        .constraint(List.of("", "", "a", "b").get(number / 2 % 4));
    Scheduler scheduler = cluster.scheduler();
    var unused =
        scheduler
            .submit(spec.build())
            .thenAccept(
                job -> {
                  confirmed.merge(
                      key,
                      job.id(),
                      (first, second) -> first.equals(second) ? first : JobId.of(Long.MAX_VALUE));
                  if (number % 2 == 1) {
                    var unusedToo = job.started().thenAccept(info -> startSteps(scheduler, info));
                  }
                });
  }

  /** Only while they have ample time to end before the job's limit. */
  private void startSteps(Scheduler scheduler, JobInfo job) {
    Instant last = job.startTime().orElseThrow().plus(ofMinutes(3));
    for (int i = 0; i < 3 && cluster.clock().wall().isBefore(last); i++) {
      var unused = scheduler.start(job.id(), StepSpec.command("work").build());
    }
  }

  private void runSomeInputs() {
    AtomicInteger left = new AtomicInteger(random.nextInt(random.nextBoolean() ? 60 : 900));
    cluster.clock().runUntil(() -> left.decrementAndGet() < 0, ofSeconds(30));
  }

  private void checkOutcome() {
    List<JobInfo> jobs = cluster.await(cluster.scheduler().jobs(JobQuery.all())).items();
    assertThat(jobs).hasSize(JOBS);
    for (JobInfo job : jobs) {
      assertThat(confirmed).containsEntry(job.spec().key().orElseThrow(), job.id());
      assertThat(job.state())
          .as("%s", job)
          .isEqualTo(job.spec().isAllocation() ? JobState.TIMEOUT : JobState.COMPLETED);
      assertThat(job.restarts()).as("%s", job).isZero();
      job.steps().stream().filter(step -> step.id().number().isPresent()).forEach(this::checkStep);
    }
    assertThat(
            describe(
                Observation.Kind.TASK_STARTED, o -> o.step().orElseThrow().id() + " " + o.rank()))
        .doesNotHaveDuplicates();
    assertThat(hookRuns(HookPoint.EPILOG))
        .doesNotHaveDuplicates()
        .containsExactlyInAnyOrderElementsOf(hookRuns(HookPoint.PROLOG));
    assertThat(cluster.await(cluster.scheduler().nodes(NodeQuery.all())).items())
        .allSatisfy(
            node -> assertThat(node.flags()).as("%s", node).containsExactly(NodeFlag.POWERED_DOWN));
  }

  private void checkStep(StepInfo step) {
    int tasks = step.nodes().size();
    assertThat(step.usage().userCpu()).as("%s", step).isEqualTo(ofSeconds(tasks));
    assertThat(step.exitStatus())
        .as("%s", step)
        .contains(ExitStatus.exited(Math.min(2, tasks - 1)));
  }

  private List<String> hookRuns(HookPoint point) {
    return describe(
            Observation.Kind.HOOK_STARTED,
            o -> o.hook().orElseThrow().point() == point ? o.job().orElseThrow().toString() : "")
        .stream()
        .filter(run -> !run.isEmpty())
        .toList();
  }

  private List<String> describe(Observation.Kind kind, Function<Observation, String> text) {
    return seen.stream().filter(observation -> observation.kind() == kind).map(text).toList();
  }
}
