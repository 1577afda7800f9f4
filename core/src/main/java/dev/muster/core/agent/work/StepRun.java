package dev.muster.core.agent.work;

import static java.util.Objects.requireNonNull;

import com.google.common.math.LongMath;
import dev.muster.api.ExitStatus;
import dev.muster.api.JobState;
import dev.muster.api.Program;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import dev.muster.core.agent.work.RunStatus.Ending;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Outcome;
import dev.muster.core.shared.loop.Subject;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Announcement;
import dev.muster.core.shared.protocol.Contexts;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.state.Transition;
import dev.muster.core.shared.tree.Position;
import dev.muster.spi.proctrack.Container;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The machine of one step on this node. Its lifecycle is in {@link RunTransitions}. */
final class StepRun extends AgentStateMachine<RunStatus, RunEffects> {
  static final long NO_LIMIT = Long.MAX_VALUE;

  final JobWork job;
  final Order.Launch launch;
  final Position position;

  /** It is replaced once, before any plugin has seen it, if the step is bound to CPUs. */
  StepContext context;

  /** Its tracker, or why it has none. */
  final Outcome<NodePlugins.Tracker> tracker;

  /** When its own time limit or its job's is reached, as its launch has them. */
  final long limitAt;

  final RunRecord record;
  final TaskExits exits;
  final StepPipes pipes;
  final StepCpus cpus;
  final @Nullable FunctionResult function;
  private final RunEffects effects;
  private @Nullable StepBarriers barriers;

  StepRun(
      AgentContext agent,
      JobWork job,
      Order.Launch launch,
      Position position,
      RunStatus state,
      long limitAt) {
    super(agent, state);
    Runnable store = () -> agent.journal.touch(this);
    this.job = job;
    this.launch = launch;
    this.position = position;
    this.context = Contexts.step(job.context(), launch, position.rank());
    this.tracker = job.plugins.trackerFor(launch.spec(), context.job().spec());
    this.limitAt = limitAt;
    this.record = new RunRecord(store);
    this.exits = new TaskExits(position.rank(), context.ranks(), store);
    this.pipes = new StepPipes(agent, launch, context);
    this.cpus = new StepCpus(agent, this);
    this.function = FunctionResult.of(launch, context.id().isBatch());
    this.effects = new RunEffects(agent, this);
  }

  /** Creates the machine of a step whose order has just come. */
  static StepRun accept(AgentContext agent, JobWork job, Order.Launch launch, Position position) {
    long limit = Math.min(jobLimit(launch), stepLimit(launch));
    long limitAt = LongMath.saturatedAdd(agent.machine.now(), limit);
    StepRun run = new StepRun(agent, job, launch, position, RunTransitions.FIRST, limitAt);
    run.on(RunTransitions::accepted);
    return run;
  }

  /** When its job's time limit is reached, whichever state the step is in by then. */
  long jobLimitAt() {
    return job.changedLimit != null ? job.changedLimit.at() : afterLaunch(jobLimit(launch));
  }

  /** The same for its own time limit. */
  long stepLimitAt() {
    return afterLaunch(stepLimit(launch));
  }

  private long afterLaunch(long limit) {
    long first = Math.min(jobLimit(launch), stepLimit(launch));
    return limit == NO_LIMIT ? NO_LIMIT : limitAt + (limit - first);
  }

  private static long jobLimit(Order.Launch launch) {
    return launch.jobTimeLeft() == 0 ? NO_LIMIT : launch.jobTimeLeft();
  }

  private static long stepLimit(Order.Launch launch) {
    Duration limit = launch.spec().timeLimit().orElse(null);
    return limit == null ? NO_LIMIT : limit.toNanos();
  }

  int number() {
    return launch.step().number();
  }

  boolean hasContainer() {
    return container() != null;
  }

  @Nullable Container container() {
    return effects.container();
  }

  boolean isUnkillable() {
    return state().resumed() instanceof RunStatus.Unkillable;
  }

  NodePlugins.Tracker tracker() {
    return requireNonNull(tracker.value());
  }

  long startDeadline() {
    return now() + (tracker.failed() ? 0 : tracker().startTimeout().toNanos());
  }

  void tell(Notice.Trouble trouble, String message) {
    job.reports.tell(new Notice.StepTrouble(launch.step(), trouble, message, Optional.empty()));
  }

  /** The step cannot go on. Only the first cause is told. */
  void fail(Notice.Trouble trouble, String message, Optional<ExitStatus> abort) {
    if (!record.has(RunRecord.Once.RESULT) && record.first(RunRecord.Once.FAILURE)) {
      String line = Text.line(message);
      job.reports.tell(new Notice.StepTrouble(launch.step(), trouble, line, abort));
      if (trouble == Notice.Trouble.OUT_OF_MEMORY && !record.hasAnnounced()) {
        announce(Announcement.of(JobState.OUT_OF_MEMORY, line));
      }
      end(Ending.WITH_GRACE);
    }
  }

  /** An MPI program that is the only task is right without them, and may then run again. */
  boolean offersBarriers() {
    boolean several = context.tasksPerNode().size() > 1 || context.ranks().size() > 1;
    return launch.spec().pmi().orElse(several && !context.id().isExtern());
  }

  StepBarriers barriers() {
    barriers = barriers != null ? barriers : new StepBarriers(agent, this);
    return barriers;
  }

  void taskEnded() {
    if (barriers != null) {
      barriers.taskEnded();
    }
    progressed();
  }

  /** An agent that is detaching leaves the start to the next one. */
  void start() {
    if (!agent.intents.isDetaching()) {
      boolean extern = context.id().isExtern();
      boolean hasTracker = !tracker.failed() && tracker().canStart();
      boolean isFunction = launch.spec().program().kind() == Program.Kind.FUNCTION;
      if (hasTracker && isFunction && !agent.committer.hasStore()) {
        on(state -> RunTransitions.startAtOnce(state, startDeadline()));
      } else {
        on(state -> RunTransitions.start(state, job.isReconciled(), hasTracker, extern));
      }
    }
  }

  void recover() {
    on(state -> RunTransitions.recover(state, startDeadline()));
  }

  void started(Container container) {
    on(state -> RunTransitions.started(state, container, now(), agent.config()));
    progressed(); // The tasks may have ended before the tracker answered.
  }

  void connected() {
    if (barriers != null) {
      barriers.connected();
    }
  }

  void progressed() {
    on(
        state ->
            RunTransitions.progressed(
                state, exits.progress(), effects.canLeaveAtOnce(), now(), agent.config()));
  }

  void announce(String text) {
    on(state -> RunTransitions.announce(state, text));
  }

  void signal(Order.SendSignal order) {
    if (record.firstSignal(order.serial())) {
      announce(order.announcement());
      on(state -> RunTransitions.signal(state, order, now(), agent.config()));
    }
  }

  void end(Ending how) {
    on(state -> RunTransitions.end(state, how, now(), agent.config()));
  }

  void inspected(List<ProcessInfo> found) {
    on(state -> RunTransitions.inspected(state, found, now(), agent.config()));
  }

  @Override
  protected Transition<RunStatus, RunEffects> onDeadline(RunStatus state) {
    return RunTransitions.onDeadline(state, now(), agent.config());
  }

  @Override
  protected void entered(RunStatus before, RunStatus after) {
    boolean starting = after instanceof RunStatus.Starting;
    if (before instanceof RunStatus.Starting && !starting) {
      agent.intents.ended();
    }
    if (barriers != null && after.isEnding()) {
      barriers.close();
    }
    // A wait that goes on keeps the time at which it began.
    if (starting ? after.deadline() != before.deadline() : !after.equals(before)) {
      effects.explain(after);
    }
  }

  @Override
  public void save(Journal journal) {
    RunFacts.save(this, agent);
  }

  @Override
  protected Subject subject() {
    return Subject.of(context.id().job());
  }

  @Override
  protected RunEffects effects() {
    return effects;
  }

  private long now() {
    return agent.machine.now();
  }
}
