package dev.muster.core.agent.work;

import static dev.muster.core.shared.state.Transition.to;

import dev.muster.api.ClusterConfig;
import dev.muster.core.agent.work.ChangeStatus.Announcing;
import dev.muster.core.agent.work.ChangeStatus.Applying;
import dev.muster.core.agent.work.ChangeStatus.AtGate;
import dev.muster.core.agent.work.ChangeStatus.AwaitingPowerOff;
import dev.muster.core.agent.work.ChangeStatus.AwaitingShutdown;
import dev.muster.core.agent.work.ChangeStatus.Ended;
import dev.muster.core.agent.work.ChangeStatus.InRebootHook;
import dev.muster.core.agent.work.ChangeStatus.Paused;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.state.State;
import dev.muster.core.shared.state.Transition;
import java.time.Duration;
import java.util.Set;

/**
 * The life of one feature change, reboot or power-off, which has the node's gate to itself.
 *
 * <p>It can be withdrawn while it waits. Once it has begun it runs through its reboot whatever the
 * controller says, because half a change leaves the node in a state that nobody has asked for. A
 * change that is {@linkplain Change#announced() announced} has been applied by an earlier agent,
 * which may also have called the reboot hook.
 */
final class ChangeTransitions {
  static final ChangeStatus FIRST = new AtGate(State.NO_DEADLINE, Duration.ZERO);

  /** The reboot goes ahead after so many retry intervals, even if the controller has not heard. */
  private static final int RETRIES_BEFORE_REBOOT = 20;

  /** The agent as it is at the moment of an event. The store's trouble is empty if it works. */
  record Agent(
      long now,
      String node,
      ClusterConfig config,
      Set<String> offeredFeatures,
      boolean hasRebootHook,
      boolean stopping,
      boolean detaching,
      String storeTrouble) {}

  private ChangeTransitions() {}

  static Transition<ChangeStatus, ChangeRun> start(Change change, Duration patience, long now) {
    return change.withdrawn()
        ? end()
        : to(new AtGate(now + patience.toNanos(), patience), run -> run.enterGate(patience));
  }

  /** An earlier agent had begun it, and so had the gate. */
  static Transition<ChangeStatus, ChangeRun> recover(ChangeStatus state) {
    return state instanceof Ended ? to(state) : to(state, run -> run.enterGate(Duration.ZERO));
  }

  /** The gate has let it in. A helper that an earlier agent may have called is not called again. */
  static Transition<ChangeStatus, ChangeRun> admitted(
      ChangeStatus state, Change change, Agent agent) {
    if (state instanceof Applying applying) {
      return to(new Ended(), run -> run.failHelper(applying.index()), ChangeRun::leave);
    }
    if (state instanceof AwaitingShutdown) {
      return awaitShutdown(agent.now(), true, agent);
    }
    if (change.kind() == Change.Kind.POWER_OFF) {
      return to(new AwaitingPowerOff());
    }
    if (change.kind().reboots() && !agent.hasRebootHook()) {
      return fail("it has no reboot hook");
    }
    int applied = state instanceof Paused paused ? paused.index() : 0;
    return applyFrom(change.announced() ? change.features().size() : applied, change, agent);
  }

  /** The controller no longer asks for it, or the agent is stopping. */
  static Transition<ChangeStatus, ChangeRun> withdraw(ChangeStatus state) {
    return state instanceof AtGate || state instanceof AwaitingPowerOff ? end() : to(state);
  }

  /** A helper that fails has drained the node, and no reboot follows. */
  static Transition<ChangeStatus, ChangeRun> helperEnded(
      int index, boolean succeeded, Change change, Agent agent) {
    return succeeded ? applyFrom(index + 1, change, agent) : end();
  }

  /** The controller has heard of the reboot, or has had its time to. */
  static Transition<ChangeStatus, ChangeRun> announced(
      ChangeStatus state, Change change, Agent agent) {
    if (!(state instanceof Announcing) || agent.stopping() || agent.detaching()) {
      return to(state);
    }
    if (!change.features().isEmpty() && !change.announced() && !agent.storeTrouble().isEmpty()) {
      // A later agent would take the change for interrupted, and let work in ahead of the reboot.
      return fail("its agent's store fails: " + agent.storeTrouble());
    }
    return to(new InRebootHook(agent.now()), ChangeRun::reboot);
  }

  /** An earlier agent's call may yet take the machine down, whatever came of this one. */
  static Transition<ChangeStatus, ChangeRun> rebootHookEnded(
      ChangeStatus state, boolean succeeded, Change change, Agent agent) {
    return state instanceof InRebootHook hook && (succeeded || change.announced())
        ? awaitShutdown(hook.calledAt(), succeeded, agent)
        : end();
  }

  static Transition<ChangeStatus, ChangeRun> onDeadline(ChangeStatus state, Agent agent) {
    if (state instanceof Announcing) {
      return to(new Announcing(State.NO_DEADLINE), ChangeRun::stopAwaitingAnswer);
    }
    if (state instanceof AtGate gate) {
      String patience = Text.duration(gate.patience());
      return fail("other work did not leave " + agent.node() + " within " + patience);
    }
    String timeout = Text.duration(agent.config().resumeTimeout());
    return fail("it was still up " + timeout + " after its reboot hook");
  }

  static Duration longestAnnouncement(ClusterConfig config) {
    return config.retryInterval().multipliedBy(RETRIES_BEFORE_REBOOT);
  }

  private static Transition<ChangeStatus, ChangeRun> applyFrom(
      int index, Change change, Agent agent) {
    boolean done = index == change.features().size();
    if (agent.detaching()) {
      return to(new Paused(index));
    }
    if (agent.stopping() || (done && !change.kind().reboots())) {
      return end();
    }
    if (done) {
      long deadline = agent.now() + longestAnnouncement(agent.config()).toNanos();
      return to(new Announcing(deadline), ChangeRun::announce);
    }
    String feature = change.features().get(index);
    return agent.offeredFeatures().contains(feature)
        ? to(new Applying(index), run -> run.apply(index))
        : fail("its agent does not offer " + feature);
  }

  private static Transition<ChangeStatus, ChangeRun> awaitShutdown(
      long since, boolean hookSucceeded, Agent agent) {
    long deadline = since + agent.config().resumeTimeout().toNanos();
    return to(new AwaitingShutdown(deadline, hookSucceeded));
  }

  private static Transition<ChangeStatus, ChangeRun> fail(String why) {
    return to(new Ended(), run -> run.drain(why), ChangeRun::leave);
  }

  private static Transition<ChangeStatus, ChangeRun> end() {
    return to(new Ended(), ChangeRun::leave);
  }
}
