package dev.muster.core.agent.work;

import static java.util.Objects.requireNonNull;

import dev.muster.api.JobId;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import dev.muster.core.agent.cpu.JobCpus;
import dev.muster.core.agent.work.RunStatus.Ending;
import dev.muster.core.agent.work.WorkTransitions.StepsLeft;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Subject;
import dev.muster.core.shared.protocol.Contexts;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.JobResult;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.StepNumber;
import dev.muster.core.shared.protocol.StepRef;
import dev.muster.core.shared.state.Transition;
import dev.muster.core.shared.stream.OutputName;
import dev.muster.core.shared.tree.Position;
import dev.muster.core.shared.tree.StepResult;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The machine of one attempt on this node. Its lifecycle is in {@link WorkTransitions}. */
final class JobWork extends AgentStateMachine<WorkStatus, WorkEffects> {
  private final Attempts attempts;
  private final WorkEffects effects;
  final long attempt;

  /** The attempt keeps the trackers and setups that it began with. */
  final NodePlugins plugins;

  final Gate.Pass pass;
  final WorkReports reports;
  final Map<Integer, StepRun> steps = new LinkedHashMap<>(2);
  final BitSet stepsSeen = new BitSet();
  final List<Notice> afterEpilog = new ArrayList<>(0);
  final LastReleases lastReleases = new LastReleases();
  boolean hadSteps;

  /** The line of staged launches that its place goes to, or 0. It is not stored, like those. */
  long line;

  // These two belong to Vacancies.
  boolean keepsPlace;
  boolean hasKeptPlace;

  /** Null until the job's time limit is changed. Each step goes by its launch until then. */
  @Nullable Limit changedLimit;

  /** Null until its first process is about to start. */
  @Nullable JobCpus cpus;

  private @Nullable JobContext context;

  /** The job that a fault is laid to, from the first order that names it. */
  private @Nullable JobId job;

  /** Whether the controller waits to hear of the prolog, even if this node has none. */
  boolean awaitsProlog;

  /** An {@link Order.Limit}, with the moment at which its time is up. */
  record Limit(int serial, long at, String announcement) {}

  JobWork(AgentContext agent, Attempts attempts, long attempt, WorkStatus state) {
    super(agent, state);
    this.attempts = attempts;
    this.attempt = attempt;
    this.plugins = agent.plugins;
    this.pass = agent.gate.pass(Gate.Mode.SHARED);
    this.reports = new WorkReports(agent, attempt, this::advance);
    this.effects = new WorkEffects(agent, attempts, this);
  }

  void describe(JobOutline outline) {
    context = Contexts.job(outline, agent.node(), agent.config().clusterName());
    awaitsProlog = outline.awaitsProlog();
    job = outline.id();
  }

  JobContext context() {
    return requireNonNull(context);
  }

  /** Whether the controller has told this agent which attempts are still wanted. */
  boolean isReconciled() {
    return attempts.hasReconciled();
  }

  boolean isEnding() {
    return state().ending().isPresent();
  }

  boolean hasSeen(int step) {
    return isEnding() || stepsSeen.get(StepNumber.index(step));
  }

  /** Whether this is the attempt that writes an output, and its batch step has a container. */
  boolean hasStartedBatchStep(OutputName output) {
    StepRun batch = steps.get(StepNumber.BATCH);
    return batch != null
        && batch.hasContainer()
        && OutputName.of(batch.launch, output.channel()).equals(output);
  }

  boolean isAtRest() {
    return WorkTransitions.isAtRest(state(), stepsLeft());
  }

  /** Whether the other is an earlier attempt of the same job that is still ending here. */
  boolean follows(JobWork other) {
    return other.attempt < attempt
        && other.context != null
        && other.context.id().equals(context().id())
        && !other.isAtRest();
  }

  /** Raises an event, and then lets the teardown go on if it can. */
  void handle(Function<WorkStatus, Transition<WorkStatus, WorkEffects>> event) {
    on(event);
    advance();
  }

  void launch(Order.Launch order, Position position) {
    if (!hasSeen(order.step().number())) {
      job = order.job().id();
      handle(
          state ->
              isUnhindered(order.job())
                  ? WorkTransitions.launchAtOnce(state, order, position)
                  : WorkTransitions.launch(state, order, position));
    }
  }

  private boolean isUnhindered(JobOutline outline) {
    return outline.restarts() == 0
        && !outline.awaitsProlog()
        && agent.gate.length() == 0
        && !agent.plugins.hooks().containsKey(HookPoint.PROLOG);
  }

  private boolean hasNothingToClean() {
    return pass.isInside()
        && plugins.setups().isEmpty()
        && !agent.plugins.hooks().containsKey(HookPoint.EPILOG);
  }

  void kill(StepRef ref, Position position) {
    StepRun step = steps.get(ref.number());
    if (step != null) {
      step.end(Ending.WITH_GRACE);
    } else if (!hasSeen(ref.number())) {
      handle(state -> WorkTransitions.killUnseen(state, ref, position));
    }
  }

  /** Returns false if the signal has overtaken its step's launch, and has to come again. */
  boolean signal(Order.SendSignal order) {
    StepRun step = steps.get(order.step().number());
    if (step != null) {
      step.signal(order);
    }
    return hasSeen(order.step().number());
  }

  void terminate(Order.Terminate order, Ending how) {
    handle(state -> WorkTransitions.terminate(state, order, how, effects.hasCalledHook()));
  }

  void unkillable(StepContext step, List<ProcessInfo> survivors) {
    handle(state -> WorkTransitions.unkillable(state, step, survivors));
  }

  void report(StepRun step, StepResult result, Optional<JobResult> returned, boolean recoverable) {
    var report =
        new WorkReports.Report(
            step.launch.step().key(), step.position, result, returned, recoverable);
    boolean alone = steps.size() == 1 && !step.isUnkillable() && reports.areConfirmed();
    boolean hasEpilog = agent.plugins.hooks().containsKey(HookPoint.EPILOG);
    on(state -> WorkTransitions.stepEnded(state, step.launch, report, alone, hasEpilog));
  }

  void stepGone(StepRun step) {
    if (step.record.has(RunRecord.Once.UNKILLABLE)) {
      UnkillableNotices.gone(agent.config(), step.context)
          .ifPresent(unhold -> on(state -> WorkTransitions.liftHold(state, unhold)));
    }
    steps.remove(step.number());
    advance();
  }

  void advance() {
    on(state -> WorkTransitions.advance(state, stepsLeft(), mayLeave(), hasNothingToClean()));
  }

  /** Whether its release has neither a result nor a successor to wait for. */
  boolean mayLeave() {
    return reports.areConfirmed() && !keepsPlace && !shouldKeepPlace();
  }

  boolean shouldKeepPlace() {
    return reports.leavesWithRelease() && attempts.vacancies.keeps(this);
  }

  private StepsLeft stepsLeft() {
    for (StepRun step : steps.values()) {
      if (!step.isUnkillable()) {
        return StepsLeft.SOME;
      }
    }
    return steps.isEmpty() ? StepsLeft.NONE : StepsLeft.ONLY_UNKILLABLE;
  }

  @Override
  protected Transition<WorkStatus, WorkEffects> onDeadline(WorkStatus state) {
    throw new IllegalStateException(state + " has no deadline");
  }

  @Override
  public void save(Journal journal) {
    WorkFacts.save(this, journal, agent.orders);
  }

  @Override
  protected Subject subject() {
    return job == null ? Subject.NONE : Subject.of(job);
  }

  @Override
  protected WorkEffects effects() {
    return effects;
  }
}
