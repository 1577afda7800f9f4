package dev.muster.core.agent.work;

import static dev.muster.core.shared.state.Transition.to;

import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import dev.muster.core.agent.work.RunStatus.Ending;
import dev.muster.core.agent.work.WorkReports.Report;
import dev.muster.core.agent.work.WorkStatus.AtGate;
import dev.muster.core.agent.work.WorkStatus.Clean;
import dev.muster.core.agent.work.WorkStatus.Idle;
import dev.muster.core.agent.work.WorkStatus.InEpilog;
import dev.muster.core.agent.work.WorkStatus.InProlog;
import dev.muster.core.agent.work.WorkStatus.PrologFailed;
import dev.muster.core.agent.work.WorkStatus.Ready;
import dev.muster.core.agent.work.WorkStatus.Released;
import dev.muster.core.agent.work.WorkStatus.Terminating;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.Severity;
import dev.muster.core.shared.protocol.StepRef;
import dev.muster.core.shared.state.Transition;
import dev.muster.core.shared.tree.Position;
import java.util.List;
import java.util.Optional;

/**
 * The life of one attempt on this node: its prolog, its steps, and the one teardown.
 *
 * <p>The epilog runs if and only if the prolog phase began, and only after every process is gone.
 */
final class WorkTransitions {
  static final WorkStatus FIRST = new Idle();

  /** Which of its steps are still on the node. */
  enum StepsLeft {
    NONE,
    ONLY_UNKILLABLE,
    SOME
  }

  private WorkTransitions() {}

  /** Begins the prolog, unless it has begun. */
  static Transition<WorkStatus, WorkEffects> prepare(WorkStatus state, JobOutline job) {
    return state instanceof Idle
        ? to(new AtGate(), effects -> effects.accept(job), WorkEffects::awaitTurn)
        : to(state);
  }

  /** A step that comes early waits for the prolog. */
  static Transition<WorkStatus, WorkEffects> launch(
      WorkStatus state, Order.Launch order, Position position) {
    int number = order.step().number();
    Transition<WorkStatus, WorkEffects> added =
        prepare(state, order.job()).then(effects -> effects.addStep(order, position));
    if (state instanceof Ready) {
      return added.then(effects -> effects.startStep(number));
    }
    return state instanceof PrologFailed ? added.then(WorkEffects::terminateSteps) : added;
  }

  /** As {@link #launch}, where there is no prolog, no earlier attempt and no queue at the gate. */
  static Transition<WorkStatus, WorkEffects> launchAtOnce(
      WorkStatus state, Order.Launch order, Position position) {
    return state instanceof Idle
        ? to(new Ready(0), effects -> effects.beginAtOnce(order, position))
        : launch(state, order, position);
  }

  /** The order to kill a step has overtaken its launch, so the step never starts. */
  static Transition<WorkStatus, WorkEffects> killUnseen(
      WorkStatus state, StepRef step, Position position) {
    return to(state, effects -> effects.refuseStep(step, position));
  }

  /** The job has another time limit, which may come before any of its steps. */
  static Transition<WorkStatus, WorkEffects> limit(WorkStatus state, Order.Limit order) {
    return to(state, effects -> effects.changeLimit(order));
  }

  /** The gate has let it in. */
  static Transition<WorkStatus, WorkEffects> admitted(WorkStatus state) {
    if (state instanceof AtGate) {
      return to(new InProlog(false, Optional.empty()), WorkEffects::runProlog);
    }
    return state instanceof InEpilog ? to(state, WorkEffects::releaseSetups) : to(state);
  }

  /** The prolog or epilog has its turn, and is called once that is stored. */
  static Transition<WorkStatus, WorkEffects> hookIntended(WorkStatus state) {
    if (state instanceof InEpilog epilog) {
      return to(new InEpilog(epilog.order(), true));
    }
    return state instanceof InProlog ? to(new InProlog(true, state.ending())) : to(state);
  }

  /** The failure is empty if the prolog went well, or if there is none. */
  static Transition<WorkStatus, WorkEffects> prologEnded(WorkStatus state, String failure) {
    if (state.ending().isPresent()) {
      return to(new Terminating(state.ending().get(), 0, false));
    }
    return failure.isEmpty()
        ? to(new Ready(0), WorkEffects::startSteps)
        : to(new PrologFailed(), WorkEffects::terminateSteps);
  }

  /** The controller has said that the attempt, which is an earlier agent's, is still wanted. */
  static Transition<WorkStatus, WorkEffects> reconciled(WorkStatus state) {
    return state instanceof Ready ? to(state, WorkEffects::startSteps) : to(state);
  }

  /**
   * A step has its result. If it ends the attempt and nothing else has to happen here, the teardown
   * begins unasked, and the result leaves with the release. This is the short path.
   *
   * @param alone whether no other step, unconfirmed result or unkillable process is here
   */
  static Transition<WorkStatus, WorkEffects> stepEnded(
      WorkStatus state, Order.Launch step, Report report, boolean alone, boolean hasEpilog) {
    if (state instanceof Ready && step.endsAttempt() && alone && !hasEpilog) {
      var order = new Order.Terminate(step.attempt(), Severity.status(report.result().status()));
      return to(
          new Terminating(order, state.unkillableHooks(), false),
          WorkEffects::revoke,
          effects -> effects.report(report, true));
    }
    return to(state, effects -> effects.report(report, false));
  }

  /** A step has survived SIGKILL. The teardown waits for the hook that this calls. */
  static Transition<WorkStatus, WorkEffects> unkillable(
      WorkStatus state, StepContext step, List<ProcessInfo> survivors) {
    return to(countHooks(state, 1), effects -> effects.unkillable(step, survivors));
  }

  static Transition<WorkStatus, WorkEffects> unkillableHookEnded(WorkStatus state) {
    return to(countHooks(state, -1));
  }

  /** An unkillable step is gone after all. An ending job keeps the hold until after its epilog. */
  static Transition<WorkStatus, WorkEffects> liftHold(WorkStatus state, Notice unhold) {
    return state.ending().isPresent()
        ? to(state, effects -> effects.tellAfterEpilog(unhold))
        : to(state, effects -> effects.tell(unhold));
  }

  /** Every way of ending comes here. A prolog that has been called runs to its end. */
  static Transition<WorkStatus, WorkEffects> terminate(
      WorkStatus state, Order.Terminate order, Ending how, boolean prologCalled) {
    Transition<WorkStatus, WorkEffects> first;
    if (state.ending().isPresent()) {
      return to(state, effects -> effects.endSteps(how, ""));
    } else if (state instanceof Ready || state instanceof PrologFailed) {
      first = to(new Terminating(order, state.unkillableHooks(), false));
    } else if (state instanceof InProlog && prologCalled) {
      first = to(new InProlog(true, Optional.of(order)));
    } else {
      first = to(new Clean(order), WorkEffects::withdraw);
    }
    return first
        .then(WorkEffects::hurryResults)
        .then(effects -> effects.endSteps(how, order.announcement()));
  }

  /**
   * Follows every other event, and takes the teardown as far as it can go.
   *
   * @param nothingToClean whether it is inside the gate, and has no task setup and no epilog
   */
  static Transition<WorkStatus, WorkEffects> advance(
      WorkStatus state, StepsLeft steps, boolean resultsConfirmed, boolean nothingToClean) {
    if (state instanceof Clean clean) {
      return resultsConfirmed
          ? to(new Released(clean.order()), WorkEffects::release, WorkEffects::cameToRest)
          : to(state, WorkEffects::offerPlace, WorkEffects::cameToRest);
    }
    if (!(state instanceof Terminating ending) || steps == StepsLeft.SOME) {
      return to(state);
    }
    int hooks = ending.unkillableHooks();
    if (steps == StepsLeft.NONE && hooks == 0 && nothingToClean) {
      return epilogEnded(state).followedBy(clean -> advance(clean, steps, resultsConfirmed, true));
    }
    if (steps == StepsLeft.NONE) {
      // If it has stood aside, a reboot may have the gate by now.
      return hooks == 0
          ? to(new InEpilog(ending.order(), false), WorkEffects::enterGate)
          : to(state);
    }
    Transition<WorkStatus, WorkEffects> stuck =
        resultsConfirmed && !ending.stuckTold()
            ? to(new Terminating(ending.order(), hooks, true), WorkEffects::tellStuck)
            : to(state);
    return hooks == 0 ? stuck.then(WorkEffects::standAside).then(WorkEffects::cameToRest) : stuck;
  }

  /** An epilog that fails has drained the node. The teardown goes on. */
  static Transition<WorkStatus, WorkEffects> epilogEnded(WorkStatus state) {
    return to(new Clean(state.ending().orElseThrow()), WorkEffects::leave);
  }

  /** It is an earlier agent's. A hook that may have been called is not called again. */
  static Transition<WorkStatus, WorkEffects> recover(WorkStatus state, boolean stoodAside) {
    if (state instanceof InProlog prolog && prolog.intended()) {
      return to(state, WorkEffects::enterGate, WorkEffects::recoverSteps, WorkEffects::failProlog);
    }
    if (state instanceof AtGate || state instanceof InProlog) {
      return to(new AtGate(), WorkEffects::awaitTurn, WorkEffects::recoverSteps);
    }
    if (state instanceof InEpilog epilog) {
      return epilog.intended()
          ? to(new Clean(epilog.order()), WorkEffects::failEpilog, WorkEffects::leave)
          : to(state, WorkEffects::enterGate);
    }
    if (state instanceof Idle || state instanceof Clean) {
      return to(state);
    }
    return to(
        state,
        stoodAside ? WorkEffects::standAside : WorkEffects::enterGate,
        WorkEffects::recoverSteps);
  }

  /** Whether it is doing nothing more here that a later attempt or a stopping agent waits for. */
  static boolean isAtRest(WorkStatus state, StepsLeft steps) {
    return state instanceof Clean
        || state instanceof Released
        || (steps == StepsLeft.ONLY_UNKILLABLE && state.unkillableHooks() == 0);
  }

  private static WorkStatus countHooks(WorkStatus state, int more) {
    int hooks = state.unkillableHooks() + more;
    return state instanceof Terminating ending
        ? new Terminating(ending.order(), hooks, ending.stuckTold())
        : new Ready(hooks);
  }
}
