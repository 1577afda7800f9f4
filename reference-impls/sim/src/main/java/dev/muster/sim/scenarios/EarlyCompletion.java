package dev.muster.sim.scenarios;

import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;

import dev.muster.api.Allocation;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.PrologFlag;
import dev.muster.api.Step;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.Usage;
import dev.muster.api.spi.HookPoint;
import dev.muster.sim.Observation;
import dev.muster.sim.SimulatedHook;
import dev.muster.sim.SimulatedTask;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * A script runs two steps on eight nodes while one is slow, so that others finish and report before
 * it has heard of the step.
 */
final class EarlyCompletion {
  private static final int NODES = 8;
  private static final int TASKS_PER_NODE = 8;
  private static final Duration DELAY = ofSeconds(10);

  /** Uses one second, so that a step's usage shows how many tasks were counted. */
  private static final SimulatedTask COUNT = task().using(Usage.of(ofSeconds(1), Duration.ZERO, 1));

  private enum Slowness {
    SLOW_PROLOG,
    HELD_TRAFFIC,
    AGENT_PAUSE
  }

  private enum Sharing {
    NONE,
    OVERLAP,
    OVERCOMMIT,
    OVERLAP_BY_SETTING
  }

  /** What makes the script wait for every prolog. */
  private enum Deferral {
    NONE,
    DEFER_BATCH,
    WAIT_ALL_NODES
  }

  private final Stage stage;
  private final List<PrologFlag> flags = new ArrayList<>();

  private EarlyCompletion(Stage stage, int width) {
    this.stage = stage;
    stage.config.treeWidth(width);
    stage.parts.program("count", COUNT).program("slow-count", COUNT.sleep(ofSeconds(1)));
  }

  static List<Variant> variants() {
    List<Variant> variants = new ArrayList<>();
    for (int width : List.of(0, 2, 16)) {
      BiConsumer<String, Consumer<EarlyCompletion>> add =
          (name, story) ->
              variants.add(
                  new Variant(
                      name + ", tree width " + width,
                      stage -> story.accept(new EarlyCompletion(stage, width))));
      for (Slowness how : Slowness.values()) {
        for (Deferral deferral : Deferral.values()) {
          add.accept(how + ", deferral " + deferral, story -> story.slowNode(how, deferral));
        }
      }
      add.accept("a faulty network", EarlyCompletion::faultyNetwork);
      add.accept("a dead relay", EarlyCompletion::deadRelay);
      for (Sharing sharing : Sharing.values()) {
        add.accept("two steps at once, sharing " + sharing, story -> story.twoAtOnce(sharing));
      }
    }
    return variants;
  }

  private void slowNode(Slowness how, Deferral deferral) {
    String slow = stage.anyNode(NODES);
    stage.parts.simulatedHook(
        HookPoint.PROLOG,
        request ->
            SimulatedHook.taking(
                how == Slowness.SLOW_PROLOG && request.node().name().equals(slow)
                    ? DELAY
                    : Duration.ZERO));
    if (deferral == Deferral.DEFER_BATCH) {
      flags.add(PrologFlag.DEFER_BATCH);
    }
    startForScript();
    stage.fault(how.name());
    if (how == Slowness.HELD_TRAFFIC) {
      stage.cluster().network().hold(slow, DELAY);
    } else if (how == Slowness.AGENT_PAUSE) {
      stage.cluster().node(slow).pauseAgent(DELAY);
    }
    Duration caughtUp = stage.now().plus(DELAY);

    mustHaveRunOnce(
        stage.end(stage.submit(script().waitAllNodes(deferral == Deferral.WAIT_ALL_NODES))));
    Duration late = stage.now().minus(caughtUp);
    stage.must(
        !late.isNegative() && late.toMillis() < 1000,
        "the job must take the delay plus under one second",
        "the delay plus " + late.toMillis() + " ms");
    if (deferral != Deferral.NONE) {
      stage.mustBeAt(
          stage.seen(Observation.Kind.TASK_STARTED).get(0).time(),
          caughtUp,
          "the script must start on the last prolog's report");
    }
  }

  private void faultyNetwork() {
    startForScript();
    List.of("PACKET_LOSS", "PACKET_DUPLICATION", "PACKET_REORDERING", "PACKET_STRAGGLERS")
        .forEach(stage::fault);
    stage
        .cluster()
        .network()
        .lose(0.2)
        .repeat(0.3)
        .delay(Duration.ZERO, ofMillis(300))
        .straggle(0.05, DELAY);

    mustHaveRunOnce(stage.end(stage.submit(script())));
  }

  private void deadRelay() {
    stage.start(NODES, 1);
    Allocation job = allocateAll();
    Step step = stage.await(job.start(StepSpec.command("slow-count").build()));
    Duration launched = stage.now();
    stage.advance(stage.upTo(ofMillis(900)));
    stage.fault("NODE_CRASH");
    stage.cluster().node(stage.anyNode(NODES)).crash();
    stage.advanceTo(launched.plusSeconds(3));
    // What the controller has not heard by now, it never will.
    stage.cluster().nodes().forEach(node -> stage.cluster().node(node).crash());

    stage.mustEqual(
        stage.await(step.completion()).usage().userCpu().toSeconds(),
        NODES - 1L,
        "the report of every live node must get past a dead relay, once");
  }

  private void twoAtOnce(Sharing sharing) {
    stage.config.overlapSteps(sharing == Sharing.OVERLAP_BY_SETTING);
    stage.start(NODES, TASKS_PER_NODE);
    Allocation job = allocateAll();
    StepSpec spec = step("slow-count", sharing);
    CompletableFuture<StepInfo> first = job.run(spec);
    StepInfo second = stage.await(job.run(spec));

    StepInfo before = stage.await(first);
    stage.mustEqual(
        second.startTime(),
        sharing == Sharing.NONE ? before.endTime() : before.startTime(),
        "a step must start at once if it may share CPUs, or else on the event that frees them");
    stage.await(job.start(spec));
    stage.advance(stage.upTo(ofSeconds(1)));
    job.close();
    mustContainItsSteps(stage.end(job));
  }

  private void startForScript() {
    flags.addAll(
        stage.oneOf(
            List.of(),
            List.of(PrologFlag.ALLOC),
            List.of(PrologFlag.CONTAIN),
            List.of(PrologFlag.CONTAIN, PrologFlag.SERIAL)));
    stage.config.prologFlags(flags.toArray(PrologFlag[]::new));
    StepSpec step = step("count", stage.oneOf(Sharing.NONE, Sharing.OVERLAP, Sharing.OVERCOMMIT));
    stage
        .parts
        .program("script", task().runStep(step).runStep(step))
        .simulatedHook(HookPoint.EPILOG, request -> SimulatedHook.taking(Duration.ZERO));
    stage.start(NODES, TASKS_PER_NODE);
  }

  private Allocation allocateAll() {
    return stage.await(stage.scheduler().allocate(JobSpec.allocation().nodes(NODES).build()));
  }

  private static JobSpec.Builder script() {
    return JobSpec.script("#!/bin/bash -eux").nodes(NODES).exclusive(true).timeLimit(ofMinutes(5));
  }

  private static StepSpec step(String program, Sharing sharing) {
    return StepSpec.command(program)
        .tasks(NODES * TASKS_PER_NODE)
        .tasksPerNode(TASKS_PER_NODE)
        .overlap(sharing == Sharing.OVERLAP)
        .overcommit(sharing == Sharing.OVERCOMMIT)
        .build();
  }

  private void mustHaveRunOnce(JobInfo done) {
    stage.must(done.state() == JobState.COMPLETED, "the job must complete", done);
    stage.mustEqual(
        stage.seen(Observation.Kind.TASK_STARTED).size(),
        1 + 2 * NODES * TASKS_PER_NODE,
        "each task must start once");
    stage.mustEqual(
        done.steps().stream().map(step -> step.id().name()).toList(),
        flags.contains(PrologFlag.CONTAIN)
            ? List.of("batch", "extern", "0", "1")
            : List.of("batch", "0", "1"),
        "every step must be accounted");
    for (StepInfo step : done.steps()) {
      stage.must(step.state() == StepState.COMPLETED, "every step must complete", step);
      stage.mustEqual(
          step.usage().userCpu().toSeconds(),
          step.id().number().isPresent() ? (long) NODES * TASKS_PER_NODE : 0L,
          "each task of step " + step.id() + " must be counted once");
    }
    mustContainItsSteps(done);
    stage.mustAllBeIdle("every node must be idle when the job has ended");
  }

  private void mustContainItsSteps(JobInfo job) {
    for (StepInfo step : job.steps()) {
      List<Instant> times =
          Stream.of(job.startTime(), step.startTime(), step.endTime(), job.endTime())
              .map(Optional::orElseThrow)
              .toList();
      stage.must(
          times.equals(times.stream().sorted().toList()),
          "step " + step.id() + " must start and end within its job",
          times);
    }
  }
}
