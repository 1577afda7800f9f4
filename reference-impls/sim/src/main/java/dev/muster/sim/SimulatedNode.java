package dev.muster.sim;

import dev.muster.api.Scheduler;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Clock;
import dev.muster.core.Agent;
import dev.muster.sim.Observation.Kind;
import java.time.Duration;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A node's machine, and what can be done to it behind the controller's back. */
public final class SimulatedNode {
  private record Running(Agent agent, Daemon daemon, Workspace workspace) {}

  final String name;
  final FeatureState features;
  private final VirtualClock clock;
  private final SimulatedNetwork network;
  private final Recorder recorder;
  private final StepLauncher launcher;
  private final NodeImage image;
  private int boots;
  private Clock.@Nullable Alarm comingBoot;
  private @Nullable Running running;

  SimulatedNode(
      String name,
      VirtualClock clock,
      SimulatedNetwork network,
      Recorder recorder,
      StepLauncher launcher,
      NodeImage image,
      FeatureState features) {
    this.name = name;
    this.clock = clock;
    this.network = network;
    this.recorder = recorder;
    this.launcher = launcher;
    this.image = image;
    this.features = features;
  }

  /** Whether it has power. */
  public boolean isOn() {
    return running != null;
  }

  /** The changeable features that it really has, whatever its helper reports. */
  public Set<String> activeFeatures() {
    return features.active();
  }

  /** Cuts the power, if it is on. Everything on the node ends, and nobody is told. */
  public void crash() {
    if (running != null) {
      running.daemon().kill();
      running = null;
      recorder.machine(Kind.POWERED_OFF, name, "");
    }
  }

  /** Crashes the node if it is on, and starts it at once with a new boot id. */
  public void reboot() {
    crash();
    cancelBoot();
    boots++;
    features.boot();
    recorder.machine(Kind.BOOTED, name, bootId());
    startAgent();
  }

  /**
   * Kills the agent, and with it its tasks and hooks, and starts another on the same boot.
   *
   * @throws IllegalStateException if the node is off
   */
  public void restartAgent() {
    requireOn().daemon().kill();
    recorder.machine(Kind.AGENT_KILLED, name, "");
    startAgent();
  }

  /**
   * Stops the agent for a time, as SIGSTOP or a long garbage collection would. Its tasks and hooks
   * go on; its timers and packets wait.
   *
   * @throws IllegalStateException if the node is off
   */
  public void pauseAgent(Duration time) {
    requireOn().daemon().pause(time);
    recorder.machine(Kind.PAUSED, name, time);
  }

  /**
   * Stops the agent in good order, which kills its tasks and runs the epilogs it owes, and then
   * cuts the power.
   *
   * @throws IllegalStateException if the node is off
   */
  public void shutDown() {
    Running stopping = requireOn();
    recorder.note(name + " is shutting down");
    stopping.workspace().when(stopping.agent().stop(), this::crash);
  }

  /** Lets the unkillable tasks that are here now take their signals, and hung hooks succeed. */
  public void unstick() {
    if (running != null) {
      running.workspace().unstick();
    }
  }

  Scheduler scheduler() {
    return requireOn().agent().scheduler();
  }

  Workspace workspace() {
    return requireOn().workspace();
  }

  /** What a reboot hook sets going. */
  void cycle(SimulatedHook.Switching how) {
    takeDown(how, () -> switchOn(how));
  }

  void switchOff(SimulatedHook.Switching how) {
    cancelBoot();
    takeDown(how, () -> {});
  }

  /** Does nothing to a machine that is on. */
  void switchOn(SimulatedHook.Switching how) {
    if (!isOn()) {
      cancelBoot();
      comingBoot = how.bootTime().map(time -> clock.schedule(time, this::reboot)).orElse(null);
    }
  }

  // The order is given to this boot. It outlives the agent, but not a loss of power.
  private void takeDown(SimulatedHook.Switching how, Runnable then) {
    int boot = boots;
    clock.schedule(
        how.downAfter(),
        () -> {
          if (running == null || boots != boot) {
            return;
          }
          recorder.machine(Kind.TAKEN_DOWN, name, "");
          Runnable cutPower =
              () -> {
                crash();
                then.run();
              };
          if (how.orderly()) {
            running.workspace().when(running.agent().stop(), cutPower);
          } else {
            cutPower.run();
          }
        });
  }

  private void cancelBoot() {
    if (comingBoot != null) {
      comingBoot.cancel();
      comingBoot = null;
    }
  }

  private String bootId() {
    return "boot-" + boots;
  }

  private Running requireOn() {
    if (running == null) {
      throw new IllegalStateException(name + " is off");
    }
    return running;
  }

  private void startAgent() {
    Daemon daemon = new Daemon(clock);
    Workspace workspace = new Workspace(clock, daemon, recorder, launcher);
    Agent.Builder agent =
        Agent.builder(name, daemon, network.connect(Address.node(name), daemon))
            .bootId(bootId())
            .executors(daemon.executors());
    image.install(agent, this, workspace);
    running = new Running(agent.start(), daemon, workspace);
  }
}
