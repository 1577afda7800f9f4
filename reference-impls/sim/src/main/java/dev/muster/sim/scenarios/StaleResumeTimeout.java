package dev.muster.sim.scenarios;

import static dev.muster.sim.SimulatedHook.taking;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;

import dev.muster.api.Allocation;
import dev.muster.api.Event;
import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.RebootSpec;
import dev.muster.api.ReturnToService;
import dev.muster.api.Signal;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.spi.HookPoint;
import dev.muster.sim.Observation;
import dev.muster.sim.SimulatedHook;
import dev.muster.sim.SimulatedTask;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** Nodes are powered up for a job that outlasts their resume timeout by a day. */
final class StaleResumeTimeout {
  private static final int JOB_NODES = 4;
  private static final Duration RESUME_TIMEOUT = ofMinutes(5);

  /** How a job's nodes come up. */
  private enum Arrival {
    BOOTED,
    NEVER_WENT_OFF,
    BOOTED_WHILE_THE_PROGRAM_HANGS,
    REBOOTED
  }

  private enum Failure {
    NEVER_BOOTS,
    PROGRAM_FAILS,
    PROGRAM_HANGS
  }

  private final Stage stage;
  private final Duration boot;
  private SimulatedHook suspend = taking(Duration.ZERO);
  private SimulatedHook resume;

  private StaleResumeTimeout(Stage stage) {
    this.stage = stage;
    boot = RESUME_TIMEOUT.minusSeconds(2).minus(stage.upTo(ofSeconds(298)));
    resume = taking(Duration.ZERO).bootingIn(boot);
    stage
        .config
        .resumeTimeout(RESUME_TIMEOUT)
        .suspendTime(ofMinutes(10))
        .treeWidth(stage.oneOf(2, 16));
    stage
        .parts
        .simulatedPower(request -> suspend, request -> resume)
        .simulatedHook(HookPoint.REBOOT, request -> taking(Duration.ZERO).bootingIn(boot))
        .simulatedHook(HookPoint.EPILOG, request -> taking(stage.upTo(ofSeconds(5))));
  }

  static List<Variant> variants() {
    List<Variant> variants = new ArrayList<>();
    BiConsumer<String, Consumer<StaleResumeTimeout>> add =
        (name, story) ->
            variants.add(new Variant(name, stage -> story.accept(new StaleResumeTimeout(stage))));
    add.accept("a thousand steps in a day", StaleResumeTimeout::aDayOfSteps);
    for (Arrival arrival : Arrival.values()) {
      add.accept("nodes that answer, " + arrival, story -> story.nodesAnswer(arrival));
    }
    for (Failure failure : Failure.values()) {
      add.accept("a node that does not come up, " + failure, story -> story.notResumed(failure));
    }
    add.accept("late reports of an earlier attempt", StaleResumeTimeout::earlierAttempt);
    add.accept("late reports of an earlier boot", StaleResumeTimeout::earlierBoot);
    add.accept("a launch for a revoked attempt", StaleResumeTimeout::revokedLaunch);
    add.accept("a paused controller", StaleResumeTimeout::pausedController);
    return variants;
  }

  private void aDayOfSteps() {
    int steps = 1010;
    stage.config.maxStepCount(steps);
    startPoweredDown(24);
    Allocation job =
        stage.await(stage.scheduler().allocate(JobSpec.allocation().nodes(JOB_NODES).build()));
    StepSpec spec = StepSpec.command("sleep", "90").build();
    for (int i = 0; i < steps; i++) {
      StepInfo step = stage.await(job.run(spec));
      stage.must(step.state() == StepState.COMPLETED, "every step must complete", step);
    }

    stage.mustName(
        stage.await(job.start(spec).handle((step, refusal) -> String.valueOf(refusal))),
        "a step beyond the most must get a clear refusal",
        "limit of " + steps + " steps");
    job.close();
    JobInfo done = mustCompleteUndisturbed(job);
    stage.mustEqual(
        List.of(done.steps().size(), done.steps().get(0).id().name()),
        List.of(1000, "10"),
        "only the latest thousand steps may be kept");
  }

  private void nodesAnswer(Arrival arrival) {
    if (arrival == Arrival.NEVER_WENT_OFF) {
      stage.fault("SUSPEND_DOES_NOTHING");
      suspend = SimulatedHook.doingNothing(Duration.ZERO);
    }
    stage.start(JOB_NODES, 1);
    if (arrival == Arrival.REBOOTED) {
      stage.fault("REBOOT_NODE");
      stage.await(stage.scheduler().reboot("node[1-" + JOB_NODES + "]", RebootSpec.asap()));
    } else {
      stage.advance(ofMinutes(10).plus(stage.upTo(ofMinutes(20))));
      stage.clock.runUntil(
          () -> stage.seen(Observation.Kind.CALL_STARTED).size() == JOB_NODES, Stage.SLACK);
    }
    if (arrival == Arrival.BOOTED_WHILE_THE_PROGRAM_HANGS) {
      stage.fault("RESUME_HANGS");
      resume = SimulatedHook.hanging();
    }
    Job job = stage.submit(sleep(3600).nodes(JOB_NODES));
    if (arrival == Arrival.BOOTED_WHILE_THE_PROGRAM_HANGS) {
      stage.advance(ofMinutes(1).plus(stage.upTo(ofMinutes(3))));
      stage.cluster().nodes().forEach(node -> stage.cluster().node(node).reboot());
    }

    mustCompleteUndisturbed(job);
  }

  private void notResumed(Failure failure) {
    SimulatedHook sound = resume;
    resume =
        switch (failure) {
          case NEVER_BOOTS -> sound.neverBooting();
          case PROGRAM_FAILS -> SimulatedHook.failing(stage.upTo(ofSeconds(30)), "out of quota");
          case PROGRAM_HANGS -> SimulatedHook.hanging();
        };
    stage.fault("RESUME_" + failure);
    stage.parts.simulatedPower(
        request -> suspend, request -> request.nodeNames().contains("node1") ? resume : sound);
    startPoweredDown(2);

    JobInfo done = stage.end(stage.submit(sleep(60)));
    stage.mustEqual(
        List.of(done.state(), done.restarts()),
        List.of(JobState.COMPLETED, 1),
        "the job must be requeued");
    stage.mustEqual(
        stage.nodesOf(Event.Type.NODE_DOWN), List.of("node1"), "that node must go down");
    stage.mustName(
        stage.node("node1").reason(),
        "the reason must say so",
        failure == Failure.PROGRAM_FAILS ? "out of quota" : "5m");
  }

  /** The old attempt's exit and epilog are reported when the job is pending, or running again. */
  private void earlierAttempt() {
    stage.parts.program(
        "work",
        (step, rank) ->
            step.job().restarts() == 0
                ? SimulatedTask.task().sleep(ofMinutes(1)).exit(ExitStatus.signalled(Signal.TERM))
                : SimulatedTask.task().sleep(ofMinutes(30)));
    stage.start(stage.between(1, 2), 1);
    Job job = stage.submit(JobSpec.command("work"));
    stage.advance(Stage.SLACK);
    stage.fault("HELD_TRAFFIC");
    Duration heardAgain = ofMinutes(6).plus(stage.upTo(ofMinutes(2)));
    stage.cluster().network().hold("node1", heardAgain);
    stage.advance(heardAgain.minusSeconds(1));
    JobInfo before = stage.info(job);
    stage.mustEqual(before.restarts(), 1, "the job of a silent node must be requeued");

    stage.advance(ofSeconds(30));
    JobInfo after = stage.info(job);
    stage.mustEqual(
        List.of(after.state(), after.restarts(), after.exitStatus()),
        List.of(before.state(), 1, Optional.empty()),
        "an earlier attempt must change nothing");
    stage.mustEqual(stage.node("node1").jobs(), List.of(), "it must release what it held");
    stage.await(stage.scheduler().resume("node1"));
    mustComplete(job, 1);
  }

  /** A fifth of all packets straggle, so some from before the boot arrive long after it. */
  private void earlierBoot() {
    stage.config.returnToService(ReturnToService.ALWAYS);
    stage.start(1, 1);
    stage.fault("PACKET_STRAGGLERS");
    stage.cluster().network().repeat(1).straggle(0.2, ofMinutes(2));
    Job job = stage.submit(sleep(600));
    stage.advance(ofSeconds(1).plus(stage.upTo(ofMinutes(5))));
    stage.fault("NODE_REBOOT");
    stage.cluster().node("node1").reboot();

    mustComplete(job, 1);
    stage.mustEqual(
        stage.nodesOf(Event.Type.NODE_DOWN), List.of(), "an earlier boot must change nothing");
  }

  private void revokedLaunch() {
    stage.start(2, 1);
    stage.fault("PACKET_REORDERING");
    // Only the launch is slow: the news that it was revoked overtakes it.
    stage.cluster().network().straggle(1, ofMinutes(1)).delay(ofSeconds(30), ofSeconds(30));
    Job job = stage.submit(sleep(600));
    stage.cluster().network().straggle(0, Duration.ZERO).delay(Duration.ZERO, ofMillis(1));
    stage.fault("REQUEUE_JOB");
    stage.await(stage.scheduler().requeue(job.id()));

    mustComplete(job, 1);
    stage.mustEqual(
        stage.seen(Observation.Kind.TASK_STARTED).stream()
            .map(seen -> seen.job().orElseThrow().restarts())
            .toList(),
        List.of(1),
        "only the present attempt may start");
  }

  private void pausedController() {
    startPoweredDown(JOB_NODES);
    Job job = stage.submit(sleep(3600).nodes(JOB_NODES));
    stage.advance(stage.upTo(ofMinutes(10)));
    stage.fault("CONTROLLER_PAUSE");
    stage.cluster().pauseController(RESUME_TIMEOUT.plus(stage.upTo(ofMinutes(30))));

    mustCompleteUndisturbed(job);
  }

  private void startPoweredDown(int count) {
    stage.parts.nodes("node[1-" + count + "]", node -> node.startsPoweredDown(true));
    stage.start();
  }

  private JobInfo mustCompleteUndisturbed(Job job) {
    JobInfo done = mustComplete(job, 0);
    stage.mustEqual(
        stage.nodesOf(Event.Type.NODE_DOWN), List.of(), "a node that answers must not go down");
    stage.mustEqual(
        stage.nodes().stream().flatMap(node -> node.holds().stream()).toList(),
        List.of(),
        "nor stay drained");
    return done;
  }

  private JobInfo mustComplete(Job job, int restarts) {
    JobInfo done = stage.end(job);
    stage.must(done.state() == JobState.COMPLETED, "the job must complete", done);
    stage.mustEqual(done.restarts(), restarts, "it must be requeued only for a real cause");
    return done;
  }

  private static JobSpec.Builder sleep(int seconds) {
    return JobSpec.command("sleep", Integer.toString(seconds));
  }
}
