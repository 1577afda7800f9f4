package dev.muster.core.agent.work;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.ImmutableList;
import dev.muster.api.ExitStatus;
import dev.muster.api.NodeHold;
import dev.muster.api.Program;
import dev.muster.api.Signal;
import dev.muster.api.Wait;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import dev.muster.api.spi.TaskSetup;
import dev.muster.api.spi.Threading;
import dev.muster.core.agent.uplink.Waits;
import dev.muster.core.agent.work.RunRecord.Once;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Outcome;
import dev.muster.core.shared.loop.PluginCall;
import dev.muster.core.shared.loop.Plugins;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.Announcement;
import dev.muster.core.shared.protocol.JobResult;
import dev.muster.core.shared.protocol.Need;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.supervise.Inspection;
import dev.muster.core.shared.tree.Consumption;
import dev.muster.core.shared.tree.StepResult;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.Measurement;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.RecoverRequest;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.StartRequest;
import dev.muster.spi.proctrack.TaskListener;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Carries out what {@link RunTransitions} decides, and raises the events that come of it. */
final class RunEffects {
  static final Duration SLOW_REPEAT = Duration.ofSeconds(10);
  private static final Duration REPEAT = Duration.ofSeconds(1);
  private static final Logger LOG = LoggerFactory.getLogger(RunEffects.class);

  private final AgentContext agent;
  private final Machine machine;
  private final StepRun run;
  private final Waits.Slot wait;
  private final TaskEpilogs epilogs;

  /** Null until the first signal, which most steps never get. */
  private @Nullable SignalQueue signals;

  private @Nullable PluginCall starting;
  private @Nullable Container container;
  private Timer timeLimit = Timer.NONE;
  private Timer repeat = Timer.NONE;
  private boolean watching;
  private boolean emptied;

  private record Recovery(StepContext step, Optional<String> handle, TaskListener listener)
      implements RecoverRequest {}

  RunEffects(AgentContext agent, StepRun run) {
    this.agent = agent;
    this.machine = agent.machine;
    this.run = run;
    this.wait = agent.waits.slot(run.launch.attempt(), run.number());
    this.epilogs = new TaskEpilogs(agent, run);
  }

  /** Has {@code why} say what a new state waits for. */
  void explain(RunStatus state) {

    if (state instanceof RunStatus.Starting) {
      wait.by(Wait.Kind.LAUNCH, state.deadline(), agent.drainOutcome());
    } else if (state instanceof RunStatus.Terminating) {
      wait.by(Wait.Kind.TERMINATING, state.deadline(), "it will be sent SIGKILL");
    } else if (state instanceof RunStatus.SparingDump sparing && sparing.found()) {
      wait.by(Wait.Kind.CORE_DUMP, state.deadline(), "it will be sent SIGKILL");
    } else if (state instanceof RunStatus.SparingDump) {
      wait.bounded(
          Wait.Kind.KILLING, Inspection.timeout(agent.config()), "it will be sent SIGKILL");
    } else if (state instanceof RunStatus.Killing) {
      wait.by(Wait.Kind.KILLING, state.deadline(), "it will be declared unkillable");
    } else if (state instanceof RunStatus.Inspecting) {
      Duration inspection = Inspection.timeout(agent.config());
      wait.bounded(Wait.Kind.KILLING, inspection, "it will be declared unkillable");
    } else if (state instanceof RunStatus.Unkillable) {
      wait.open(Wait.Kind.UNKILLABLE, "their share of the node stays reserved until they are gone");
    } else if (state instanceof RunStatus.AwaitingExits) {
      wait.by(
          Wait.Kind.CLEANUP, state.deadline(), "it will stop waiting for the last exit or output");
    } else {
      wait.clear();
    }
  }

  @Nullable Container container() {
    return container;
  }

  void accept() {
    RunFacts.saveOrder(run, agent.orders);
    enforceTimeLimit(Long.MIN_VALUE);
  }

  void storeIntent() {
    Runnable start = () -> run.on(state -> RunTransitions.intentStored(state, run.startDeadline()));
    agent.cpus.bind(run, wait, () -> agent.intents.afterStoring(wait, start));
  }

  void startContainer() {
    List<TaskSetup> setups = run.job.plugins.setups();
    Threading tracker = run.tracker().plugin();
    List<Threading> starters =
        setups.isEmpty()
            ? List.of(tracker)
            : ImmutableList.<Threading>builder().addAll(setups).add(tracker).build();
    agent.intents.began();
    Plugins.Work<Container> start =
        agent.containers.starting(machine, run.launch.step().key(), this::start);
    starting = machine.plugins().promptly(starters).call(start, this::startEnded);
  }

  /** Runs on a plugin thread, unless none of the plugins ever blocks. */
  private CompletionStage<Container> start() {
    ProcessTracker tracker = run.tracker().plugin();
    if (run.launch.spec().terminal().isPresent() && !tracker.givesTerminals()) {
      throw StartException.jobFault("the tracker " + tracker.name() + " cannot give a terminal");
    }
    StepCpus.check(run.context);
    StepListener listener = new StepListener(machine.loop(), run);
    StartRequest request =
        PreparedTask.request(run.context, run.job.plugins.setups(), tracker.mayConfine(), listener);
    epilogs.askSetups();
    int channels = TaskExits.streamedChannels(request);
    if (channels > 0 && machine.loop().isWithinTurn()) {
      run.exits.expectChannels(channels);
    } else if (channels > 0) {
      machine.loop().post(() -> run.exits.expectChannels(channels));
    }
    return tracker.start(request);
  }

  private void startEnded(Outcome<Container> outcome) {
    Container started = outcome.value();
    if (started == null) {
      startFailed(StartFailure.of(run.context.id(), outcome));
    } else {
      run.started(started);
    }
  }

  private void startFailed(StartFailure failure) {
    run.on(state -> RunTransitions.startFailed(state, failure));
  }

  void recoverContainer() {
    StepListener listener = new StepListener(machine.loop(), run);
    if (!run.exits.knowsChannels()) {
      run.exits.expectChannels(
          TaskExits.streamedChannels(
              PreparedTask.request(run.context, List.of(), false, listener)));
    }
    Recovery request = new Recovery(run.context, run.record.stored().handle(), listener);
    agent.intents.began();
    if (run.tracker.failed()) {
      recoveryEnded(new Outcome<>(null, run.tracker.failure()), request);
      return;
    }
    Plugins.Work<Optional<Container>> recover =
        agent.containers.recovering(machine, run.launch.step().key(), () -> recover(request));
    starting = machine.plugins().call(recover, outcome -> recoveryEnded(outcome, request));
  }

  private CompletionStage<Optional<Container>> recover(Recovery request) {
    epilogs.askSetups();
    for (TaskSetup setup : run.job.plugins.setups()) {
      try {
        setup.adopt(run.context);
      } catch (IOException | RuntimeException e) {
        LOG.warn("A task setup could not adopt {}: {}", run.context, e.toString());
      }
    }
    return run.tracker().plugin().recover(request);
  }

  private void recoveryEnded(Outcome<Optional<Container>> outcome, Recovery request) {
    Optional<Container> found = outcome.value();
    if (found == null) {
      startFailed(StartFailure.ofRecovery(run.context.id(), outcome));
    } else if (found.isPresent()) {
      run.started(found.get());
    } else {
      ProcessTracker tracker = run.tracker().plugin();
      boolean neverStarted =
          !run.record.hasSignOfTasks()
              && !run.exits.anyExited()
              && Plugins.ask(
                  "The tracker's neverStarted", () -> tracker.neverStarted(request), false);
      run.on(state -> RunTransitions.notFound(state, neverStarted, run.exits.progress()));
    }
  }

  void startAgain() {
    run.start();
  }

  void giveUpStart(boolean recovering) {
    StartFailure failure = StartFailure.overdue(run.context.id(), run.tracker(), recovering);
    PluginCall call = requireNonNull(starting);
    String evidence = Inspection.evidence(call.stack());
    run.job.reports.tell(new Notice.Captured(run.launch.attempt(), failure.message(), evidence));
    tell(failure);
    call.interrupt();
  }

  void failForLackOfTracker() {
    Need need = Need.of(run.launch.spec());
    String lack = "the node lacks " + need;
    if (run.job.plugins.capabilities().meet(need)) {
      tell(StartFailure.of(run.context.id(), run.tracker));
    } else if (run.context.id().isBatch()) {
      run.tell(Notice.Trouble.MISPLACED, lack);
    } else {
      tell(StartFailure.of(run.context.id(), new Outcome<>(null, StartException.notFound(lack))));
    }
  }

  void tell(StartFailure failure) {
    String author = failure.holdAuthor();
    if (author != null) {
      run.job.reports.tell(
          new Notice.Hold(NodeHold.Cause.LAUNCH_FAILED, author, failure.message(), false));
    }
    if (failure.status() != null) {
      run.exits.giveToTheRest(failure.status(), false);
    }
    run.tell(failure.trouble(), failure.message());
  }

  void tellLost() {
    run.tell(
        Notice.Trouble.NODE_FAULT,
        "step " + run.context.id() + " was lost when the agent restarted");
  }

  void connect(Container started) {
    container = started;
    if (!run.exits.knowsChannels()) {
      run.exits.expectChannels(0);
    }
    if (agent.committer.hasStore()) {
      run.record.handle(Plugins.ask("The container's handle", started::handle, ""));
    }
    if (signals != null) {
      signals.connect(started);
    }
    run.pipes.connect(started);
    run.connected();
  }

  private SignalQueue signals() {
    if (signals == null) {
      signals = new SignalQueue(machine, this::watch);
      if (container != null && !emptied) {
        signals.connect(container);
      }
    }
    return signals;
  }

  /** The controller enforces the limit too, but it may be away. */
  private void enforceTimeLimit(long notBefore) {
    long moment = Math.max(notBefore, Math.min(run.jobLimitAt(), run.stepLimitAt()));
    timeLimit.cancel();
    if (moment != StepRun.NO_LIMIT) {
      timeLimit = machine.loop().at(moment, () -> run.on(RunTransitions::timeLimitReached));
    }
  }

  void resumeTimeLimit() {
    if (run.record.has(Once.UNKILLABLE)) {
      run.pipes.close();
    } else if (!run.record.has(Once.RESULT)) {
      // Tasks that ended in time while no agent was there get a moment to say so.
      long soon = machine.now() + agent.config().retryInterval().toNanos();
      enforceTimeLimit(soon);
    }
  }

  void timeOut() {
    run.tell(
        run.jobLimitAt() <= run.stepLimitAt()
            ? Notice.Trouble.JOB_TIMEOUT
            : Notice.Trouble.STEP_TIMEOUT,
        "the time limit was reached");
    if (!run.record.hasAnnounced()) {
      JobWork.Limit changed = run.job.changedLimit;
      announce(
          changed != null
              ? changed.announcement()
              : Announcement.ofTimeLimit(run.launch.job().spec()));
    }
    // The cause is stored first, or a later agent could find the tasks dead and not know why.
    agent.committer.whenStoredOrFailing(() -> run.end(RunStatus.Ending.WITH_GRACE));
  }

  /** Only a job's own program is told. A function's output is data. */
  void announce(String text) {
    if (run.context.id().isBatch()
        && run.launch.spec().program().kind() != Program.Kind.FUNCTION
        && run.record.announce(text)) {
      signals().announce("muster: *** job " + run.context.id().job() + " " + text + " ***");
    }
  }

  /** The order is stored first, or the next agent would be given it again and repeat the signal. */
  void passOn(Order.SendSignal order) {
    agent.committer.whenStoredOrFailing(signals().hold(order.signal(), order.tasksOnly()));
  }

  void terminate() {
    signals().send(Signal.CONT);
    signals().send(Signal.TERM);
  }

  void kill() {
    signals().send(Signal.KILL);
    repeat.cancel();
    boolean slow = run.state() instanceof RunStatus.Unkillable;
    repeat = machine.loop().after(slow ? SLOW_REPEAT : REPEAT, this::kill);
  }

  /** Waits for the container to be empty. If that fails, the next signal asks again. */
  void watch() {
    Container target = container;
    if (run.state() instanceof RunStatus.Dying && !watching && target != null) {
      watching = true;
      machine
          .plugins()
          .of(run.tracker().plugin())
          .<@Nullable Void>call(target::awaitEmpty, this::watchEnded);
    }
  }

  private void watchEnded(Outcome<@Nullable Void> outcome) {
    watching = false;
    if (!outcome.failed()) {
      run.on(state -> RunTransitions.emptied(run.exits.progress(), machine.now()));
    }
  }

  void inspect() {
    Container target = container;
    if (target == null) {
      run.inspected(List.of());
    } else {
      Inspection.run(machine, target::inspect, run::inspected);
    }
  }

  /** Tells what the step has used until now. */
  void measure(Consumer<Consumption> answer) {
    Container target = container;
    if (target == null || run.state() instanceof RunStatus.Empty) {
      boolean unstarted = run.state() instanceof RunStatus.Unstarted;
      answer.accept(unstarted ? Consumption.ZERO : run.exits.used(Measurement.NONE));
      return;
    }
    machine
        .plugins()
        .of(run.tracker().plugin())
        .<Measurement>callWithin(
            Inspection.timeout(agent.config()),
            target::usage,
            got ->
                answer.accept(run.exits.used(requireNonNullElse(got.value(), Measurement.NONE))));
  }

  private boolean mayHaveRun() {
    return container != null || run.record.stored().handle().isPresent();
  }

  void inspectLater() {
    repeat = machine.loop().after(REPEAT, this::inspect);
  }

  void describe(List<ProcessInfo> processes) {
    wait.detail(Inspection.summary(processes));
  }

  /** If no container has come, what survives is the thread that is inside the tracker. */
  void declareUnkillable(List<ProcessInfo> found) {
    run.record.first(Once.UNKILLABLE);
    run.job.unkillable(run.context, container == null ? requireNonNull(starting).stack() : found);
  }

  void stopKilling() {
    repeat.cancel();
    timeLimit.cancel();
    emptied = true;
    if (signals != null) {
      signals.disconnect();
    }
    run.pipes.tasksAreGone(run.context.ranks().size());
  }

  void markTasksKilled() {
    run.exits.giveToTheRest(ExitStatus.signalled(Signal.KILL), true);
  }

  /** Whether nothing comes between the end of its tasks and that of its container. */
  boolean canLeaveAtOnce() {
    return !agent.committer.hasStore() && !epilogs.areDue();
  }

  void runTaskEpilogs() {
    epilogs.runAll(wait, () -> run.on(state -> RunTransitions.taskEpilogsEnded()));
  }

  /** If an earlier agent has reported the result, this one has only replayed the output. */
  void report() {
    long streamedBytes = run.pipes.close();
    run.cpus.release();
    if (run.record.first(Once.RESULT)) {
      timeLimit.cancel();
      boolean allHeard = run.exits.progress().allHeard();
      if (container != null) {
        markTasksKilled();
      }
      StepResult exits = run.exits.result(streamedBytes, mayHaveRun());
      Optional<JobResult> returned =
          run.function == null ? Optional.empty() : run.function.take(run, exits, allHeard);
      run.job.report(run, exits, returned, container != null);
    }
  }

  void storeResult() {
    boolean hasStore = agent.committer.hasStore();
    agent.intents.afterStoring(
        wait, () -> run.on(state -> RunTransitions.resultStored(hasStore, run.job.isEnding())));
  }

  void awaitReader() {
    run.pipes.whenDelivered(() -> run.on(RunTransitions::stopAwaitingReader));
  }

  void destroy() {
    run.pipes.disconnect();
    Duration timeout = agent.config().pluginTimeout();
    wait.bounded(Wait.Kind.CLEANUP, timeout, "its container will be abandoned");
    Container empty = requireNonNull(container);
    machine
        .plugins()
        .promptly(List.of(run.tracker().plugin()))
        .<@Nullable Void>callWithin(
            timeout,
            () -> agent.containers.destroy(run.launch.step().key(), empty),
            this::destroyEnded);
  }

  private void destroyEnded(Outcome<@Nullable Void> outcome) {
    if (outcome.failed()) {
      LOG.warn("The container of {} was not destroyed: {}", run.context, outcome.error());
    }
    run.on(state -> RunTransitions.destroyed());
  }

  void leave() {
    agent.containers.forget(run.launch.step().key());
    run.job.stepGone(run);
  }
}
