package dev.muster.sim;

import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Allocation;
import dev.muster.api.ClusterConfig;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeQuery;
import dev.muster.api.NodeState;
import dev.muster.api.PrologFlag;
import dev.muster.api.Step;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.Usage;
import dev.muster.api.spi.HookPoint;
import dev.muster.sim.logging.LoggedErrors;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A script runs two steps of eight tasks on each of its nodes, while one node is slow, so that
 * others finish and report before it has heard of the step.
 */
class EarlyCompletionTest {
  private static final Duration DELAY = ofSeconds(10);
  private static final int SEEDS = 6;

  /** Uses one second, so that a step's usage shows how many tasks were counted. */
  private static final SimulatedTask COUNT = task().using(Usage.of(ofSeconds(1), Duration.ZERO, 1));

  enum Slowness {
    PROLOG,
    NETWORK,
    PAUSE
  }

  enum Sharing {
    NONE,
    OVERLAP,
    OVERCOMMIT
  }

  private record Case(int nodes, int width, List<PrologFlag> flags, Sharing sharing, long seed) {}

  @AfterEach
  void noLoopHasFailed() {
    assertThat(LoggedErrors.take()).isEmpty();
  }

  static Stream<Arguments> settings() {
    List<List<PrologFlag>> flags =
        List.of(
            List.of(),
            List.of(PrologFlag.ALLOC),
            List.of(PrologFlag.DEFER_BATCH),
            List.of(PrologFlag.CONTAIN, PrologFlag.SERIAL),
            List.of(PrologFlag.CONTAIN, PrologFlag.DEFER_BATCH));
    return Stream.of(Slowness.values())
        .flatMap(
            how ->
                Stream.of(2, 16)
                    .flatMap(width -> flags.stream().map(each -> Arguments.of(how, width, each))));
  }

  @ParameterizedTest
  @MethodSource("settings")
  void theJobTakesTheDelayPlusUnderASecondWhicheverNodeIsSlow(
      Slowness how, int width, List<PrologFlag> flags) {
    for (int slow = 1; slow <= 8; slow++) {
      for (int seed = 0; seed < SEEDS; seed++) {
        Sharing sharing = Sharing.values()[seed % Sharing.values().length];
        new Run(new Case(8, width, flags, sharing, 100L * slow + seed))
            .withSlowNode("node" + slow, how);
      }
    }
  }

  /** Eight nodes have no relay at width 16. */
  @ParameterizedTest
  @EnumSource(Slowness.class)
  void soDoesAJobWideEnoughForRelaysAtTheDefaultWidth(Slowness how) {
    for (int slow = 1; slow <= 40; slow++) {
      List<PrologFlag> flags = slow % 2 == 0 ? List.of() : List.of(PrologFlag.DEFER_BATCH);
      new Run(new Case(40, 16, flags, Sharing.NONE, slow)).withSlowNode("node" + slow, how);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 16})
  void noReportIsLostOrCountedTwiceOnAFaultyNetwork(int width) {
    for (int seed = 0; seed < 60; seed++) {
      Run run = new Run(new Case(20, width, List.of(), Sharing.NONE, seed));
      run.cluster
          .network()
          .lose(0.2)
          .repeat(0.3)
          .delay(Duration.ZERO, ofMillis(300))
          .straggle(0.05, DELAY);
      run.finish(run.submit());
    }
  }

  @ParameterizedTest
  @CsvSource({"8, 2", "40, 16"})
  void aDeadRelayDelaysNeitherOrdersNorReportsOfTheOthersByMoreThanASecond(int nodes, int width) {
    for (int dead = 1; dead <= nodes; dead++) {
      for (boolean beforeLaunch : List.of(true, false)) {
        new Run(new Case(nodes, width, List.of(), Sharing.NONE, dead))
            .withDeadNode("node" + dead, beforeLaunch);
      }
    }
  }

  private static final class Run {
    private final Case given;
    private final SimulatedCluster cluster;
    private final List<Observation> starts = new ArrayList<>();
    private String slowProlog = "";

    Run(Case given) {
      this.given = given;
      StepSpec step =
          StepSpec.command("count")
              .tasks(given.nodes() * 8)
              .tasksPerNode(8)
              .overlap(given.sharing() == Sharing.OVERLAP)
              .overcommit(given.sharing() == Sharing.OVERCOMMIT)
              .build();
      cluster =
          SimulatedCluster.builder()
              .seed(given.seed())
              .nodes("node[1-" + given.nodes() + "]", node -> node.cpus(8))
              .config(
                  ClusterConfig.builder()
                      .treeWidth(given.width())
                      .prologFlags(given.flags().toArray(PrologFlag[]::new))
                      .build())
              .program("script", task().runStep(step).runStep(step))
              .program("count", COUNT)
              .program("slow-count", COUNT.sleep(ofSeconds(1)))
              .simulatedHook(
                  HookPoint.PROLOG,
                  request ->
                      SimulatedHook.taking(
                          request.node().name().equals(slowProlog) ? DELAY : Duration.ZERO))
              .simulatedHook(HookPoint.EPILOG, request -> SimulatedHook.taking(Duration.ZERO))
              .observer(
                  seen -> {
                    if (seen.kind() == Observation.Kind.TASK_STARTED) {
                      starts.add(seen);
                    }
                  })
              .start();
      if (given.seed() % 2 == 1) {
        cluster.network().delay(Duration.ZERO, ofMillis(2));
      }
    }

    void withSlowNode(String slow, Slowness how) {
      switch (how) {
        case PROLOG -> slowProlog = slow;
        case NETWORK -> cluster.network().hold(slow, DELAY);
        case PAUSE -> cluster.node(slow).pauseAgent(DELAY);
      }
      finish(submit());
      explained(
          () -> {
            assertThat(cluster.clock().monotonic()).isBetween(DELAY, DELAY.plusMillis(999));
            if (given.flags().contains(PrologFlag.DEFER_BATCH)) {
              assertThat(starts.get(0).time()).isBetween(DELAY, DELAY.plus(ClusterStory.MOMENT));
            }
          });
    }

    void withDeadNode(String dead, boolean beforeLaunch) {
      Allocation job =
          cluster.await(
              cluster.scheduler().allocate(JobSpec.allocation().nodes(given.nodes()).build()));
      if (beforeLaunch) {
        cluster.node(dead).crash();
      }
      Step step = cluster.await(job.start(StepSpec.command("slow-count").build()));
      cluster.advance(ofMillis(900));
      cluster.node(dead).crash();
      explained(
          () -> {
            assertThat(starts).hasSize(given.nodes() - (beforeLaunch ? 1 : 0));
            cluster.advance(ofMillis(1600));
            // What the controller has not heard by now, it never will.
            cluster.nodes().forEach(node -> cluster.node(node).crash());
            assertThat(cluster.await(step.completion()).usage().userCpu())
                .isEqualTo(ofSeconds(given.nodes() - 1));
          });
    }

    Job submit() {
      JobSpec script =
          JobSpec.script("#!/bin/bash -eux")
              .nodes(given.nodes())
              .exclusive(true)
              .timeLimit(ofMinutes(5))
              .build();
      return cluster.await(cluster.scheduler().submit(script));
    }

    void finish(Job job) {
      explained(
          () -> {
            JobInfo done = cluster.await(job.completion(), ofMinutes(10));
            assertThat(done.state()).isEqualTo(JobState.COMPLETED);
            assertThat(starts).hasSize(1 + 2 * 8 * given.nodes());
            assertThat(done.steps())
                .extracting(step -> step.id().name())
                .isEqualTo(
                    given.flags().contains(PrologFlag.CONTAIN)
                        ? List.of("batch", "extern", "0", "1")
                        : List.of("batch", "0", "1"));
            for (StepInfo step : done.steps()) {
              assertThat(step.state()).isEqualTo(StepState.COMPLETED);
              assertThat(
                      List.of(done.startTime(), step.startTime(), step.endTime(), done.endTime())
                          .stream()
                          .map(Optional::orElseThrow)
                          .toList())
                  .isSorted();
              assertThat(step.usage().userCpu())
                  .isEqualTo(ofSeconds(step.id().number().isPresent() ? 8L * given.nodes() : 0));
            }
            assertThat(cluster.await(cluster.scheduler().nodes(NodeQuery.all())).items())
                .allMatch(node -> node.state() == NodeState.IDLE && node.flags().isEmpty());
          });
    }

    private void explained(Runnable assertions) {
      try {
        assertions.run();
      } catch (AssertionError failure) {
        String timeline =
            cluster
                .timeline()
                .lines()
                .filter(line -> !line.contains("TASK_"))
                .collect(Collectors.joining("\n"));
        throw new AssertionError(given + failure.getMessage() + "\n" + timeline, failure);
      }
    }
  }
}
