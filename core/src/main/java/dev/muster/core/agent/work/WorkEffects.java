package dev.muster.core.agent.work;

import static java.util.Objects.requireNonNull;

import dev.muster.api.Wait;
import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import dev.muster.api.spi.TaskSetup;
import dev.muster.core.agent.uplink.Waits;
import dev.muster.core.agent.work.RunStatus.Ending;
import dev.muster.core.shared.loop.Plugins;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.NoticeFrame;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.StepNumber;
import dev.muster.core.shared.protocol.StepRef;
import dev.muster.core.shared.tree.Position;
import dev.muster.core.shared.tree.StepResult;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Carries out what {@link WorkTransitions} decides, and raises the events that come of it. */
final class WorkEffects {
  private static final Logger LOG = LoggerFactory.getLogger(WorkEffects.class);

  private final AgentContext agent;
  private final Attempts attempts;
  private final JobWork work;
  private final Waits.Slot wait;

  /** Later attempts of its job that wait for its end. */
  private final List<JobWork> followers = new ArrayList<>(0);

  private @Nullable HookRun hook;

  WorkEffects(AgentContext agent, Attempts attempts, JobWork work) {
    this.agent = agent;
    this.attempts = attempts;
    this.work = work;
    this.wait = agent.waits.slot(work.attempt, StepNumber.NONE);
  }

  boolean hasCalledHook() {
    return hook != null && hook.hasBegun();
  }

  void accept(JobOutline job) {
    work.describe(job);
    WorkFacts.saveOutline(agent.orders, job);
  }

  void beginAtOnce(Order.Launch order, Position position) {
    accept(order.job());
    work.pass.enter(() -> {});
    addStep(order, position);
    startStep(order.step().number());
  }

  /** An earlier attempt may still be ending here, as after the node's return from DOWN. */
  void awaitTurn() {
    JobWork earlier = work.context().restarts() == 0 ? null : attempts.find(work::follows);
    if (earlier == null) {
      enterGate();
    } else {
      wait.bounded(Wait.Kind.GATE, agent.longestTeardown(), "that attempt will be over");
      wait.detail("an earlier attempt of it is still ending there");
      earlier.effects().followers.add(work);
    }
  }

  void offerPlace() {
    if (work.shouldKeepPlace()) {
      attempts.vacancies.add(work);
    } else if (work.mayLeave()) {
      work.advance(); // An effect before this one has taken away the reason to wait.
    }
  }

  void cameToRest() {
    List<JobWork> waiting = List.copyOf(followers);
    followers.clear();
    for (JobWork next : waiting) {
      if (next.state() instanceof WorkStatus.AtGate) {
        next.effects().awaitTurn();
      }
    }
    attempts.progressed();
  }

  void enterGate() {
    if (work.pass.isInside()) {
      admitted();
    } else {
      work.pass.enter(this::admitted);
    }
    if (work.pass.isQueued()) {
      Duration left = Duration.ofNanos(Math.max(0, agent.gate.closedUntil - agent.machine.now()));
      wait.bounded(Wait.Kind.GATE, left, "the change to the node will be over");
    }
  }

  private void admitted() {
    wait.clear();
    work.handle(WorkTransitions::admitted);
  }

  void standAside() {
    work.pass.standAside();
  }

  /** Gives up its place at the gate, or among the serial hooks. */
  void withdraw() {
    if (hook != null) {
      hook.withdraw();
    }
    wait.clear();
    work.pass.leave();
  }

  void runProlog() {
    if (!runHook(HookPoint.PROLOG, failure -> prologEnded(failure, true))) {
      prologEnded("", work.awaitsProlog);
    }
  }

  void failProlog() {
    prologEnded(interrupted(HookPoint.PROLOG), true);
  }

  private void prologEnded(String failure, boolean tellController) {
    if (tellController) {
      tell(new Notice.PrologDone(work.attempt, failure));
    }
    work.handle(state -> WorkTransitions.prologEnded(state, failure));
  }

  void addStep(Order.Launch order, Position position) {
    see(order.step());
    work.steps.put(order.step().number(), StepRun.accept(agent, work, order, position));
    work.hadSteps = true;
  }

  void refuseStep(StepRef step, Position position) {
    see(step);
    report(
        new WorkReports.Report(step.key(), position, StepResult.ZERO, Optional.empty(), false),
        false);
  }

  private void see(StepRef step) {
    int index = StepNumber.index(step.number());
    work.stepsSeen.set(index);
    WorkFacts.saveSeen(agent.journal, work.attempt, work.stepsSeen, index);
  }

  void changeLimit(Order.Limit order) {
    if (work.changedLimit == null || work.changedLimit.serial() < order.serial()) {
      long at = order.timeLeft() == 0 ? StepRun.NO_LIMIT : agent.machine.now() + order.timeLeft();
      work.changedLimit = new JobWork.Limit(order.serial(), at, order.announcement());
      WorkFacts.saveLimit(agent, work.attempt, work.changedLimit);
      work.steps.values().forEach(step -> step.on(RunTransitions::timeLimitChanged));
    }
  }

  void startStep(int number) {
    requireNonNull(work.steps.get(number)).start();
  }

  void startSteps() {
    List.copyOf(work.steps.values()).forEach(StepRun::start);
  }

  void recoverSteps() {
    List.copyOf(work.steps.values()).forEach(StepRun::recover);
  }

  void terminateSteps() {
    endSteps(Ending.WITH_GRACE, "");
  }

  void endSteps(Ending how, String announcement) {
    for (StepRun step : List.copyOf(work.steps.values())) {
      step.announce(announcement);
      step.end(how);
      step.on(RunTransitions::stopAwaitingReader);
    }
  }

  void report(WorkReports.Report report, boolean withRelease) {
    work.reports.report(report, withRelease);
  }

  void revoke() {
    attempts.revoked.add(work.attempt);
  }

  void hurryResults() {
    work.reports.hurry();
  }

  void unkillable(StepContext step, List<ProcessInfo> survivors) {
    UnkillableNotices.found(agent.config(), work.attempt, step, survivors).forEach(this::tell);
    HookRun.startIfAny(
        agent,
        HookCall.unkillable(work.attempt, step, survivors),
        failure -> work.handle(WorkTransitions::unkillableHookEnded));
  }

  void tellStuck() {
    tell(new Notice.Stuck(work.attempt));
  }

  void tell(Notice notice) {
    work.reports.tell(notice);
  }

  void tellAfterEpilog(Notice notice) {
    work.afterEpilog.add(notice);
  }

  /** The task setups clean up in reverse order, each within a deadline. The epilog follows. */
  void releaseSetups() {
    releaseSetupsBefore(work.hadSteps ? work.plugins.setups().size() : 0);
  }

  private void releaseSetupsBefore(int index) {
    if (index == 0) {
      if (!runHook(HookPoint.EPILOG, failure -> work.handle(WorkTransitions::epilogEnded))) {
        work.handle(WorkTransitions::epilogEnded);
      }
      return;
    }
    TaskSetup setup = work.plugins.setups().get(index - 1);
    JobContext job = work.context();
    if (Plugins.ask("A task setup's tryRelease", () -> setup.tryRelease(job), false)) {
      releaseSetupsBefore(index - 1);
      return;
    }
    Duration timeout = agent.config().pluginTimeout();
    wait.bounded(Wait.Kind.CLEANUP, timeout, "its task setup will be given up");
    Plugins plugins = agent.machine.plugins();
    plugins
        .of(setup)
        .callWithin(
            timeout,
            Plugins.blocking(() -> setup.release(job)),
            outcome -> {
              if (outcome.failed()) {
                LOG.warn("A task setup could not clean up after {}: {}", job, outcome.error());
              }
              wait.clear();
              releaseSetupsBefore(index - 1);
            });
  }

  void failEpilog() {
    interrupted(HookPoint.EPILOG);
  }

  void leave() {
    work.afterEpilog.forEach(this::tell);
    work.pass.leave();
  }

  void release() {
    agent.cpus.release(work);
    WorkReports.Report last = work.reports.takeLast();
    if (last == null) {
      agent.notices.send(new Notice.Released(work.attempt));
    } else {
      // The node may be to blame for a step with no container. A large result may have to wait.
      boolean mayHandOver =
          last.recoverable() && last.returned().filter(NoticeFrame::isLarge).isEmpty();
      attempts.finish(
          work,
          new Notice.Finished(work.attempt, last.key(), last.result(), last.returned()),
          mayHandOver);
    }
    attempts.remove(work.attempt);
  }

  /** Reports a hook that an earlier agent may have called, and returns the failure. */
  String interrupted(HookPoint point) {
    return hookCall(point).nodeCall(agent.config()).interrupted(agent);
  }

  /** Returns false if the node has no such hook. */
  private boolean runHook(HookPoint point, Consumer<String> then) {
    Hook plugin = agent.plugins.hooks().get(point);
    if (plugin != null) {
      Runnable intended = () -> work.handle(WorkTransitions::hookIntended);
      hook = new HookRun(agent, plugin, hookCall(point), intended, then);
      hook.start();
    }
    return plugin != null;
  }

  private HookCall hookCall(HookPoint point) {
    var ending = work.state().ending().filter(order -> point == HookPoint.EPILOG);
    return HookCall.ofJob(
        point, work.attempt, work.context(), ending.flatMap(Order.Terminate::status));
  }
}
