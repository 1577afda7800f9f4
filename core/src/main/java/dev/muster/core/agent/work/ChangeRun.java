package dev.muster.core.agent.work;

import com.google.common.math.LongMath;
import dev.muster.api.ClusterConfig;
import dev.muster.api.NodeHold;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import dev.muster.core.agent.uplink.Waits;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.loop.Deadline;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.protocol.Fields;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.StepNumber;
import dev.muster.core.shared.supervise.SupervisedCall;
import dev.muster.core.shared.wire.WireReader;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * One feature change, reboot or power-off, alone in the gate.
 *
 * <p>It can be withdrawn while it waits. Once it has begun it runs through its reboot whatever the
 * controller says, because half a change leaves the node in a state that nobody has asked for.
 */
final class ChangeRun {
  static final Fact FACT = Fact.Kind.CHANGE.of(0);
  static final String REBOOT_HOOK = "reboot hook";

  /**
   * The reboot goes ahead after this many retry intervals, even if the controller has not heard.
   */
  private static final int RETRIES_BEFORE_REBOOT = 20;

  private final AgentContext agent;
  private final Maintenance maintenance;
  private final Gate.Pass pass;
  private final Waits.Slot wait;
  final Change change;
  Change.Stage stage = Change.Stage.WORKING;
  private int applied;
  private boolean applying;
  private boolean rebootCalled;

  /** Whether an earlier agent may have called the reboot hook. */
  private boolean rebootOrdered;

  private boolean rebootHookSucceeded;

  ChangeRun(AgentContext agent, Maintenance maintenance, Change change) {
    this.agent = agent;
    this.maintenance = maintenance;
    this.change = change;
    this.rebootOrdered = change.announced();
    this.applied = change.announced() ? change.features().size() : 0;
    this.pass =
        agent.gate.pass(change.kind() == Change.Kind.REBOOT ? Gate.Mode.FORCED : Gate.Mode.ALONE);
    this.wait = agent.waits.slot(0, StepNumber.NONE);
  }

  static ChangeRun read(AgentContext agent, Maintenance maintenance, WireReader in) {
    ChangeRun run = new ChangeRun(agent, maintenance, Change.CODEC.read(in));
    run.stage = Fields.getEnum(in, Change.Stage.class);
    run.applied = in.getInt(0, run.change.features().size());
    run.applying = in.getBoolean();
    run.rebootHookSucceeded = in.getBoolean();
    run.rebootOrdered |= run.stage == Change.Stage.GOING_DOWN;
    return run;
  }

  /** Goes on with a change that an earlier agent had begun, and so had the gate for. */
  void carryOn() {
    if (stage == Change.Stage.ENDED) {
      return;
    }
    closeGateFor(longestChange());
    pass.enter(
        () -> {
          if (applying) {
            FeatureHelper.interrupted(agent, change.features().get(applied));
            end();
          } else if (rebootHookSucceeded) {
            expectToGoDown(agent.machine.now());
          } else {
            begin();
          }
        });
  }

  void start() {
    if (change.withdrawn()) {
      end();
      return;
    }
    Duration patience = longestTeardown(agent);
    closeGateFor(patience.plus(longestChange()));
    pass.enter(this::begin);
    if (pass.isQueued()) {
      String node = agent.node().name();
      wait.until(
          Wait.Kind.GATE,
          patience,
          "the change will be given up and " + node + " drained",
          () -> fail("other work did not leave " + node + " within " + Text.duration(patience)));
      wait.detail("other work must end before it can " + purpose());
    }
  }

  /** The controller no longer asks for it, or the agent is stopping. */
  void withdraw() {
    if (pass.isQueued() || (pass.isInside() && change.kind() == Change.Kind.POWER_OFF)) {
      end();
    }
  }

  /** Whether an agent that is stopping should wait for it. A reboot is what may be stopping it. */
  boolean isApplyingFeatures() {
    return pass.isInside() && stage == Change.Stage.WORKING;
  }

  private void begin() {
    wait.clear();
    if (change.kind() == Change.Kind.POWER_OFF) {
      goDown();
    } else if (change.kind().reboots() && !agent.plugins.hooks().containsKey(HookPoint.REBOOT)) {
      fail("it has no reboot hook");
    } else {
      applyNext();
    }
  }

  private void applyNext() {
    FeatureHelper helper = agent.plugins.features();
    boolean done = applied == change.features().size();
    if (agent.intents.isDetaching()) {
      store();
    } else if (done && change.kind().reboots() && !maintenance.isStopping()) {
      announceReboot();
    } else if (done || maintenance.isStopping()) {
      end();
    } else if (helper == null || !helper.offered().contains(change.features().get(applied))) {
      fail("its agent does not offer " + change.features().get(applied));
    } else {
      applying = true;
      store();
      agent.intents.began();
      agent.notebook.whenStoredOrFailing(
          () -> {
            agent.intents.ended();
            helper.apply(agent, change.features().get(applied), this::helperEnded);
          });
    }
  }

  private void helperEnded(String failure) {
    applying = false;
    if (failure.isEmpty()) {
      applied++;
      applyNext();
    } else {
      end();
    }
  }

  /** The controller should know that the silence which follows is a reboot. */
  private void announceReboot() {
    wait.until(
        Wait.Kind.REBOOT,
        announcement(),
        "it will reboot without the controller's answer",
        () -> agent.notebook.whenStoredOrFailing(this::reboot));
    goDown();
    maintenance.heart.afterAnswer(this::reboot);
  }

  private void reboot() {
    if (rebootCalled
        || stage == Change.Stage.ENDED
        || maintenance.isStopping()
        || agent.intents.isDetaching()) {
      return;
    }
    if (!change.features().isEmpty() && !rebootOrdered && agent.notebook.isFailing()) {
      // A later agent would take the change for interrupted, and let work in ahead of the reboot.
      fail("its agent's store fails: " + agent.notebook.trouble());
      return;
    }
    rebootCalled = true;
    wait.clear();
    long calledAt = agent.machine.now();
    HookRun.startIfAny(
        agent,
        HookCall.ofNode(HookPoint.REBOOT, change.features()),
        failure -> {
          // An earlier agent's call may yet take the machine down, whatever came of this one.
          if (failure.isEmpty() || rebootOrdered) {
            rebootHookSucceeded = failure.isEmpty();
            store();
            expectToGoDown(calledAt);
          } else {
            end();
          }
        });
  }

  private void expectToGoDown(long since) {
    Duration timeout = agent.config().resumeTimeout();
    Deadline.at(
        agent.machine.loop(),
        since + timeout.toNanos(),
        () -> fail("it was still up " + Text.duration(timeout) + " after its reboot hook"));
  }

  private void closeGateFor(Duration time) {
    agent.gate.closedUntil =
        LongMath.saturatedAdd(agent.machine.now(), TimeUnit.NANOSECONDS.convert(time));
  }

  /** One that still waits at the gate is not stored, since the next pulse asks for it again. */
  private void store() {
    agent.journal.put(
        FACT,
        out -> {
          Change.CODEC.write(change, out);
          Fields.putEnum(out, stage);
          out.putInt(applied).putBoolean(applying).putBoolean(rebootHookSucceeded);
        });
    agent.notebook.urge();
  }

  private void goDown() {
    stage = Change.Stage.GOING_DOWN;
    store();
    maintenance.changed();
  }

  private void fail(String why) {
    String reason = "it could not " + purpose() + ": " + why;
    agent.outbox.send(
        switch (change.kind()) {
          case FEATURES, FEATURES_AND_REBOOT ->
              new Notice.Hold(NodeHold.Cause.FEATURES_FAILED, FeatureHelper.AUTHOR, reason, false);
          case REBOOT -> new Notice.Hold(NodeHold.Cause.REBOOT_FAILED, REBOOT_HOOK, reason, false);
          case POWER_OFF -> new Notice.Hold(NodeHold.Cause.SUSPEND_FAILED, "power", reason, false);
        });
    end();
  }

  private void end() {
    stage = Change.Stage.ENDED;
    store();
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

  private Duration announcement() {
    return agent.config().retryInterval().multipliedBy(RETRIES_BEFORE_REBOOT);
  }

  private Duration longestChange() {
    Duration kill = SupervisedCall.timeToKill(agent.config());
    Duration each =
        agent.plugins.features() == null
            ? Duration.ZERO
            : agent.plugins.features().timeout().plus(kill);
    return each.multipliedBy(change.features().size())
        .plus(announcement())
        .plus(agent.config().resumeTimeout())
        .plus(kill);
  }

  /**
   * Work that is inside the gate and has been told to end is out of it by then, or stands aside.
   */
  static Duration longestTeardown(AgentContext agent) {
    ClusterConfig config = agent.config();
    Duration selfCheck =
        agent.plugins.features() == null ? Duration.ZERO : agent.plugins.features().timeout();
    return Stream.of(
            config.prologTimeout(),
            config.killWait(),
            config.coreDumpGrace(),
            config.unkillableStepTimeout(),
            config.epilogTimeout().multipliedBy(2),
            config.healthCheckTimeout(),
            selfCheck)
        .map(limit -> limit.plus(SupervisedCall.timeToKill(config)))
        .reduce(Duration.ZERO, Duration::plus);
  }
}
