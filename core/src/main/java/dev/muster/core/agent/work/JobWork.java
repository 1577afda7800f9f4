package dev.muster.core.agent.work;

import static java.util.Objects.requireNonNull;

import dev.muster.api.Wait;
import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import dev.muster.core.agent.uplink.Outbox;
import dev.muster.core.agent.uplink.Waits;
import dev.muster.core.shared.journal.Durable;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.protocol.Contexts;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.StepNumber;
import dev.muster.core.shared.protocol.StepRef;
import dev.muster.core.shared.tree.Position;
import dev.muster.core.shared.tree.Tally;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One attempt on this node: its prolog, its steps, and the one teardown.
 *
 * <p>The epilog runs if and only if the prolog phase began, and only after every process is gone.
 */
final class JobWork implements Durable {

  enum Phase {
    /** Only an order to kill has come so far, or the prolog gave up its turn. */
    NOT_BEGUN,
    AT_GATE,
    PROLOG,
    PROLOG_FAILED,
    READY,
    /** Releasing setups, then the epilog. */
    CLEANING,
    CLEAN
  }

  private final AgentContext agent;
  private final Attempts attempts;
  final long attempt;

  /** The attempt keeps the trackers and setups that it began with. */
  final NodePlugins plugins;

  final Map<Integer, StepRun> steps = new LinkedHashMap<>(2);
  final BitSet stepsSeen = new BitSet();
  final Set<Long> unconfirmed = new LinkedHashSet<>(2);
  final List<Notice> afterEpilog = new ArrayList<>(0);
  final Gate.Pass pass;
  private final Waits.Slot wait;

  /** Later attempts of its job that wait for its end. */
  private final List<JobWork> followers = new ArrayList<>(0);

  Phase phase = Phase.NOT_BEGUN;
  private @Nullable JobContext context;
  private boolean awaitsProlog;

  /** The prolog or epilog of the present phase. */
  @Nullable HookRun hook;

  Order.@Nullable Terminate ending;
  private Outbox.@Nullable Entry lastNotice;
  int unkillableHooks;
  boolean hadSteps;
  boolean stuckTold;
  boolean released;

  JobWork(AgentContext agent, Attempts attempts, long attempt) {
    this.agent = agent;
    this.attempts = attempts;
    this.attempt = attempt;
    this.plugins = agent.plugins;
    this.pass = agent.gate.pass(Gate.Mode.SHARED);
    this.wait = agent.waits.slot(attempt, StepNumber.NONE);
  }

  @Override
  public void save(Journal journal) {
    WorkFacts.save(this, journal);
  }

  /**
   * Sets an earlier agent's attempt going. A hook that may have been called is not called again.
   */
  void carryOn(boolean inHook, boolean aside, boolean inUnkillableHook) {
    lastNotice = agent.outbox.last();
    if (inUnkillableHook) {
      hookCall(HookPoint.UNKILLABLE).nodeCall(agent.config()).interrupted(agent);
    }
    if (phase == Phase.AT_GATE || (phase == Phase.PROLOG && !inHook)) {
      phase = Phase.AT_GATE;
      beginInTurn();
    } else if (phase == Phase.CLEANING && inHook) {
      hookCall(HookPoint.EPILOG).nodeCall(agent.config()).interrupted(agent);
      cleaned();
    } else if (phase == Phase.CLEANING) {
      phase = Phase.READY;
    } else if (aside) {
      pass.standAside();
    } else if (phase != Phase.NOT_BEGUN && phase != Phase.CLEAN) {
      pass.enter(() -> {});
    }
    List.copyOf(steps.values()).forEach(StepRun::carryOn);
    if (phase == Phase.PROLOG && inHook) {
      prologEnded(hookCall(HookPoint.PROLOG).nodeCall(agent.config()).interrupted(agent), true);
    }
    advance();
  }

  /** Whether the controller has told this agent which attempts are still wanted. */
  boolean isConfirmed() {
    return attempts.hasReconciled();
  }

  /** Starts the steps that an earlier agent left unstarted. */
  void confirmed() {
    if (phase == Phase.READY) {
      List.copyOf(steps.values()).forEach(StepRun::start);
    }
  }

  void describe(JobOutline outline) {
    context = Contexts.job(outline, agent.node(), agent.config().clusterName());
    awaitsProlog = outline.awaitsProlog();
  }

  JobContext context() {
    return requireNonNull(context);
  }

  boolean hasSeen(int step) {
    return ending != null || stepsSeen.get(StepNumber.index(step));
  }

  /** Whether it is doing nothing more here that an agent which is stopping should wait for. */
  boolean isAtRest() {
    return phase == Phase.CLEAN || (isOnlyStuck() && unkillableHooks == 0);
  }

  /** Begins the prolog, unless it has begun. */
  JobContext prepare(JobOutline outline) {
    if (context == null) {
      describe(outline);
      WorkFacts.saveOutline(agent.journal, outline);
      phase = Phase.AT_GATE;
      changed();
      beginInTurn();
    }
    return context();
  }

  void launch(Order.Launch order, Position position) {
    int number = order.step().number();
    if (hasSeen(number)) {
      return;
    }
    see(number);
    StepRun step = new StepRun(agent, this, prepare(order.job()), order, position);
    step.accept();
    steps.put(number, step);
    hadSteps = true;
    if (phase == Phase.READY) {
      step.start();
    } else if (phase == Phase.PROLOG_FAILED) {
      step.terminate();
    }
  }

  void kill(StepRef ref, Position position) {
    StepRun step = steps.get(ref.number());
    if (step != null) {
      step.terminate();
    } else if (!hasSeen(ref.number())) {
      see(ref.number());
      report(ref.key(), position, Tally.ZERO, false);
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

  void terminate(Order.Terminate order, boolean withGrace) {
    if (ending == null) {
      ending = order;
      steps.values().forEach(step -> step.announce(order.announcement()));
      List.copyOf(unconfirmed).forEach(agent.tree::hurry);
      if (phase == Phase.AT_GATE || (phase == Phase.PROLOG && requireNonNull(hook).withdraw())) {
        hook = null;
        wait.clear();
        pass.leave();
        phase = Phase.NOT_BEGUN;
      }
    }
    List.copyOf(steps.values()).forEach(withGrace ? StepRun::terminate : StepRun::killNow);
    advance();
  }

  /** The agent is stopping. Results follow that news, or the job would be blamed for its end. */
  void abandon(Outbox.Entry leaving) {
    lastNotice = leaving;
    terminate(new Order.Terminate(attempt, Optional.empty()), false);
  }

  void tell(Notice notice) {
    lastNotice = agent.outbox.send(notice);
  }

  /** A result is stored before it is sent, unless a container could tell it to a later agent. */
  void report(long key, Position position, Tally tally, boolean recoverable) {
    unconfirmed.add(key);
    WorkFacts.saveResult(agent.journal, attempt, key, position.rank(), tally);
    if (recoverable) {
      send(key, position, tally);
    } else {
      agent.notebook.urge();
      agent.notebook.whenStored(() -> send(key, position, tally));
    }
    advance();
  }

  /** A result follows the notices that explain it, so that the first cause is the first heard. */
  void send(long key, Position position, Tally tally) {
    Runnable confirmed =
        () -> {
          unconfirmed.remove(key);
          agent.journal.remove(Fact.Kind.RESULT.of(attempt, key));
          advance();
        };
    Runnable send = () -> agent.tree.report(key, position, tally, confirmed);
    if (lastNotice == null) {
      send.run();
    } else {
      lastNotice.then(send);
    }
  }

  void unkillable(StepContext step, List<ProcessInfo> survivors) {
    UnkillableNotices.found(agent.config(), attempt, step, survivors).forEach(this::tell);
    unkillableHooks++;
    changed();
    HookRun.startIfAny(
        agent,
        HookCall.unkillable(attempt, step, survivors),
        failure -> {
          unkillableHooks--;
          advance();
        });
    advance();
  }

  void stepGone(StepRun step) {
    steps.remove(step.number());
    if (step.stuck) {
      UnkillableNotices.gone(agent.config(), step.context)
          .ifPresent(ending == null ? this::tell : afterEpilog::add);
    }
    advance();
  }

  /** An earlier attempt may still be ending here, as after the node's return from DOWN. */
  private void beginInTurn() {
    JobWork earlier = context().restarts() == 0 ? null : attempts.find(this::follows);
    if (earlier == null) {
      throughGate(this::runProlog);
      return;
    }
    wait.bounded(Wait.Kind.GATE, ChangeRun.longestTeardown(agent), "that attempt will be over");
    wait.detail("an earlier attempt of it is still ending there");
    earlier.followers.add(this);
  }

  private boolean follows(JobWork other) {
    return other.attempt < attempt
        && other.context != null
        && other.context.id().equals(context().id())
        && !other.isAtRest();
  }

  private void admitFollowers() {
    if (isAtRest() && !followers.isEmpty()) {
      List<JobWork> waiting = List.copyOf(followers);
      followers.clear();
      waiting.stream().filter(next -> next.phase == Phase.AT_GATE).forEach(JobWork::beginInTurn);
    }
  }

  private void throughGate(Runnable then) {
    pass.enter(
        () -> {
          wait.clear();
          then.run();
        });
    if (pass.isQueued()) {
      Duration left = Duration.ofNanos(Math.max(0, agent.gate.closedUntil - agent.machine.now()));
      wait.bounded(Wait.Kind.GATE, left, "the change to the node will be over");
    }
  }

  private void see(int step) {
    stepsSeen.set(StepNumber.index(step));
    WorkFacts.saveSeen(agent.journal, attempt, stepsSeen, StepNumber.index(step));
    changed();
  }

  private void changed() {
    agent.journal.touch(this);
  }

  private HookCall hookCall(HookPoint point) {
    return HookCall.ofJob(
        point,
        attempt,
        context(),
        point == HookPoint.EPILOG ? requireNonNull(ending).status() : Optional.empty());
  }

  /** Returns false if the node has no such hook. */
  private boolean runHook(HookPoint point, Consumer<String> then) {
    Hook plugin = agent.plugins.hooks().get(point);
    if (plugin != null) {
      hook =
          new HookRun(
              agent,
              plugin,
              hookCall(point),
              this::changed,
              failure -> {
                hook = null;
                then.accept(failure);
              });
      hook.start();
    }
    return plugin != null;
  }

  private void runProlog() {
    phase = Phase.PROLOG;
    if (!runHook(HookPoint.PROLOG, failure -> prologEnded(failure, true))) {
      prologEnded("", awaitsProlog);
    }
  }

  private void prologEnded(String failure, boolean tellController) {
    phase = failure.isEmpty() ? Phase.READY : Phase.PROLOG_FAILED;
    if (tellController) {
      tell(new Notice.PrologDone(attempt, failure));
    }
    List.copyOf(steps.values()).forEach(failure.isEmpty() ? StepRun::start : StepRun::terminate);
    advance();
  }

  private boolean isOnlyStuck() {
    return !steps.isEmpty() && steps.values().stream().allMatch(StepRun::isStuck);
  }

  private void advance() {
    changed();
    if (ending == null || phase == Phase.PROLOG || phase == Phase.CLEANING || released) {
      return;
    }
    if (isOnlyStuck() && unconfirmed.isEmpty() && !stuckTold) {
      stuckTold = true;
      tell(new Notice.Stuck(attempt));
    }
    if (isOnlyStuck() && unkillableHooks == 0 && pass.isInside()) {
      pass.standAside();
    }
    if (steps.isEmpty() && unkillableHooks == 0 && phase != Phase.CLEAN) {
      cleanUp();
    } else if (phase == Phase.CLEAN && unconfirmed.isEmpty()) {
      released = true;
      attempts.released(attempt);
    }
    admitFollowers();
    attempts.progressed();
  }

  private void cleanUp() {
    boolean prologBegan = phase != Phase.NOT_BEGUN;
    phase = Phase.CLEANING;
    if (!prologBegan) {
      cleaned();
    } else if (pass.isInside()) {
      releaseSetups();
    } else {
      throughGate(this::releaseSetups); // It stood aside, and a reboot may have the gate by now.
    }
  }

  private void releaseSetups() {
    if (hadSteps) {
      SetupRelease.inReverse(agent, wait, context(), plugins.setups(), this::runEpilog);
    } else {
      runEpilog();
    }
  }

  private void runEpilog() {
    if (!runHook(HookPoint.EPILOG, failure -> cleaned())) {
      cleaned();
    }
  }

  private void cleaned() {
    phase = Phase.CLEAN;
    afterEpilog.forEach(this::tell);
    pass.leave();
    advance();
  }
}
