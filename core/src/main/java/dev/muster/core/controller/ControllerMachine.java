package dev.muster.core.controller;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Dependency;
import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobUpdate;
import dev.muster.api.NodeSpec;
import dev.muster.api.Revocation;
import dev.muster.api.Wait;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.StateStore;
import dev.muster.core.controller.archive.ArchiveCalls;
import dev.muster.core.controller.archive.ArchiveReader;
import dev.muster.core.controller.archive.PartReader;
import dev.muster.core.controller.deferred.InboxReader;
import dev.muster.core.controller.deferred.RecurringJobs;
import dev.muster.core.controller.deferred.Sponsor;
import dev.muster.core.controller.deferred.Submitter;
import dev.muster.core.controller.history.EventLog;
import dev.muster.core.controller.job.JobChange;
import dev.muster.core.controller.job.Jobs;
import dev.muster.core.controller.node.Fleet;
import dev.muster.core.controller.node.Membership;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.PowerSaving;
import dev.muster.core.shared.journal.Committer;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Broken;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Mistakes;
import dev.muster.core.shared.loop.Subject;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.FrameType;
import dev.muster.core.shared.protocol.NoticeFrame;
import dev.muster.core.shared.view.WaitView;
import dev.muster.core.shared.wire.Frame;
import dev.muster.core.shared.wire.WireException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Wires together the parts of a controller that are built from its store, and leads packets to
 * them. After a fault, the {@link ControllerSupervisor} builds another.
 */
final class ControllerMachine {

  final Machine machine;
  final EventLog events;
  final Fleet fleet;
  final Jobs jobs;
  final Admissions admissions;
  final RecurringJobs recurring;
  final Requests requests;
  final Revocations revocations;
  final @Nullable Committer committer;
  final long epoch;

  /** Whether an earlier controller has left its state. */
  final boolean restored;

  private final ControllerSupervisor supervisor;
  private final Journal journal;
  final Membership membership;
  private final @Nullable ArchiveCalls archive;
  private final @Nullable RepeatedSubmissions repeats;
  private final @Nullable InboxReader inbox;
  private final List<NodeSpec> listed;

  ControllerMachine(ControllerSupervisor supervisor, Machine machine, Journal journal) {
    ControllerSetup setup = supervisor.setup;
    Recovered stored = journal.recovered();
    Counters before = Counters.in(stored);
    this.supervisor = supervisor;
    this.machine = machine;
    this.journal = journal;
    this.requests = supervisor.requests;
    this.revocations = new Revocations(machine, journal);
    this.events = supervisor.events;
    this.archive = supervisor.archive;
    this.epoch = Math.max(setup.epoch(), before.nextEpoch());
    this.restored = before.epoch() != 0;
    // Once the host's list is stored, taking it again would undo retirements and reconfigurations.
    boolean hasList = supervisor.firstEpoch != 0 && before.epoch() >= supervisor.firstEpoch;
    this.listed = hasList ? List.of() : setup.nodes();
    configure(StoredConfig.choose(setup.config(), stored, journal), before.configVersion() + 1);
    this.committer =
        journal.isKept()
            ? new Committer(
                machine,
                supervisor.clientSide.loop(),
                journal,
                this::saveCounters,
                supervisor::deposed)
            : null;
    events.resume(machine, before.lastEvent());
    this.fleet =
        Fleet.create(
            machine,
            events,
            journal,
            setup.features(),
            setup.power(),
            supervisor.connectsAgents,
            epoch);
    this.membership = new Membership(fleet.lifecycle(), setup.selfRegistrationLimit());
    this.jobs =
        new Jobs(
            machine,
            fleet,
            events,
            journal,
            setup.policies(),
            setup.hooks(),
            setup.heap(),
            before.lastJob());
    this.admissions = new Admissions(machine, requests, jobs, setup.admission());
    this.repeats = archive == null ? null : new RepeatedSubmissions(this, archive);
    Submitter submitter =
        new Submitter(
            machine,
            (spec, sponsor, reply) -> requests.resume(reply, to -> submit(spec, sponsor, to)),
            supervisor.quarantine.uncommitted);
    this.recurring = new RecurringJobs(machine, journal, jobs, submitter, setup.cron());
    this.inbox =
        Optional.ofNullable(setup.store())
            .flatMap(StateStore::inbox)
            .map(entries -> new InboxReader(machine, journal, submitter, entries, stored))
            .orElse(null);
    restore(stored);
  }

  private void restore(Recovered stored) {
    try {
      revocations.restore(stored, jobs.lastId());
      fleet.restore(stored, listed);
      jobs.restore(stored);
      recurring.restore(stored);
      fleet.recover(/* connecting= */ supervisor.firstEpoch == 0);
    } catch (RuntimeException e) {
      long job = e instanceof Recovered.Unusable unusable ? unusable.subject() : 0;
      Broken fault = Broken.of(job > 0 ? Subject.of(JobId.of(job)) : Subject.NONE, e);
      if (supervisor.firstEpoch != 0) {
        throw fault; // The store was good a moment ago, so the next restart may set the job aside.
      }
      throw e instanceof Recovered.Unusable
          ? e
          : new Recovered.Unusable(
              "its facts do not fit together",
              fault.subject().job().map(JobId::value).orElse(0L),
              fault.fault());
    }
  }

  void start() {
    listed.stream()
        .filter(node -> fleet.table().find(node.name()) == null)
        .forEach(membership::add);
    if (committer != null) {
      committer.start();
    }
    recurring.start();
    if (inbox != null) {
      inbox.start();
    }
  }

  boolean isStoreFailing() {
    return committer != null && committer.isFailing();
  }

  /** What the whole controller waits for, if it does. */
  Optional<Wait> storeWait() {
    return Optional.ofNullable(committer)
        .flatMap(Committer::failure)
        .map(
            failure ->
                WaitView.of(machine.loop(), Wait.Kind.STORE, failure.since())
                    .detail(failure.cause())
                    .open("it takes changes again once the store works"));
  }

  void submit(JobSpec spec, Sponsor sponsor, CompletableFuture<Job> reply) {
    knowing(spec.dependency(), reply, resumed -> submitOnce(spec, sponsor, resumed));
  }

  void check(JobSpec spec, CompletableFuture<Void> reply) {
    knowing(spec.dependency(), reply, resumed -> admissions.check(spec, resumed));
  }

  void update(JobUpdate update, Supplier<JobChange> plan, CompletableFuture<JobInfo> reply) {
    Dependency dependency = update.dependency().orElse(Dependency.NONE);
    knowing(dependency, reply, resumed -> admissions.update(plan, new HashMap<>(), resumed));
  }

  /** Goes on with a request once the archive has told how the jobs that it depends on ended. */
  private <T> void knowing(
      Dependency on, CompletableFuture<T> reply, Consumer<CompletableFuture<T>> then) {
    List<JobId> past = archive == null ? List.of() : jobs.dependents().forgottenTargets(on);
    if (archive == null || past.isEmpty()) {
      then.accept(reply);
    } else {
      ArchivedDependencies.lookUp(this, archive, past, reply, then);
    }
  }

  private void submitOnce(JobSpec spec, Sponsor sponsor, CompletableFuture<Job> reply) {
    if (repeats == null) {
      admissions.submit(spec, sponsor, reply);
    } else {
      repeats.submit(spec, sponsor, reply);
    }
  }

  ArchiveReader readerOf(ArchiveCalls calls) {
    return new ArchiveReader(
        calls.archive(), journal.unstoredRecords(), new PartReader(journal), jobs.lastId());
  }

  long reconfigure(ClusterConfig config, List<NodeSpec> nodes) {
    if (PowerSaving.isWantedBy(config)) {
      fleet.lifecycle().power().requirePlugin("the configuration cannot have a suspend time");
    }
    Mistakes.check(() -> supervisor.setup.policies().check(config.scheduling()));
    membership.check(nodes);
    long version = nextVersion(config);
    StoredConfig.replace(config, journal);
    events.reconfigured(version, "");
    nodes.forEach(membership::define);
    fleet.orders().reconfigured();
    fleet.lifecycle().reconfigured();
    jobs.reconfigured();
    machine.callback(supervisor.setup.reconfigured());
    return version;
  }

  /** The version changes so that agents fetch their setup, which lists the revocations. */
  void revoke(List<Revocation> more) {
    if (revocations.add(more, jobs.lastId())) {
      // Users see this event, so only the log says whose they are.
      events.reconfigured(nextVersion(machine.config()), " revokes keys");
      fleet.lifecycle().reconfigured();
    }
  }

  private long nextVersion(ClusterConfig config) {
    long version = machine.configVersion() + 1;
    configure(config, version);
    return version;
  }

  private void configure(ClusterConfig config, long version) {
    machine.configure(config, version);
    supervisor.clientSide.configure(config, version);
  }

  void retire(List<Node> nodes, Duration grace, CompletableFuture<Void> reply) {
    Set<Node> remaining = new HashSet<>(nodes);
    for (Node node : nodes) {
      fleet
          .lifecycle()
          .retire(
              node,
              grace,
              () -> {
                if (remaining.remove(node) && remaining.isEmpty()) {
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

  void onControl(Address from, Frame frame) {
    if (!supervisor.quarantine.isHeard(from.name())) {
      return;
    }
    try {
      // A large result stays on its node, which repeats it, until there is room for it.
      boolean large = frame.type() == FrameType.NOTICE && frame.size() > NoticeFrame.LARGE_BYTES;
      if (isStoreFailing() || (large && lacksRoomFor(from, frame) && holdBack(from, frame))) {
        fleet.notices().onDropped(from, frame);
      } else if (frame.type() == FrameType.OFFER) {
        onOffer(from, frame.read(Codecs.NODE_SPEC));
      } else {
        Node node = nodeAt(from).orElse(null);
        if (node != null) {
          fleet.onFrame(node, frame);
        }
      }
    } catch (WireException unreadable) {
      throw unreadable;
    } catch (RuntimeException | Error e) {
      throw Broken.of(Subject.ofNode(from.name()), e); // The node will send it again.
    }
  }

  private void onOffer(Address from, NodeSpec spec) {
    membership.onOffer(from, spec);
    if (supervisor.setup.followsOffers() && membership.follow(from, spec)) {
      jobs.reconfigured();
    }
  }

  void reachable(Address peer) {
    if (!isStoreFailing()) {
      nodeAt(peer).ifPresent(fleet.orders()::reachable);
    }
  }

  private boolean lacksRoomFor(Address from, Frame notice) {
    return !jobs.hasRoomForResults()
        || (jobs.memory().hasTooManyUnfinishedResults()
            && nodeAt(from)
                .filter(node -> fleet.notices().canHoldBack(node, notice.read(NoticeFrame.CODEC)))
                .isPresent());
  }

  private boolean holdBack(Address from, Frame notice) {
    return nodeAt(from)
        .map(node -> fleet.notices().holdBack(node, notice.read(NoticeFrame.CODEC)))
        .orElse(true);
  }

  private Optional<Node> nodeAt(Address address) {
    return Optional.ofNullable(
        address.role() == Address.Role.NODE ? fleet.table().find(address.name()) : null);
  }
}
