package dev.muster.sim.scenarios;

import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;

import dev.muster.api.Allocation;
import dev.muster.api.ClusterConfig;
import dev.muster.api.Event;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeHold;
import dev.muster.api.NodeInfo;
import dev.muster.api.Signal;
import dev.muster.api.Step;
import dev.muster.api.StepSpec;
import dev.muster.api.UnkillableStepAction;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.HookRequest;
import dev.muster.api.spi.JobContext;
import dev.muster.sim.Observation;
import dev.muster.sim.SimulatedHook;
import dev.muster.sim.SimulatedTask;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * On one of a job's nodes a process is stuck in I/O, writes a huge core dump, or leaves children.
 */
final class UnkillableStep {
  private static final int NODES = 4;
  private static final String PROGRAM = "nfs-reader";
  private static final ClusterConfig DEFAULTS = ClusterConfig.defaults();
  private static final Duration RAISED_TIMEOUT = ofMinutes(3);

  /** What the step was doing when its kill began. */
  private enum Ending {
    JOB_CANCELLED,
    STEP_CANCELLED_FIRST,
    TIME_LIMIT,
    TASKS_EXITED
  }

  private final Stage stage;
  private final int stuckRank;
  private final String stuck;

  private UnkillableStep(Stage stage) {
    this.stage = stage;
    stuckRank = stage.between(0, NODES - 1);
    stuck = "node" + (stuckRank + 1);
    stage.config.treeWidth(stage.oneOf(0, 2, 16));
    for (HookPoint point : List.of(HookPoint.UNKILLABLE, HookPoint.EPILOG)) {
      stage.parts.simulatedHook(point, request -> SimulatedHook.taking(Duration.ZERO));
    }
  }

  static List<Variant> variants() {
    List<Variant> variants = new ArrayList<>();
    BiConsumer<String, Consumer<UnkillableStep>> add =
        (name, story) ->
            variants.add(new Variant(name, stage -> story.accept(new UnkillableStep(stage))));
    for (UnkillableStepAction action : UnkillableStepAction.values()) {
      for (Ending ending : Ending.values()) {
        add.accept(
            "stuck in I/O, " + ending + ", " + action, story -> story.stuckInIo(ending, action));
      }
    }
    for (Duration grace : List.of(Duration.ZERO, ofMinutes(1), ofMinutes(10))) {
      add.accept(
          "a core dump with a grace of " + grace.toSeconds() + " s",
          story -> story.coreDump(grace));
    }
    add.accept("children that outlive their parent", UnkillableStep::orphans);
    return variants;
  }

  private void stuckInIo(Ending ending, UnkillableStepAction action) {
    stage.config.unkillableStepAction(action);
    SimulatedTask stuckTask = task().unkillable().hang();
    SimulatedTask exiting = task().sleep(ofSeconds(30));
    Step step =
        ending == Ending.TASKS_EXITED
            ? launch(exiting.fork(stuckTask), exiting)
            : launch(stuckTask, task().hang());
    stage.fault("TASK_UNKILLABLE");
    JobId job = step.id().job();
    Duration timeout = stage.oneOf(false, true) ? raiseTimeout() : DEFAULTS.unkillableStepTimeout();
    bringToAnEnd(step, ending);

    JobInfo done = stage.end(stage.await(stage.scheduler().find(job)));
    List<Duration> kills = times(Signal.KILL);
    if (ending != Ending.TASKS_EXITED) {
      mustHaveHadItsGrace(DEFAULTS.killWait());
    }
    stage.must(kills.size() >= timeout.toSeconds(), "SIGKILL must be repeated", kills);
    stage.mustBeAt(
        stage.now(),
        kills.get(0).plus(timeout),
        "the job must end at the unkillable timeout in force");
    stage.mustEqual(
        done.state(),
        ending == Ending.TIME_LIMIT ? JobState.TIMEOUT : JobState.CANCELLED,
        "the first cause must fix the verdict");
    stage.advance(ofSeconds(1).plus(stage.upTo(Duration.ofHours(1))));
    mustHoldOnlyTheStuckShare(step, action);
    mustCleanUpWhenGone(action);
  }

  private void coreDump(Duration grace) {
    Duration dump = ofMinutes(4);
    stage.config.coreDumpGrace(grace);
    Step step = launch(task().dumpingCore(dump).hang(), task().hang());
    stage.fault("TASK_DUMPS_CORE");
    bringToAnEnd(step, Ending.JOB_CANCELLED);

    stage.await(step.completion());
    Duration allowed = DEFAULTS.killWait().plus(grace);
    stage.mustBeAt(
        stage.now(),
        times(Signal.TERM).get(0).plus(allowed.compareTo(dump) < 0 ? allowed : dump),
        "a core dump must get its own grace period and no more");
    mustEndWithoutTrouble();
  }

  private void orphans() {
    SimulatedTask deaf = task().ignoring(Signal.TERM);
    Step step = launch(task().fork(deaf.fork(deaf.hang())).hang(), task().hang());
    stage.fault("TASK_LEAVES_CHILD");
    bringToAnEnd(step, Ending.JOB_CANCELLED);

    stage.await(step.completion());
    mustHaveHadItsGrace(DEFAULTS.killWait());
    stage.mustEqual(
        stage.seen(Observation.Kind.CONTAINER_EMPTIED).size(),
        NODES,
        "children must die with their step");
    mustEndWithoutTrouble();
  }

  /** Runs a step on one of the two CPUs of every node. */
  private Step launch(SimulatedTask onStuckNode, SimulatedTask elsewhere) {
    stage.parts.program(PROGRAM, (step, rank) -> rank == stuckRank ? onStuckNode : elsewhere);
    stage.start(NODES, 2);
    JobSpec spec =
        JobSpec.allocation().nodes(NODES).exclusive(false).timeLimit(ofMinutes(2)).build();
    Allocation job = stage.await(stage.scheduler().allocate(spec));
    Step step = stage.await(job.start(StepSpec.command(PROGRAM).build()));
    stage.advance(Stage.SLACK);
    return step;
  }

  private Duration raiseTimeout() {
    stage.fault("RECONFIGURE");
    long version =
        stage.await(
            stage
                .scheduler()
                .reconfigure(stage.config.unkillableStepTimeout(RAISED_TIMEOUT).build()));
    stage.advance(Stage.SLACK);
    for (NodeInfo node : stage.nodes()) {
      stage.mustEqual(
          node.configVersion(), version, node.name() + " must run the new configuration");
    }
    return RAISED_TIMEOUT;
  }

  private void bringToAnEnd(Step step, Ending ending) {
    if (ending == Ending.TIME_LIMIT) {
      return;
    }
    if (ending == Ending.STEP_CANCELLED_FIRST) {
      stage.fault("CANCEL_STEP");
      stage.await(stage.scheduler().cancel(step.id()));
    } else if (ending == Ending.TASKS_EXITED) {
      stage.advance(ofSeconds(30));
    }
    stage.advance(stage.upTo(ofSeconds(55)));
    stage.fault("CANCEL_JOB");
    stage.await(stage.scheduler().cancel(step.id().job()));
  }

  private void mustHaveHadItsGrace(Duration grace) {
    stage.mustEqual(
        signals().map(seen -> seen.signal().orElseThrow()).distinct().toList(),
        List.of(Signal.CONT, Signal.TERM, Signal.KILL),
        "there must be one kill sequence");
    stage.mustBeAt(
        times(Signal.KILL).get(0),
        times(Signal.TERM).get(0).plus(grace),
        "SIGKILL must follow the grace period");
  }

  private void mustHoldOnlyTheStuckShare(Step step, UnkillableStepAction action) {
    stage.mustEqual(
        stage.nodesThatRan(HookPoint.UNKILLABLE),
        List.of(stuck),
        "the unkillable hook must run once");
    HookRequest told = stage.hookStarts(HookPoint.UNKILLABLE).get(0).hook().orElseThrow();
    stage.mustEqual(
        told.job().map(JobContext::id), Optional.of(step.id().job()), "it must be told the job");
    stage.mustEqual(told.step(), Optional.of(step.id()), "it must be told the step");
    stage.mustEqual(told.survivors().size(), 1, "it must be told the surviving process");
    for (NodeInfo node : stage.nodes()) {
      if (!node.name().equals(stuck)) {
        stage.mustBeIdle(node.name(), "the job's other nodes must be freed");
      }
    }
    NodeInfo node = stage.node(stuck);
    stage.mustEqual(node.allocatedCpus(), 1, "the stuck share must stay reserved");
    stage.must(
        !stage.nodesThatRan(HookPoint.EPILOG).contains(stuck),
        "the epilog must wait until the processes are gone",
        "that it ran");
    boolean drains = action != UnkillableStepAction.NONE;
    stage.mustEqual(
        stage.nodesOf(Event.Type.NODE_DRAINED),
        drains ? List.of(stuck) : List.of(),
        "the node must be drained as the site chose, with an event");
    if (drains) {
      stage.mustName(
          node.reason(),
          "the reason must name the step and each survivor",
          step.id().toString(),
          told.survivors().get(0).id(),
          PROGRAM,
          "D (disk sleep)",
          "rpc_wait_bit_killable");
    }
  }

  private void mustCleanUpWhenGone(UnkillableStepAction action) {
    stage.cluster().node(stuck).unstick();
    stage.advance(Stage.SLACK);
    stage.mustEqual(
        stage.seen(Observation.Kind.CONTAINER_DESTROYED, stuck).size(),
        1,
        "the container must be removed");
    stage.mustEqual(
        stage.nodesThatRan(HookPoint.EPILOG),
        stage.cluster().nodes(),
        "each node must run one epilog");
    if (action == UnkillableStepAction.DRAIN) {
      stage.advance(ofMinutes(10));
      stage.mustHaveHolds(
          stuck, "the node must wait for an administrator", NodeHold.Cause.UNKILLABLE_STEP);
      stage.await(stage.scheduler().resume(stuck));
      stage.advance(Stage.SLACK);
    }
    stage.mustAllBeIdle("the node must be back in service");
  }

  private void mustEndWithoutTrouble() {
    stage.advance(Stage.SLACK);
    stage.mustEqual(
        stage.nodesThatRan(HookPoint.UNKILLABLE), List.of(), "nothing may count as unkillable");
    stage.mustAllBeIdle("every node must be freed");
  }

  private Stream<Observation> signals() {
    return stage.seen(Observation.Kind.SIGNALLED, stuck).stream();
  }

  private List<Duration> times(Signal signal) {
    return signals()
        .filter(seen -> seen.signal().orElseThrow().equals(signal))
        .map(Observation::time)
        .toList();
  }
}
