package dev.muster.sim;

import dev.muster.api.spi.Address;
import dev.muster.core.Agent;
import dev.muster.sim.Observation.Kind;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A node's machine, and what can be done to it behind the controller's back. */
public final class SimulatedNode {
  private record Running(Agent agent, Daemon daemon, Workspace workspace) {}

  private final String name;
  private final VirtualClock clock;
  private final SimulatedNetwork network;
  private final Recorder recorder;
  private final StepLauncher launcher;
  private final NodeImage image;
  private int boots;
  private @Nullable Running running;

  SimulatedNode(
      String name,
      VirtualClock clock,
      SimulatedNetwork network,
      Recorder recorder,
      StepLauncher launcher,
      NodeImage image) {
    this.name = name;
    this.clock = clock;
    this.network = network;
    this.recorder = recorder;
    this.launcher = launcher;
    this.image = image;
  }

  /** Whether it has power. */
  public boolean isOn() {
    return running != null;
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
    boots++;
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
    image.install(agent, workspace);
    running = new Running(agent.start(), daemon, workspace);
  }
}
