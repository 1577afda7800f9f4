package dev.muster.core.agent.work;

import static java.util.Objects.requireNonNull;

import com.google.common.math.LongMath;
import dev.muster.api.NodeHold;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import dev.muster.core.agent.uplink.Waits;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.StepNumber;
import dev.muster.core.shared.supervise.SupervisedCall;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** Carries out what {@link ChangeTransitions} decides, and raises the events that come of it. */
final class ChangeEffects {
  static final String REBOOT_HOOK = "reboot hook";

  private final AgentContext agent;
  private final Maintenance maintenance;
  private final ChangeRun run;
  private final Change change;
  private final Gate.Pass pass;
  private final Waits.Slot wait;

  ChangeEffects(AgentContext agent, Maintenance maintenance, ChangeRun run, Change change) {
    this.agent = agent;
    this.maintenance = maintenance;
    this.run = run;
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
          run.on(state -> ChangeTransitions.admitted(state, change, run.snapshot()));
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
    run.on(
        state -> ChangeTransitions.helperEnded(index, failure.isEmpty(), change, run.snapshot()));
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
    run.on(state -> ChangeTransitions.announced(state, change, run.snapshot()));
  }

  void reboot() {
    wait.clear();
    HookRun.startIfAny(agent, HookCall.ofNode(HookPoint.REBOOT, change.features()), this::rebooted);
  }

  private void rebooted(String failure) {
    run.on(
        state ->
            ChangeTransitions.rebootHookEnded(state, failure.isEmpty(), change, run.snapshot()));
  }

  void drain(String why) {
    String reason = "it could not " + purpose() + ": " + why;
    agent.notices.send(
        switch (change.kind()) {
          case FEATURES, FEATURES_AND_REBOOT ->
              new Notice.Hold(NodeHold.Cause.FEATURES_FAILED, FeatureHelper.AUTHOR, reason, false);
          case REBOOT -> new Notice.Hold(NodeHold.Cause.REBOOT_FAILED, REBOOT_HOOK, reason, false);
          case POWER_OFF -> new Notice.Hold(NodeHold.Cause.SUSPEND_FAILED, "power", reason, false);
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
}
