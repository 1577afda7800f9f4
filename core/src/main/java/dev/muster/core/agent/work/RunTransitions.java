package dev.muster.core.agent.work;

import static dev.muster.core.shared.state.Transition.to;

import com.google.common.collect.Comparators;
import dev.muster.api.ClusterConfig;
import dev.muster.api.Signal;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.core.agent.work.RunStatus.AwaitingExits;
import dev.muster.core.agent.work.RunStatus.AwaitingProlog;
import dev.muster.core.agent.work.RunStatus.AwaitingReader;
import dev.muster.core.agent.work.RunStatus.Destroying;
import dev.muster.core.agent.work.RunStatus.Ending;
import dev.muster.core.agent.work.RunStatus.Gone;
import dev.muster.core.agent.work.RunStatus.InTaskEpilogs;
import dev.muster.core.agent.work.RunStatus.Inspecting;
import dev.muster.core.agent.work.RunStatus.Killing;
import dev.muster.core.agent.work.RunStatus.Running;
import dev.muster.core.agent.work.RunStatus.SparingDump;
import dev.muster.core.agent.work.RunStatus.Starting;
import dev.muster.core.agent.work.RunStatus.StoringIntent;
import dev.muster.core.agent.work.RunStatus.StoringResult;
import dev.muster.core.agent.work.RunStatus.Terminating;
import dev.muster.core.agent.work.RunStatus.Unkillable;
import dev.muster.core.agent.work.RunStatus.Unstarted;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.state.Transition;
import dev.muster.spi.proctrack.Container;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/**
 * The life of a step on one node: its start, its run, the one kill sequence, and the cleanup.
 *
 * <p>Its result is reported when the container is empty, every task has exited and all output has
 * ended. These three come in any order.
 */
final class RunTransitions {
  static final RunStatus FIRST = new AwaitingProlog(false);

  /** Only a process that has escaped its container keeps a stream open for this long. */
  private static final Duration LAST_OUTPUT = Duration.ofSeconds(10);

  private RunTransitions() {}

  static Transition<RunStatus, RunEffects> accepted(RunStatus state) {
    return to(state, RunEffects::accept);
  }

  /** The prolog is done. A step with no tracker fails, unless it is only there to be accounted. */
  static Transition<RunStatus, RunEffects> start(
      RunStatus state, boolean reconciled, boolean hasTracker, boolean extern) {
    // While no agent was here, the job may have been cancelled, or have run elsewhere.
    if (!(state instanceof AwaitingProlog waiting) || (waiting.inherited() && !reconciled)) {
      return to(state);
    }
    if (hasTracker) {
      return to(new StoringIntent(), RunEffects::storeIntent);
    }
    return extern ? to(state) : gone(RunEffects::failForLackOfTracker);
  }

  static Transition<RunStatus, RunEffects> intentStored(RunStatus state, long deadline) {
    return state instanceof StoringIntent ? starting(deadline) : to(state);
  }

  /** As {@link #start}, for a function on a node with no store. It has nothing to wait for. */
  static Transition<RunStatus, RunEffects> startAtOnce(RunStatus state, long deadline) {
    return state instanceof AwaitingProlog ? starting(deadline) : to(state);
  }

  private static Transition<RunStatus, RunEffects> starting(long deadline) {
    return to(
        new Starting(deadline, false, Ending.NONE, new Running()), RunEffects::startContainer);
  }

  /** It is an earlier agent's. A start that may have happened is never repeated. */
  static Transition<RunStatus, RunEffects> recover(RunStatus state, long deadline) {
    return state instanceof Starting stored
        ? to(
            new Starting(deadline, true, stored.ending(), stored.next()),
            RunEffects::resumeTimeLimit,
            RunEffects::recoverContainer)
        : to(state, RunEffects::resumeTimeLimit);
  }

  /** The tracker has started or recovered the container. One that is overdue is killed. */
  static Transition<RunStatus, RunEffects> started(
      RunStatus state, Container container, long now, ClusterConfig config) {
    Transition<RunStatus, RunEffects> connected =
        to(state.resumed(), effects -> effects.connect(container));
    return state instanceof Starting starting
            && (starting.recovering() || starting.ending() != Ending.NONE)
        ? connected
            .followedBy(next -> resume(next, now, config))
            .followedBy(next -> end(next, starting.ending(), now, config))
        : connected;
  }

  /** A start that was overdue has been reported as that already. */
  static Transition<RunStatus, RunEffects> startFailed(RunStatus state, StartFailure failure) {
    return state instanceof Starting ? gone(effects -> effects.tell(failure)) : gone();
  }

  /** The tracker has found nothing of an earlier agent's step. */
  static Transition<RunStatus, RunEffects> notFound(
      RunStatus state, boolean neverStarted, TaskExits.Progress tasks) {
    if (!(state instanceof Starting starting) || state.isEnding() || tasks.exited()) {
      return gone();
    }
    if (!neverStarted) {
      return gone(RunEffects::tellLost);
    }
    return switch (starting.ending()) {
      case NONE -> to(new AwaitingProlog(true), RunEffects::startAgain);
      case WITH_GRACE -> gone();
      case AT_ONCE -> gone(RunEffects::markTasksKilled);
    };
  }

  /**
   * A task has exited, or a stream has ended. What the tasks leave behind is killed.
   *
   * @param direct whether there is no task epilog to run, and no store to wait for
   */
  static Transition<RunStatus, RunEffects> progressed(
      RunStatus state, TaskExits.Progress tasks, boolean direct, long now, ClusterConfig config) {
    if (state instanceof Running && tasks.exited()) {
      if (direct && tasks.leftNothing() && tasks.allHeard()) {
        return to(
            new Destroying(), RunEffects::stopKilling, RunEffects::report, RunEffects::destroy);
      }
      return tasks.leftNothing() ? emptied(tasks, now) : kill(now, config);
    }
    return state instanceof AwaitingExits && tasks.allHeard()
        ? to(new InTaskEpilogs(), RunEffects::runTaskEpilogs)
        : to(state);
  }

  /** Nothing is left in the container. */
  static Transition<RunStatus, RunEffects> emptied(TaskExits.Progress tasks, long now) {
    return tasks.allHeard()
        ? to(new InTaskEpilogs(), RunEffects::stopKilling, RunEffects::runTaskEpilogs)
        : to(new AwaitingExits(now + LAST_OUTPUT.toNanos()), RunEffects::stopKilling);
  }

  /** Tells the job's own output why it is about to be stopped, unless that comes too late. */
  static Transition<RunStatus, RunEffects> announce(RunStatus state, String text) {
    return text.isEmpty() || state.isEnding()
        ? to(state)
        : to(state, effects -> effects.announce(text));
  }

  static Transition<RunStatus, RunEffects> timeLimitChanged(RunStatus state) {
    return state.isEnding() ? to(state) : to(state, RunEffects::resumeTimeLimit);
  }

  static Transition<RunStatus, RunEffects> timeLimitReached(RunStatus state) {
    return state.isEnding() ? to(state) : to(state, RunEffects::timeOut);
  }

  static Transition<RunStatus, RunEffects> signal(
      RunStatus state, Order.SendSignal order, long now, ClusterConfig config) {
    if (!order.signal().equals(Signal.KILL)) {
      return to(state, effects -> effects.passOn(order));
    }
    // No verdict is fixed, so without a status the other nodes' success would be the step's.
    return state instanceof Unstarted
        ? gone(RunEffects::markTasksKilled)
        : end(state, Ending.AT_ONCE, now, config);
  }

  /** Every way of ending a step early comes here. */
  static Transition<RunStatus, RunEffects> end(
      RunStatus state, Ending how, long now, ClusterConfig config) {
    if (state instanceof Unstarted) {
      return gone();
    }
    if (state instanceof Starting s && how.compareTo(s.ending()) > 0) {
      return to(new Starting(s.deadline(), s.recovering(), how, s.next()));
    }
    if (state instanceof Running && how == Ending.WITH_GRACE) {
      return to(new Terminating(now + config.killWait().toNanos()), RunEffects::terminate);
    }
    boolean spared =
        state instanceof Running || state instanceof Terminating || state instanceof SparingDump;
    return spared && how == Ending.AT_ONCE ? kill(now, config) : to(state);
  }

  static Transition<RunStatus, RunEffects> onDeadline(
      RunStatus state, long now, ClusterConfig config) {
    if (state instanceof Starting starting) {
      // The container may still come, so the step goes through the kill sequence without it.
      Transition<RunStatus, RunEffects> overdue =
          to(starting.next(), effects -> effects.giveUpStart(starting.recovering()));
      return overdue
          .followedBy(next -> resume(next, now, config))
          .followedBy(next -> end(next, Ending.AT_ONCE, now, config));
    }
    if (state instanceof Terminating && !config.coreDumpGrace().isZero()) {
      long deadline = now + config.coreDumpGrace().toNanos();
      return to(new SparingDump(deadline, false), RunEffects::inspect);
    }
    if (state instanceof Killing) {
      return to(new Inspecting(), RunEffects::inspect);
    }
    return state instanceof AwaitingExits
        ? to(new InTaskEpilogs(), RunEffects::runTaskEpilogs)
        : kill(now, config);
  }

  /** The container's processes have been listed. */
  static Transition<RunStatus, RunEffects> inspected(
      RunStatus state, List<ProcessInfo> found, long now, ClusterConfig config) {
    if (state instanceof SparingDump sparing) {
      List<ProcessInfo> dumping = found.stream().filter(ProcessInfo::dumpingCore).toList();
      return dumping.isEmpty()
          ? kill(now, config)
          : to(
              new SparingDump(sparing.deadline(), true),
              effects -> effects.describe(dumping),
              RunEffects::inspectLater);
    }
    if (state instanceof Inspecting) {
      return to(
          new Unkillable(),
          effects -> effects.describe(found),
          effects -> effects.declareUnkillable(found),
          RunEffects::report);
    }
    return state instanceof Unkillable ? to(state, effects -> effects.describe(found)) : to(state);
  }

  static Transition<RunStatus, RunEffects> taskEpilogsEnded() {
    return to(new StoringResult(), RunEffects::report, RunEffects::storeResult);
  }

  /** Unread output is kept for a later agent, but must not keep an ending job on the node. */
  static Transition<RunStatus, RunEffects> resultStored(boolean hasStore, boolean jobIsEnding) {
    return hasStore && !jobIsEnding
        ? to(new AwaitingReader(), RunEffects::awaitReader)
        : to(new Destroying(), RunEffects::destroy);
  }

  /** Its output has been delivered, or its job is ending. */
  static Transition<RunStatus, RunEffects> stopAwaitingReader(RunStatus state) {
    return state instanceof AwaitingReader ? to(new Destroying(), RunEffects::destroy) : to(state);
  }

  static Transition<RunStatus, RunEffects> destroyed() {
    return to(new Gone(), RunEffects::leave);
  }

  /** Goes on with the kill sequence from where an earlier agent had got to. */
  private static Transition<RunStatus, RunEffects> resume(
      RunStatus state, long now, ClusterConfig config) {
    if (state instanceof Killing killing) {
      // No SIGKILL may have got through yet, and one must have time to work.
      Duration least = Comparators.min(RunEffects.SLOW_REPEAT, config.unkillableStepTimeout());
      long deadline = Math.max(killing.deadline(), now + least.toNanos());
      return to(new Killing(deadline), RunEffects::kill, RunEffects::watch);
    }
    if (state instanceof Unkillable) {
      return to(state, RunEffects::kill, RunEffects::inspect, RunEffects::watch);
    }
    if (state instanceof SparingDump) {
      return to(state, RunEffects::inspect, RunEffects::watch);
    }
    return state instanceof Terminating ? to(state, RunEffects::watch) : to(state);
  }

  private static Transition<RunStatus, RunEffects> kill(long now, ClusterConfig config) {
    return to(new Killing(now + config.unkillableStepTimeout().toNanos()), RunEffects::kill);
  }

  /** It ends without ever having had a container. */
  private static Transition<RunStatus, RunEffects> gone(Consumer<RunEffects> first) {
    return to(new Gone(), first, RunEffects::stopKilling, RunEffects::report, RunEffects::leave);
  }

  private static Transition<RunStatus, RunEffects> gone() {
    return gone(effects -> {});
  }
}
