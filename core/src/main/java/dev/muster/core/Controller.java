package dev.muster.core;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import dev.muster.api.ClusterConfig;
import dev.muster.api.HostList;
import dev.muster.api.NodeSpec;
import dev.muster.api.Scheduler;
import dev.muster.api.spi.Admission;
import dev.muster.api.spi.Clock;
import dev.muster.api.spi.Power;
import dev.muster.api.spi.Transport;
import dev.muster.core.controller.ControllerMachine;
import dev.muster.core.controller.ControllerPlugins;
import dev.muster.spi.features.FeatureRules;
import dev.muster.spi.features.NodeFeatures;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The machine that keeps the queue, places jobs and directs the {@link Agent}s. */
public final class Controller implements AutoCloseable {
  private final ControllerMachine machine;
  private final Runnable release;

  private Controller(ControllerMachine machine, Runnable release) {
    this.machine = machine;
    this.release = release;
  }

  /** A controller whose end of the transport is {@link dev.muster.api.spi.Address#CONTROLLER}. */
  public static Builder builder(Clock clock, Transport transport) {
    return new Builder(clock, transport);
  }

  /** The way to use the cluster. */
  public Scheduler scheduler() {
    return machine.scheduler();
  }

  /**
   * Refuses further requests, fails the futures that are still open, and closes the transport. It
   * neither blocks nor ends jobs: cancel them first, or stop their agents.
   */
  @Override
  public void close() {
    machine.close(release);
  }

  /** Collects a controller's parts. */
  public static final class Builder {
    private static final long MAX_EPOCH = 1L << 50;

    private final Clock clock;
    private final Transport transport;
    private final Map<String, NodeSpec> nodes = new LinkedHashMap<>();
    private ClusterConfig config = ClusterConfig.defaults();
    private FeatureRules features = FeatureRules.none();
    private @Nullable Admission admission;
    private @Nullable Power power;
    private @Nullable MachineExecutors executors;
    private long epoch;

    private Builder(Clock clock, Transport transport) {
      this.clock = requireNonNull(clock);
      this.transport = requireNonNull(transport);
    }

    /** The settings, which agents get from the controller. */
    public Builder config(ClusterConfig config) {
      this.config = requireNonNull(config);
      return this;
    }

    /** Adds a node. More can come later, by {@link Scheduler#addNode}. */
    public Builder node(NodeSpec spec) {
      checkArgument(nodes.size() < HostList.MAX_SIZE, "the limit is %s nodes", HostList.MAX_SIZE);
      checkArgument(
          nodes.putIfAbsent(spec.name(), spec) == null, "node %s is given twice", spec.name());
      return this;
    }

    /** Lets the host refuse or amend jobs. */
    public Builder admission(Admission admission) {
      this.admission = requireNonNull(admission);
      return this;
    }

    /** Lets jobs ask for changeable features. The controller reads only the plugin's rules. */
    public Builder nodeFeatures(NodeFeatures plugin) {
      features = requireNonNull(plugin.rules());
      return this;
    }

    /** Lets the controller switch nodes off and on. */
    public Builder power(Power power) {
      this.power = requireNonNull(power);
      return this;
    }

    /**
     * The number that fences this controller's orders: agents obey only the highest they have seen.
     * By default it is the wall clock's milliseconds at the start.
     */
    public Builder epoch(long epoch) {
      checkArgument(
          epoch > 0 && epoch < MAX_EPOCH, "the epoch must be between 1 and 2^50, not %s", epoch);
      this.epoch = epoch;
      return this;
    }

    /** The threads to run on. By default it has daemon threads of its own. */
    public Builder executors(MachineExecutors executors) {
      this.executors = requireNonNull(executors);
      return this;
    }

    /** Opens the transport and starts. */
    public Controller start() {
      checkArgument(
          power != null
              || (config.suspendTime().isZero()
                  && nodes.values().stream().noneMatch(NodeSpec::startsPoweredDown)),
          "a suspend time, or a node that starts powered down, needs a power plugin");
      MachineExecutors threads =
          executors != null ? executors : MachineExecutors.own("muster-controller", 2);
      ControllerMachine machine =
          new ControllerMachine(
              name -> threads.machine(name, clock, transport),
              transport,
              config,
              epoch != 0 ? epoch : Math.max(1, clock.wall().toEpochMilli()),
              new ControllerPlugins(admission, features, power));
      machine.start(List.copyOf(nodes.values()));
      return new Controller(machine, () -> threads.release(transport));
    }
  }
}
