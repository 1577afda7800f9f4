package dev.muster.core.controller;

import dev.muster.api.ClusterConfig;
import dev.muster.api.NodeSpec;
import dev.muster.api.Scheduler;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Transport;
import dev.muster.core.event.EventLog;
import dev.muster.core.job.Jobs;
import dev.muster.core.loop.Machine;
import dev.muster.core.node.Fleet;
import dev.muster.core.node.Node;
import dev.muster.core.protocol.Inlet;
import dev.muster.core.remote.Sessions;
import dev.muster.core.stream.StreamClient;
import dev.muster.core.wire.WireReader;
import java.time.Duration;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Wires a controller's parts together, and leads packets to them. */
public final class ControllerMachine {
  final Machine machine;
  final EventLog events;
  final Fleet fleet;
  final Jobs jobs;
  final Admissions admissions;
  final StreamClient streams;
  private final Machine streamMachine;
  private final Transport transport;
  private final Sessions sessions;
  private final Scheduler scheduler;
  private final IdentityHashMap<CompletableFuture<Void>, Set<Node>> retiring =
      new IdentityHashMap<>();

  /** {@code machines} makes a machine, on a loop of its own, for a name. */
  public ControllerMachine(
      Function<String, Machine> machines,
      Transport transport,
      ClusterConfig config,
      long epoch,
      ControllerPlugins plugins) {
    this.transport = transport;
    this.machine = machines.apply("The controller");
    this.streamMachine = machines.apply("The controller's client side");
    machine.configure(config, 1);
    streamMachine.configure(config, 1);
    this.events = new EventLog(machine);
    this.fleet =
        Fleet.create(
            machine,
            events,
            plugins.features(),
            plugins.power(),
            transport.connectsAgents(),
            epoch);
    this.jobs = new Jobs(machine, fleet, events);
    this.admissions = new Admissions(machine, jobs, plugins.admission());
    this.streams = new StreamClient(streamMachine);
    this.sessions =
        new Sessions(
            streamMachine,
            epoch,
            Fleet.firstId(epoch),
            client -> new InProcessScheduler(this, client));
    this.scheduler = new InProcessScheduler(this, Address.CONTROLLER);
  }

  public void start(List<NodeSpec> nodes) {
    transport.open(
        new Inlet(
            machine.loop(), this::onControl, streamMachine.loop(), this::onBulk, this::reachable));
    machine.loop().post(() -> nodes.forEach(fleet.lifecycle()::add));
  }

  public Scheduler scheduler() {
    return scheduler;
  }

  /** Any thread. */
  public void close(Runnable then) {
    machine
        .loop()
        .post(
            () -> {
              machine.loop().close();
              admissions.abort();
              jobs.abort();
              retiring.keySet().forEach(reply -> machine.fail(reply, Machine.closed()));
              streamMachine.loop().postAlways(() -> closeClientSide(then));
            });
  }

  long reconfigure(ClusterConfig config) {
    if (!config.suspendTime().isZero()) {
      fleet.lifecycle().power().requirePlugin("the configuration cannot have a suspend time");
    }
    long version = machine.configVersion() + 1;
    machine.configure(config, version);
    streamMachine.loop().post(() -> streamMachine.configure(config, version));
    events.reconfigured(version);
    fleet.orders().reconfigured();
    fleet.lifecycle().reconfigured();
    jobs.reconfigured();
    return version;
  }

  void retire(List<Node> nodes, Duration grace, CompletableFuture<Void> reply) {
    Set<Node> remaining = new HashSet<>(nodes);
    retiring.put(reply, remaining);
    for (Node node : nodes) {
      fleet
          .lifecycle()
          .retirements()
          .retire(
              node,
              grace,
              () -> {
                if (remaining.remove(node) && remaining.isEmpty()) {
                  retiring.remove(reply);
                  machine.complete(reply);
                }
              });
    }
  }

  private void closeClientSide(Runnable then) {
    sessions.close();
    streams.abortAll();
    streamMachine.loop().close();
    machine.callback(then);
  }

  private void onControl(Address from, int type, byte[] frame) {
    nodeAt(from).ifPresent(node -> fleet.onFrame(node, type, frame));
  }

  private void onBulk(Address from, int type, byte[] frame) {
    if (from.isClient()) {
      sessions.onFrame(from, type, WireReader.frame(frame));
    } else {
      streams.onFrame(from, type, WireReader.frame(frame));
    }
  }

  private void reachable(Address peer) {
    nodeAt(peer).ifPresent(fleet.orders()::reachable);
  }

  private Optional<Node> nodeAt(Address address) {
    return Optional.ofNullable(
        address.role() == Address.Role.NODE ? fleet.table().find(address.name()) : null);
  }
}
