package dev.muster.core.work;

import static java.util.Objects.requireNonNull;

import dev.muster.api.NodeHold;
import dev.muster.api.StepId;
import dev.muster.api.UnkillableStepAction;
import dev.muster.api.Wait;
import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import dev.muster.api.spi.TaskSetup;
import dev.muster.core.loop.Plugins;
import dev.muster.core.loop.Text;
import dev.muster.core.protocol.JobOutline;
import dev.muster.core.protocol.Notice;
import dev.muster.core.protocol.Order;
import dev.muster.core.protocol.StepNumber;
import dev.muster.core.protocol.StepRef;
import dev.muster.core.supervise.Inspection;
import dev.muster.core.tree.Position;
import dev.muster.core.tree.Tally;
import dev.muster.core.uplink.Outbox;
import dev.muster.core.uplink.Waits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One attempt on this node: its prolog, its steps, and the one teardown.
 *
 * <p>The epilog runs if and only if the prolog phase began, and only after every process is gone.
 */
final class JobWork {
  private static final Logger LOG = LoggerFactory.getLogger(JobWork.class);

  private enum Phase {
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

  private final Workshop shop;
  private final Works works;
  private final long attempt;
  private final Map<Integer, StepRun> steps = new LinkedHashMap<>(2);
  private final BitSet stepsSeen = new BitSet();
  private final Set<Long> unconfirmed = new LinkedHashSet<>(2);
  private final List<Notice> afterEpilog = new ArrayList<>(0);
  private final Gate.Pass pass;
  private final Waits.Slot wait;
  private Phase phase = Phase.NOT_BEGUN;
  private @Nullable JobContext context;
  private @Nullable HookRun prolog;
  private Order.@Nullable Terminate ending;
  private Outbox.@Nullable Entry lastNotice;
  private int unkillableHooks;
  private boolean hadSteps;
  private boolean stuckTold;
  private boolean released;

  JobWork(Workshop shop, Works works, long attempt) {
    this.shop = shop;
    this.works = works;
    this.attempt = attempt;
    this.pass = shop.gate.pass(Gate.Mode.SHARED);
    this.wait = shop.waits.slot(attempt, StepNumber.NONE);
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
      context = Contexts.job(outline, shop.node(), shop.config().clusterName());
      phase = Phase.AT_GATE;
      throughGate(() -> runProlog(outline.awaitsProlog()));
    }
    return context;
  }

  void launch(Order.Launch order, Position position) {
    int number = order.step().number();
    if (hasSeen(number)) {
      return;
    }
    stepsSeen.set(StepNumber.index(number));
    StepRun step = new StepRun(shop, this, prepare(order.job()), order, position);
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
      stepsSeen.set(StepNumber.index(ref.number()));
      report(ref.key(), position, Tally.ZERO);
    }
  }

  /** Returns false if the signal has overtaken its step's launch, and has to come again. */
  boolean signal(Order.SendSignal order) {
    StepRun step = steps.get(order.step().number());
    if (step != null) {
      step.signal(order.serial(), order.signal());
    }
    return hasSeen(order.step().number());
  }

  void terminate(Order.Terminate order, boolean withGrace) {
    if (ending == null) {
      ending = order;
      List.copyOf(unconfirmed).forEach(shop.tree::hurry);
      if (phase == Phase.AT_GATE || (phase == Phase.PROLOG && requireNonNull(prolog).withdraw())) {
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
    lastNotice = shop.outbox.send(notice);
  }

  /** A result follows the notices that explain it, so that the first cause is the first heard. */
  void report(long key, Position position, Tally tally) {
    unconfirmed.add(key);
    Runnable send =
        () ->
            shop.tree.report(
                key,
                position,
                tally,
                () -> {
                  unconfirmed.remove(key);
                  advance();
                });
    if (lastNotice == null) {
      send.run();
    } else {
      lastNotice.then(send);
    }
    advance();
  }

  void unkillable(StepContext step, List<ProcessInfo> survivors) {
    String summary =
        Text.line(
            "step "
                + step.id()
                + " of job "
                + step.job().id()
                + " survived SIGKILL for "
                + Text.duration(shop.config().unkillableStepTimeout())
                + (survivors.isEmpty() ? "" : ": " + Inspection.summary(survivors)));
    tell(new Notice.Captured(attempt, summary, Inspection.evidence(survivors)));
    if (shop.config().unkillableStepAction() != UnkillableStepAction.NONE) {
      tell(new Notice.Hold(NodeHold.Cause.UNKILLABLE_STEP, holdAuthor(step.id()), summary, false));
    }
    unkillableHooks++;
    HookRun.startIfAny(
        shop,
        HookCall.unkillable(attempt, step, survivors),
        failure -> {
          unkillableHooks--;
          advance();
        });
    advance();
  }

  void stepGone(StepRun step, Optional<StepId> wasUnkillable) {
    steps.remove(step.number());
    if (wasUnkillable.isPresent()
        && shop.config().unkillableStepAction() != UnkillableStepAction.DRAIN) {
      Notice lift =
          new Notice.Unhold(NodeHold.Cause.UNKILLABLE_STEP, holdAuthor(wasUnkillable.get()));
      if (ending == null) {
        tell(lift);
      } else {
        afterEpilog.add(lift);
      }
    }
    advance();
  }

  /** Two attempts of one job may be stuck on the same node, and each lifts only its own hold. */
  private String holdAuthor(StepId step) {
    int restarts = requireNonNull(context).restarts();
    return "step " + step + (restarts == 0 ? "" : " after restart " + restarts);
  }

  private void throughGate(Runnable then) {
    pass.enter(
        () -> {
          wait.clear();
          then.run();
        });
    if (pass.isQueued()) {
      Duration left = Duration.ofNanos(Math.max(0, shop.gate.closedUntil - shop.machine.now()));
      wait.bounded(Wait.Kind.GATE, left, "the change to the node will be over");
    }
  }

  private void runProlog(boolean awaited) {
    phase = Phase.PROLOG;
    Hook hook = shop.site.hooks().get(HookPoint.PROLOG);
    if (hook == null) {
      prologEnded("", awaited);
    } else {
      HookCall call =
          HookCall.ofJob(HookPoint.PROLOG, attempt, requireNonNull(context), Optional.empty());
      prolog = new HookRun(shop, hook, call, failure -> prologEnded(failure, true));
      prolog.start();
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
      cleanUp(ending);
    } else if (phase == Phase.CLEAN && unconfirmed.isEmpty()) {
      released = true;
      works.released(attempt);
    }
    works.progressed();
  }

  private void cleanUp(Order.Terminate order) {
    boolean prologBegan = phase != Phase.NOT_BEGUN;
    phase = Phase.CLEANING;
    Runnable work =
        () -> releaseSetups(hadSteps ? shop.site.setups() : List.of(), () -> runEpilog(order));
    if (!prologBegan) {
      cleaned();
    } else if (pass.isInside()) {
      work.run();
    } else {
      throughGate(work); // It stood aside, and a reboot may have the gate by now.
    }
  }

  private void releaseSetups(List<TaskSetup> setups, Runnable then) {
    if (setups.isEmpty()) {
      then.run();
      return;
    }
    JobContext job = requireNonNull(context);
    Duration timeout = shop.config().pluginTimeout();
    wait.bounded(Wait.Kind.CLEANUP, timeout, "its task setup will be given up");
    shop.machine
        .plugins()
        .callWithin(
            timeout,
            Plugins.blocking(() -> setups.get(setups.size() - 1).release(job)),
            outcome -> {
              if (outcome.failed()) {
                LOG.warn("A task setup could not clean up after {}: {}", job, outcome.error());
              }
              wait.clear();
              releaseSetups(setups.subList(0, setups.size() - 1), then);
            });
  }

  private void runEpilog(Order.Terminate order) {
    HookRun.startIfAny(
        shop,
        HookCall.ofJob(HookPoint.EPILOG, attempt, requireNonNull(context), order.status()),
        failure -> cleaned());
  }

  private void cleaned() {
    phase = Phase.CLEAN;
    afterEpilog.forEach(this::tell);
    pass.leave();
    advance();
  }
}
