package dev.muster.core.agent.work;

import static java.util.Objects.requireNonNull;

import com.google.common.math.LongMath;
import dev.muster.api.NodeHold.Cause;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import dev.muster.core.agent.uplink.Waits;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.StepNumber;
import dev.muster.core.shared.state.Transition;
import dev.muster.core.shared.supervise.SupervisedCall;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * The machine of one change to this node. It carries out what {@link ChangeTransitions} decides.
 */
final class ChangeRun extends AgentStateMachine<ChangeStatus, ChangeRun> {

  final Change change;
  private final Maintenance maintenance;
  private final Gate.Pass pass;
  private final Waits.Slot wait;

  ChangeRun(AgentContext agent, Maintenance maintenance, Change change, ChangeStatus state) {
    super(agent, state);
    this.maintenance = maintenance;
    this.change = change;
    this.pass =
        agent.gate.pass(change.kind() == Change.Kind.REBOOT ? Gate.Mode.FORCED : Gate.Mode.ALONE);
    this.wait = agent.waits.slot(0, StepNumber.NONE);
  }

  void enterGate(Duration patience) {
    long longest = TimeUnit.NANOSECONDS.convert(patience.plus(longestChange()));
    agent.gate.closedUntil = LongMath.saturatedAdd(agent.machine.now(), longest);
    pass.enter(
        () -> {
          wait.clear();
          on(state -> ChangeTransitions.admitted(state, change, snapshot()));
        });
    if (pass.isQueued()) {
      String outcome = "the change will be given up and " + agent.node().name() + " drained";
      wait.bounded(Wait.Kind.GATE, patience, outcome);
      wait.detail("other work must end before it can " + purpose());
    }
  }

  void apply(int index) {
    FeatureHelper helper = requireNonNull(agent.plugins.features());
    agent.intents.began();
    agent.committer.whenStoredOrFailing(
        () -> {
          agent.intents.ended();
          helper.apply(agent, change.features().get(index), failure -> applied(index, failure));
        });
  }

  private void applied(int index, String failure) {
    on(state -> ChangeTransitions.helperEnded(index, failure.isEmpty(), change, snapshot()));
  }

  void failHelper(int index) {
    FeatureHelper.interrupted(agent, change.features().get(index));
  }

  void announce() {
    wait.bounded(
        Wait.Kind.REBOOT,
        ChangeTransitions.longestAnnouncement(agent.config()),
        "it will reboot without the controller's answer");
    maintenance.heartbeats.afterAnswer(this::announced);
  }

  void stopAwaitingAnswer() {
    agent.committer.whenStoredOrFailing(this::announced);
  }

  private void announced() {
    on(state -> ChangeTransitions.announced(state, change, snapshot()));
  }

  void reboot() {
    wait.clear();
    HookRun.startIfAny(agent, HookCall.ofNode(HookPoint.REBOOT, change.features()), this::rebooted);
  }

  private void rebooted(String failure) {
    on(state -> ChangeTransitions.rebootHookEnded(state, failure.isEmpty(), change, snapshot()));
  }

  void drain(String why) {
    String reason = "it could not " + purpose() + ": " + why;
    agent.notices.send(
        switch (change.kind()) {
          case FEATURES, FEATURES_AND_REBOOT ->
              new Notice.Hold(Cause.FEATURES_FAILED, FeatureHelper.AUTHOR, reason, false);
          case REBOOT -> new Notice.Hold(Cause.REBOOT_FAILED, HookCall.REBOOT_HOOK, reason, false);
          case POWER_OFF -> new Notice.Hold(Cause.SUSPEND_FAILED, "power", reason, false);
        });
  }

  void leave() {
    wait.clear();
    maintenance.changeEnded();
    pass.leave();
  }

  private String purpose() {
    return switch (change.kind()) {
      case FEATURES, FEATURES_AND_REBOOT -> "take on " + String.join(",", change.features());
      case REBOOT -> "reboot";
      case POWER_OFF -> "power down";
    };
  }

  private Duration longestChange() {
    Duration kill = SupervisedCall.timeToKill(agent.config());
    FeatureHelper helper = agent.plugins.features();
    Duration each = helper == null ? Duration.ZERO : helper.timeout().plus(kill);
    return each.multipliedBy(change.features().size())
        .plus(ChangeTransitions.longestAnnouncement(agent.config()))
        .plus(agent.config().resumeTimeout())
        .plus(kill);
  }

  private ChangeTransitions.Agent snapshot() {
    FeatureHelper helper = agent.plugins.features();
    return new ChangeTransitions.Agent(
        agent.machine.now(),
        agent.node().name(),
        agent.config(),
        helper == null ? Set.of() : helper.offered(),
        agent.plugins.hooks().containsKey(HookPoint.REBOOT),
        maintenance.isStopping(),
        agent.intents.isDetaching(),
        agent.committer.trouble());
  }

  @Override
  protected Transition<ChangeStatus, ChangeRun> onDeadline(ChangeStatus state) {
    return ChangeTransitions.onDeadline(state, snapshot());
  }

  @Override
  protected void entered(ChangeStatus before, ChangeStatus after) {
    agent.committer.urge();
    if (after.stage() != before.stage()) {
      maintenance.changed();
    }
  }

  @Override
  public void save(Journal journal) {
    ChangeFacts.save(change, state(), journal);
  }

  @Override
  protected ChangeRun effects() {
    return this;
  }
}
