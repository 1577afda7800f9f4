package dev.muster.core.controller;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.Revocation;
import dev.muster.api.Scheduler;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.StateStore;
import dev.muster.api.spi.Transport;
import dev.muster.core.controller.archive.ArchiveCalls;
import dev.muster.core.controller.archive.ArchiveReader;
import dev.muster.core.controller.history.EventLog;
import dev.muster.core.controller.job.Jobs;
import dev.muster.core.controller.node.Fleet;
import dev.muster.core.controller.node.Membership;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.PowerSaving;
import dev.muster.core.controller.queue.Policies;
import dev.muster.core.shared.journal.Committer;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.LoopFuture;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.FrameType;
import dev.muster.core.shared.protocol.Inlet;
import dev.muster.core.shared.session.Sessions;
import dev.muster.core.shared.stream.StreamClient;
import dev.muster.core.shared.wire.Frame;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Wires a controller's parts together, and leads packets to them. */
public final class ControllerMachine {
  final Machine machine;
  final EventLog events;
  final Fleet fleet;
  final Jobs jobs;
  final Admissions admissions;
  final StreamClient streams;
  final Requests requests;
  final Instant startTime;
  private final Machine streamMachine;
  private final Transport transport;
  private final Runnable release;
  private final long epoch;
  private final Journal journal;
  private final @Nullable Committer committer;
  private final Membership membership;
  private final Policies policies;
  private final @Nullable ArchiveCalls archive;
  private final @Nullable RepeatedSubmissions repeats;
  private final Sessions sessions;
  private final Scheduler scheduler;
  private final IdentityHashMap<CompletableFuture<Void>, Set<Node>> retiring =
      new IdentityHashMap<>();
  private final List<NodeSpec> listed;
  private final CompletableFuture<Void> stopped = new LoopFuture<>();
  private volatile StateStore.@Nullable Deposed deposed;

  /**
   * Reads the store, if there is one, on the calling thread.
   *
   * @param machines makes a machine, on a loop of its own, for a name
   * @param release closes the transport, when the controller has closed
   */
  public ControllerMachine(
      Function<String, Machine> machines,
      Transport transport,
      ControllerSetup setup,
      Runnable release)
      throws IOException {
    StateStore store = setup.store();
    this.journal = store == null ? Journal.none() : Journal.open(store);
    Recovered stored = journal.recovered();
    Counters before = stored.find(Counters.FACT, Counters.CODEC).orElse(Counters.FIRST_START);
    ClusterConfig config = StoredConfig.choose(setup.config(), stored, journal);
    this.epoch = Math.max(setup.epoch(), before.nextEpoch());
    this.transport = transport;
    this.release = release;
    this.listed = setup.nodes();
    this.policies = setup.policies();
    this.machine = machines.apply("The controller");
    this.streamMachine = machines.apply("The controller's client side");
    machine.configure(config, before.configVersion() + 1);
    streamMachine.configure(config, before.configVersion() + 1);
    this.committer =
        store == null
            ? null
            : new Committer(
                machine, streamMachine.loop(), journal, store, this::saveCounters, this::stepDown);
    this.requests = new Requests(machine, committer);
    this.startTime = machine.loop().wall();
    this.events = new EventLog(machine, before.lastEvent());
    this.fleet =
        Fleet.create(
            machine,
            events,
            journal,
            setup.features(),
            setup.power(),
            transport.connectsAgents(),
            epoch);
    this.membership = new Membership(fleet.lifecycle(), setup.selfRegistrationLimit());
    this.jobs =
        new Jobs(
            machine,
            fleet,
            events,
            journal,
            policies,
            setup.hooks(),
            setup.heap(),
            before.lastJob());
    this.admissions = new Admissions(machine, requests, jobs, setup.admission());
    this.archive =
        store == null
            ? null
            : store.archive().map(jobs -> new ArchiveCalls(streamMachine, jobs)).orElse(null);
    this.repeats = archive == null ? null : new RepeatedSubmissions(this, archive);
    this.streams = new StreamClient(streamMachine, false);
    this.sessions =
        new Sessions(
            streamMachine,
            epoch,
            before.epoch() != 0,
            Fleet.firstId(epoch),
            setup.heap(),
            this::schedulerFor);
    this.scheduler = schedulerFor(Address.CONTROLLER);
    try {
      Revocations.restore(machine, stored);
      fleet.restore(stored, listed);
      jobs.restore(stored);
      fleet.recover();
    } catch (RuntimeException e) {
      throw e instanceof Recovered.Unusable
          ? e
          : new Recovered.Unusable("its facts do not fit together", 0, e);
    }
  }

  public void start() {
    transport.open(
        new Inlet(machine, this::onControl, streamMachine, this::onBulk, this::reachable));
    machine
        .loop()
        .post(
            () ->
                listed.stream()
                    .filter(node -> fleet.table().find(node.name()) == null)
                    .forEach(fleet.lifecycle()::add));
    if (committer != null) {
      machine.loop().post(committer::start);
    }
    if (archive != null) {
      archive.start();
    }
  }

  public Scheduler scheduler() {
    return scheduler;
  }

  /** Any thread. */
  public CompletableFuture<Void> stop() {
    close();
    return stopped();
  }

  public CompletableFuture<Void> stopped() {
    return stopped.copy();
  }

  /** Any thread. */
  public Optional<StateStore.Deposed> deposed() {
    return Optional.ofNullable(deposed);
  }

  void submit(JobSpec spec, CompletableFuture<Job> reply) {
    List<JobId> past = archive == null ? List.of() : jobs.dependents().forgottenTargets(spec);
    if (archive == null || past.isEmpty()) {
      submitOnce(spec, reply);
    } else {
      PastVerdicts.lookUp(this, archive, past, reply, resumed -> submitOnce(spec, resumed));
    }
  }

  private void submitOnce(JobSpec spec, CompletableFuture<Job> reply) {
    if (repeats == null) {
      admissions.submit(spec, reply);
    } else {
      repeats.submit(spec, reply);
    }
  }

  ArchiveReader readerOf(ArchiveCalls calls) {
    return new ArchiveReader(calls.archive(), journal.unstoredRecords(), jobs.lastId());
  }

  private InProcessScheduler schedulerFor(Address caller) {
    return archive == null
        ? new InProcessScheduler(this, caller)
        : new ArchiveScheduler(this, archive, caller);
  }

  private void stepDown(StateStore.Deposed cause) {
    deposed = cause;
    close();
  }

  private void close() {
    machine
        .loop()
        .post(
            () -> {
              machine.loop().close();
              if (committer != null) {
                committer.stop();
              }
              if (repeats != null) {
                repeats.abort();
              }
              admissions.abort();
              jobs.abort();
              retiring.keySet().forEach(reply -> machine.fail(reply, Machine.closed()));
              streamMachine.loop().postAlways(this::closeClientSide);
            });
  }

  long reconfigure(ClusterConfig config, List<NodeSpec> nodes) {
    if (PowerSaving.isWantedBy(config)) {
      fleet.lifecycle().power().requirePlugin("the configuration cannot have a suspend time");
    }
    policies.check(config.scheduling());
    membership.check(nodes);
    long version = nextVersion(config);
    StoredConfig.replace(config, journal);
    events.reconfigured(version, "");
    nodes.forEach(membership::define);
    fleet.orders().reconfigured();
    fleet.lifecycle().reconfigured();
    jobs.reconfigured();
    return version;
  }

  /** The version changes so that agents fetch their setup, which lists the revocations. */
  void revoke(List<Revocation> more) {
    if (Revocations.add(machine, journal, more)) {
      // Users see this event, so only the log says whose they are.
      events.reconfigured(nextVersion(machine.config()), " revokes keys");
      fleet.lifecycle().reconfigured();
    }
  }

  private long nextVersion(ClusterConfig config) {
    long version = machine.configVersion() + 1;
    machine.configure(config, version);
    streamMachine.loop().post(() -> streamMachine.configure(config, version));
    return version;
  }

  void retire(List<Node> nodes, Duration grace, CompletableFuture<Void> reply) {
    Set<Node> remaining = new HashSet<>(nodes);
    retiring.put(reply, remaining);
    for (Node node : nodes) {
      fleet
          .lifecycle()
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

  private void saveCounters(Journal to) {
    to.put(
        Counters.FACT,
        Counters.CODEC,
        new Counters(
            epoch, fleet.highestId(), jobs.lastId(), events.lastCursor(), machine.configVersion()));
  }

  private void closeClientSide() {
    if (archive != null) {
      archive.abort();
    }
    sessions.close();
    streams.abortAll();
    streamMachine.close(release, stopped);
  }

  private void onControl(Address from, Frame frame) {
    if (requests.isStoreFailing()) {
      fleet.notices().onDropped(from, frame);
    } else if (frame.type() == FrameType.OFFER) {
      membership.onOffer(from, frame.read(Codecs.NODE_SPEC));
    } else {
      nodeAt(from).ifPresent(node -> fleet.onFrame(node, frame));
    }
  }

  private void onBulk(Address from, Frame frame) {
    if (FrameType.isOfSession(frame.type())) {
      sessions.onFrame(from, frame);
    } else if (!from.isClient()) {
      streams.onFrame(from, frame);
    }
  }

  private void reachable(Address peer) {
    if (!requests.isStoreFailing()) {
      nodeAt(peer).ifPresent(fleet.orders()::reachable);
    }
  }

  private Optional<Node> nodeAt(Address address) {
    return Optional.ofNullable(
        address.role() == Address.Role.NODE ? fleet.table().find(address.name()) : null);
  }
}
