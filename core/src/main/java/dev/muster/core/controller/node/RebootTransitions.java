package dev.muster.core.controller.node;

import static dev.muster.core.shared.state.Transition.to;
import static java.util.Objects.requireNonNull;

import dev.muster.api.RebootSpec;
import dev.muster.core.controller.node.RebootStatus.Abandoned;
import dev.muster.core.controller.node.RebootStatus.Expected;
import dev.muster.core.controller.node.RebootStatus.GoingDown;
import dev.muster.core.controller.node.RebootStatus.Idle;
import dev.muster.core.controller.node.RebootStatus.Ordered;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.protocol.Condition;
import dev.muster.core.shared.state.Transition;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The lifecycle of a reboot or feature change: one function for each event. {@link NextAction}
 * decides when one begins.
 */
final class RebootTransitions {
  static final RebootStatus FIRST = new Idle(null);

  private RebootTransitions() {}

  /** An administrator asks for a reboot. The request replaces any earlier one. */
  static Transition<RebootStatus, NodeEffects> request(
      RebootStatus state, RebootSpec spec, long now) {
    RebootRequest request = new RebootRequest(spec, now);
    return to(
        with(state, request),
        e -> e.note("to be rebooted: " + request.reason()),
        spec.isAsap() ? e -> e.hold(Holds.REBOOT_ASAP, request.reason()) : NodeEffects::undrain,
        NodeEffects::advance);
  }

  static Transition<RebootStatus, NodeEffects> cancel(RebootStatus state) {
    return state.request() == null
        ? to(state)
        : to(
            with(state, null),
            e -> e.note("its reboot was cancelled"),
            NodeEffects::undrain,
            NodeEffects::advance);
  }

  /** An administrator sets the node down, which a reboot that was asked for earlier respects. */
  static Transition<RebootStatus, NodeEffects> setDown(RebootStatus state) {
    return amend(
        state, r -> new RebootRequest(r.spec(), r.since(), r.issued(), false, r.returnTo()));
  }

  /** An administrator resumes the node, so there is no outage to return to. */
  static Transition<RebootStatus, NodeEffects> resumed(RebootStatus state) {
    return amend(state, r -> new RebootRequest(r.spec(), r.since(), r.issued(), r.resumes(), null));
  }

  /** The requested reboot's turn has come. The outage is an administrator's that the node left. */
  static Transition<RebootStatus, NodeEffects> issue(
      RebootStatus state, long id, @Nullable Outage left) {
    RebootRequest r = requireNonNull(state.request());
    RebootRequest issued =
        new RebootRequest(
            r.spec(), r.since(), true, r.resumes(), left != null ? left : r.returnTo());
    return to(
        new Ordered(issued, new Change(id, Change.Kind.REBOOT, List.of())), NodeEffects::insist);
  }

  static Transition<RebootStatus, NodeEffects> changeFeatures(RebootStatus state, Change change) {
    return to(new Ordered(state.request(), change), NodeEffects::insist);
  }

  /** No job waits for the node. That keeps a feature change from beginning, but stops none. */
  static Transition<RebootStatus, NodeEffects> unwanted(RebootStatus state) {
    return state instanceof Ordered s && !s.change().features().isEmpty() && !s.change().withdrawn()
        ? to(new Ordered(s.request(), s.change().withdrawn(true)), NodeEffects::withdrawn)
        : to(state);
  }

  /** The old agent may have left a change half done, so the new one runs it, wanted or not. */
  static Transition<RebootStatus, NodeEffects> agentReplaced(RebootStatus state) {
    return to(
        state instanceof Ordered s ? new Ordered(s.request(), s.change().withdrawn(false)) : state);
  }

  /**
   * A new agent could not call the hook while it waited so long for the node's name.
   *
   * @param due the deadline in force, which is later than the state's if the controller has paused
   */
  static Transition<RebootStatus, NodeEffects> delayed(
      RebootStatus state, long due, long nanos, long now) {
    if (!(state instanceof GoingDown s)) {
      return to(state);
    }
    long deadline = Math.min(due + nanos, now + s.timeout().toNanos());
    return to(new GoingDown(s.request(), s.change(), s.timeout(), deadline));
  }

  /** A heartbeat shows no boot that was asked for. A new agent takes a change from its pulse. */
  static Transition<RebootStatus, NodeEffects> heard(
      RebootStatus state, Condition condition, Duration timeout, long now) {
    Change change = state instanceof Abandoned s ? s.change() : state.current();
    if (change == null || change.id() != condition.change()) {
      return to(state);
    }
    if (condition.stage() == Change.Stage.ENDED) {
      return state instanceof Abandoned ? to(new Expected(state.request())) : ended(state, change);
    }
    if (condition.stage() != Change.Stage.GOING_DOWN || change.announced()) {
      return to(state);
    }
    long deadline = now + timeout.toNanos();
    return state instanceof Abandoned
        ? to(new Abandoned(state.request(), change.announce(), deadline))
        : to(
            new GoingDown(state.request(), change.announce(), timeout, deadline),
            NodeEffects::nodeRebooting);
  }

  /** A heartbeat shows the new boot that was expected. */
  static Transition<RebootStatus, NodeEffects> booted(
      RebootStatus state, boolean downByAdministrator) {
    RebootRequest request = state.request();
    if (request == null || !request.issued()) {
      return to(new Idle(request), e -> e.nodeBooted(false));
    }
    Transition<RebootStatus, NodeEffects> done =
        to(FIRST, e -> e.nodeBooted(request.resumes()), NodeEffects::undrain);
    if (request.resumes()) {
      return done.then(NodeEffects::liftHoldsAsOnResume);
    }
    Outage outage =
        request.leavesNodeDown()
            ? new Outage(Outage.Cause.ADMINISTRATOR, request.reason() + "; reboot complete")
            : downByAdministrator ? null : request.returnTo();
    return outage == null ? done : done.then(e -> e.nodeDown(outage));
  }

  /** {@code knocked}: a new agent has been heard, and has yet to prove that it is alive. */
  static Transition<RebootStatus, NodeEffects> deadline(
      RebootStatus state, boolean knocked, long now) {
    if (!(state instanceof GoingDown s)) {
      return to(new Expected(state.request()));
    }
    if (knocked) {
      return to(awaitAgain(s, s.timeout(), now), NodeEffects::forgetKnock);
    }
    String failure =
        "it did not come back with a new boot id within %s of its reboot"
            .formatted(Text.duration(s.timeout()));
    Outage fault = new Outage(Outage.Cause.NOT_BOOTED, failure);
    RebootRequest request = s.request();
    if (request == null || !s.isUnderWay()) {
      return to(new Expected(request), e -> e.nodeDown(fault));
    }
    if (request.returnTo() == null && !request.leavesNodeDown()) {
      return to(new Expected(null), e -> e.nodeDown(fault), NodeEffects::undrain);
    }
    // The administrator's outage outlasts later reboots, so a hold tells of this one's failure.
    Outage outage =
        Objects.requireNonNullElse(
            request.returnTo(), new Outage(Outage.Cause.ADMINISTRATOR, request.reason()));
    return to(
        new Expected(null),
        e -> e.hold(Holds.REBOOT_FAILED, failure),
        e -> e.nodeDown(outage),
        NodeEffects::undrain);
  }

  static Transition<RebootStatus, NodeEffects> nodeDown(RebootStatus state) {
    Change change = state.current();
    if (change == null) {
      return to(state);
    }
    return to(
        state.expectsBoot()
            ? new Abandoned(state.request(), change, state.deadline())
            : new Idle(state.request()));
  }

  /** The power plugin is called to switch the node off or on. */
  static Transition<RebootStatus, NodeEffects> powerSwitched(RebootStatus state) {
    return to(state instanceof Idle ? new Expected(state.request()) : state);
  }

  /** The node is UP or has retired, so no earlier order can still take it down. */
  static Transition<RebootStatus, NodeEffects> settled(RebootStatus state) {
    return to(state instanceof Idle ? state : new Idle(state.request()));
  }

  /** A controller that has restarted gives a reboot its whole time again. */
  static Transition<RebootStatus, NodeEffects> recovered(
      RebootStatus state, Duration timeout, long now) {
    return to(state instanceof GoingDown s ? awaitAgain(s, timeout, now) : state);
  }

  /** The change is over on the same boot. If it was to reboot, the boot may yet come. */
  private static Transition<RebootStatus, NodeEffects> ended(RebootStatus state, Change change) {
    RebootRequest request = state.request();
    if (!change.kind().reboots()) {
      return to(new Idle(request), e -> e.nodeStarts("its change is over"));
    }
    Consumer<NodeEffects> start = e -> e.nodeStarts("it did not reboot");
    if (request == null || !state.isUnderWay()) {
      return to(new Expected(request), start);
    }
    Outage outage = request.returnTo();
    return outage == null
        ? to(new Expected(null), start, NodeEffects::undrain)
        : to(new Expected(null), start, NodeEffects::undrain, e -> e.nodeDown(outage));
  }

  private static RebootStatus awaitAgain(GoingDown state, Duration timeout, long now) {
    return new GoingDown(state.request(), state.change(), timeout, now + timeout.toNanos());
  }

  private static Transition<RebootStatus, NodeEffects> amend(
      RebootStatus state, UnaryOperator<RebootRequest> amendment) {
    RebootRequest request = state.request();
    return to(request == null ? state : with(state, amendment.apply(request)));
  }

  private static RebootStatus with(RebootStatus state, @Nullable RebootRequest request) {
    if (state instanceof Ordered s) {
      return new Ordered(request, s.change());
    } else if (state instanceof GoingDown s) {
      return new GoingDown(request, s.change(), s.timeout(), s.deadline());
    } else if (state instanceof Abandoned s) {
      return new Abandoned(request, s.change(), s.deadline());
    }
    return state instanceof Expected ? new Expected(request) : new Idle(request);
  }
}
