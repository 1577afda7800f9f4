package dev.muster.core.controller;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;
import static dev.muster.api.SchedulerException.Code.FORBIDDEN;
import static dev.muster.api.SchedulerException.Code.OUTCOME_UNKNOWN;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import dev.muster.api.ClusterConfig;
import dev.muster.api.ClusterListener;
import dev.muster.api.ExitStatus;
import dev.muster.api.Explanation;
import dev.muster.api.FairShare;
import dev.muster.api.HostList;
import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobUpdate;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodeQuery;
import dev.muster.api.NodeSpec;
import dev.muster.api.OutputQuery;
import dev.muster.api.Page;
import dev.muster.api.Quota;
import dev.muster.api.QuotaOwner;
import dev.muster.api.RebootSpec;
import dev.muster.api.RecurringJob;
import dev.muster.api.RecurringJobInfo;
import dev.muster.api.Reservation;
import dev.muster.api.Revocation;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulerException;
import dev.muster.api.Signal;
import dev.muster.api.SignalScope;
import dev.muster.api.Statistics;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.Subscription;
import dev.muster.api.UsageReport;
import dev.muster.api.Wait;
import dev.muster.api.spi.Address;
import dev.muster.core.controller.Requests.Restriction;
import dev.muster.core.controller.deferred.Sponsor;
import dev.muster.core.controller.job.JobChange;
import dev.muster.core.controller.job.JobMachine;
import dev.muster.core.controller.job.Jobs;
import dev.muster.core.controller.job.Recalls;
import dev.muster.core.controller.job.Requester;
import dev.muster.core.controller.node.Fleet;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.NodeLifecycle;
import dev.muster.core.shared.loop.Futures;
import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.loop.Mistakes;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.SpecPart;
import dev.muster.core.shared.session.BaseScheduler;
import dev.muster.core.shared.session.Delegation;
import dev.muster.core.shared.stream.OutputFinder;
import dev.muster.core.shared.stream.OutputSource;
import dev.muster.core.shared.stream.Ownership;
import dev.muster.core.shared.view.EventBatch;
import dev.muster.core.shared.view.ExplanationView;
import dev.muster.core.shared.view.PageView;
import dev.muster.core.shared.view.Visibility;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The controller as one caller may use it. It checks that, and hands each request on. */
class InProcessScheduler extends BaseScheduler {

  private static final Duration MAX_GRACE = Duration.ofDays(3650);

  private final ControllerSupervisor supervisor;
  private final Address caller;
  private final Requester requester;
  private final Requester.@Nullable Via via;
  final Visibility visible;
  private final Requests requests;

  InProcessScheduler(ControllerSupervisor supervisor, Requester requester) {
    super(supervisor.streams);
    this.caller = requester.address();
    this.requester = requester;
    this.supervisor = supervisor;
    this.via = requester.via();
    this.requests = requests(supervisor, via);
    this.visible = new Visibility(caller, supervisor::config, job -> jobs().userOf(job));
  }

  @Override
  public Scheduler forJobs() {
    return via != null ? this : supervisor.schedulerFor(new Requester(caller, true));
  }

  @Override
  public BaseScheduler actingFor(Delegation delegation) {
    checkState(via == null, "this scheduler acts for a job already");
    return supervisor.schedulerFor(Requester.delegated(caller, delegation));
  }

  private static Requests requests(ControllerSupervisor supervisor, Requester.@Nullable Via via) {
    return via == null
        ? supervisor.requests
        : supervisor.requests.guardedBy(() -> Delegations.check(supervisor.controller(), via));
  }

  @Override
  public CompletableFuture<Job> submit(JobSpec spec) {
    return submit(spec, Sponsor.NONE);
  }

  @Override
  protected CompletableFuture<Job> submitNew(JobSpec spec) {
    return submit(spec, Sponsor.NEW_KEY);
  }

  private CompletableFuture<Job> submit(JobSpec spec, Sponsor sponsor) {
    requireArguments(spec);
    var unused = SpecPart.of(spec); // Hashes them here, and so off the loop.
    return requests.open(
        caller, reply -> controller().submit(Mistakes.parse(() -> asCaller(spec)), sponsor, reply));
  }

  @Override
  public CompletableFuture<Void> check(JobSpec spec) {
    requireArguments(spec);
    return requests.open(
        caller, reply -> controller().check(Mistakes.parse(() -> asCaller(spec)), reply));
  }

  @Override
  public CompletableFuture<Job> find(JobId job) {
    requireArguments(job);
    return requests.follow(() -> jobs().views().handle(ownedAsItIs(job)));
  }

  @Override
  public CompletableFuture<Step> find(StepId step, Optional<String> key) {
    requireArguments(step, key);
    return requests.follow(() -> owned(step.job()).steps().get(step).handleIfItHas(key));
  }

  @Override
  public CompletableFuture<Step> start(JobId job, StepSpec spec) {
    return start(job, spec, false);
  }

  @Override
  protected CompletableFuture<Step> start(JobId job, StepSpec spec, boolean callerReads) {
    requireArguments(job, spec);
    var unused = SpecPart.of(spec); // As in submit.
    String reader = callerReads && caller.role() == Address.Role.NODE ? caller.name() : null;
    return requests.call(caller, () -> owned(job).steps().start(spec, reader));
  }

  @Override
  public CompletableFuture<Void> finish(JobId job, ExitStatus status) {
    requireArguments(job, status);
    return requests.run(caller, () -> owned(job).requests().finish(status));
  }

  @Override
  public CompletableFuture<Void> renew(JobId job) {
    requireArguments(job);
    return requests.run(caller, () -> owned(job).requests().renew());
  }

  @Override
  public CompletableFuture<Void> signal(JobId job, Signal signal) {
    return signal(job, signal, SignalScope.ALL);
  }

  @Override
  public CompletableFuture<Void> signal(JobId job, Signal signal, SignalScope scope) {
    requireArguments(job, signal, scope);
    return requests.run(caller, () -> owned(job).steps().signalAll(signal, scope, requester));
  }

  @Override
  public CompletableFuture<Void> signal(StepId step, Signal signal) {
    requireArguments(step, signal);
    return requests.run(caller, () -> owned(step.job()).steps().signal(step, signal, requester));
  }

  @Override
  public CompletableFuture<Void> cancel(JobId job) {
    requireArguments(job);
    return requests.restrict(
        caller,
        () -> {
          ownedAsItIs(job).requests().cancel(requester);
          return Recalls.Scope.ofCancellation(job);
        });
  }

  @Override
  public CompletableFuture<Void> cancelPending(JobId job) {
    requireArguments(job);
    return requests.run(caller, () -> owned(job).requests().cancelPending(requester));
  }

  @Override
  public CompletableFuture<Optional<JobArray>> cancel(JobId array, JobArray tasks) {
    requireArguments(array, tasks);
    return requests.restrictAndAnswer(
        caller,
        () ->
            new Restriction<>(
                ownedAsItIs(array).requests().cancel(tasks, false, requester),
                Recalls.Scope.ofCancellation(array)));
  }

  @Override
  public CompletableFuture<Optional<JobArray>> cancelPending(JobId array, JobArray tasks) {
    requireArguments(array, tasks);
    return requests.call(caller, () -> owned(array).requests().cancel(tasks, true, requester));
  }

  @Override
  public CompletableFuture<Void> cancel(StepId step) {
    requireArguments(step);
    return requests.run(caller, () -> owned(step.job()).steps().cancel(step, requester));
  }

  @Override
  public CompletableFuture<Void> hold(JobId job) {
    requireArguments(job);
    return requests.run(caller, () -> owned(job).requests().hold(requester));
  }

  @Override
  public CompletableFuture<Void> holdForOwner(JobId job) {
    requireArguments(job);
    return requests.run(caller, () -> owned(job).requests().holdForOwner(requester));
  }

  @Override
  public CompletableFuture<Void> release(JobId job) {
    requireArguments(job);
    return requests.run(caller, () -> owned(job).requests().release(requester));
  }

  @Override
  public CompletableFuture<Void> requeue(JobId job) {
    requireArguments(job);
    if (via != null && job.equals(via.delegation().job())) {
      return requeueAttempt(job, via.delegation().restarts());
    }
    return requests.run(caller, () -> owned(job).requests().requeue(requester));
  }

  @Override
  public CompletableFuture<Void> requeueHeld(JobId job) {
    requireArguments(job);
    return requests.run(caller, () -> owned(job).requests().requeueHeld(requester));
  }

  @Override
  public CompletableFuture<Void> requeueAttempt(JobId job, int restarts) {
    requireArguments(job);
    if (via != null && job.equals(via.delegation().job())) {
      // It must stay harmless to repeat when the attempt is over, and the delegation with it.
      return supervisor
          .schedulerFor(new Requester(via.caller(), true))
          .requeueAttempt(job, restarts);
    }
    return requests.run(
        caller,
        () -> {
          JobMachine found = jobs().staged(job, restarts).isPresent() ? owned(job) : get(job);
          found.requests().requeueAttempt(restarts, requester, () -> owned(job));
        });
  }

  @Override
  public CompletableFuture<JobInfo> update(JobId job, JobUpdate update) {
    requireArguments(job, update);
    Supplier<JobChange> plan = () -> new JobChange(owned(job), update, requester);
    return requests.open(caller, reply -> controller().update(update, plan, reply));
  }

  @Override
  public CompletableFuture<JobInfo> job(JobId job) {
    requireArguments(job);
    return requests.read(() -> jobs().views().info(shown(job), visible));
  }

  @Override
  public CompletableFuture<StepInfo> step(StepId step) {
    requireArguments(step);
    return requests.read(
        () -> {
          JobMachine job = shown(step.job());
          return visible.of(job.steps().get(step).info(), job.spec());
        });
  }

  @Override
  public CompletableFuture<UsageReport> usage(JobId job) {
    requireArguments(job);
    return requests.post(reply -> measured(job).steps().measureAll(answering(reply)));
  }

  @Override
  public CompletableFuture<UsageReport> usage(StepId step) {
    requireArguments(step);
    return requests.post(reply -> measured(step.job()).steps().measure(step, answering(reply)));
  }

  private JobMachine measured(JobId id) {
    JobMachine job = get(id);
    if (caller.role() != Address.Role.NODE || !job.isOn(caller.name())) {
      requireOwner(id, job.spec());
    }
    return job;
  }

  /** Usage is no promise, so it does not wait for the store. */
  private Consumer<UsageReport> answering(CompletableFuture<UsageReport> reply) {
    return report -> controller().machine.completeNow(reply, report);
  }

  @Override
  public CompletableFuture<NodeInfo> node(String name) {
    requireArguments(name);
    return requests.read(() -> fleet().views().info(shown(name), visible));
  }

  @Override
  public CompletableFuture<Page<JobInfo>> jobs(JobQuery query) {
    requireArguments(query);
    return requests.read(
        () ->
            visible
                .narrow(query)
                .map(narrowed -> jobs().views().page(narrowed, caller, visible))
                .orElseGet(() -> new PageView<>(List.of(), Optional.empty())));
  }

  @Override
  public CompletableFuture<Long> count(JobQuery query) {
    return visible
        .narrow(query.fromTheStart())
        .map(narrowed -> Futures.plain(count(narrowed, 0)))
        .orElseGet(() -> CompletableFuture.completedFuture(0L));
  }

  private CompletableFuture<Long> count(JobQuery query, long soFar) {
    return ids(query)
        .thenCompose(
            page -> {
              long sum = soFar + page.items().size();
              return page.next().isEmpty()
                  ? CompletableFuture.completedFuture(sum)
                  : count(query.after(page.next().get()), sum);
            });
  }

  /** Counting goes by ids, so that a job which moves to the archive meanwhile counts once. */
  CompletableFuture<Page<Long>> ids(JobQuery query) {
    return requests.read(() -> jobs().views().ids(query));
  }

  @Override
  public CompletableFuture<Page<NodeInfo>> nodes(NodeQuery query) {
    requireArguments(query);
    return requests.read(
        () -> {
          visible.requireNodes();
          return fleet().views().page(query, visible);
        });
  }

  @Override
  public CompletableFuture<Explanation> why(JobId job) {
    requireArguments(job);
    return requests.read(
        () -> {
          JobMachine found = shown(job);
          return present(
              visible.of(jobs().views().explain(found), "Job " + found.id(), found.spec()));
        });
  }

  @Override
  public CompletableFuture<Explanation> why(StepId step) {
    requireArguments(step);
    return requests.read(
        () -> {
          JobMachine job = shown(step.job());
          return present(visible.of(jobs().views().explain(job, step), "Step " + step, job.spec()));
        });
  }

  @Override
  public CompletableFuture<Explanation> why(String node) {
    requireArguments(node);
    return requests.read(() -> present(fleet().views().explain(shown(node), visible)));
  }

  @Override
  public CompletableFuture<List<Wait>> waits(Duration atLeast) {
    requireArguments(atLeast);
    return requests.readInSlices(controller -> new WaitScan(controller, atLeast, visible)::advance);
  }

  @Override
  public CompletableFuture<Statistics> statistics() {
    Loop clock = supervisor.clientSide.loop();
    long askedAt = clock.readClock();
    return requests.readInSlices(
        controller ->
            new StatisticsScan(
                    controller, supervisor.startTime, Duration.ofNanos(clock.readClock() - askedAt))
                ::advance);
  }

  @Override
  public Subscription subscribe(long afterCursor, ClusterListener listener) {
    checkArgument(afterCursor >= 0, "a cursor cannot be negative");
    requireOwnCaller("follow events");
    return supervisor.events.subscribe(afterCursor, requireNonNull(listener));
  }

  @Override
  public CompletableFuture<EventBatch> eventsAfter(long cursor) {
    return requests.post(
        reply -> {
          requireOwnCaller("follow events");
          Mistakes.require(cursor >= 0, "a cursor cannot be negative");
          supervisor.events.poll(cursor, visible::of, reply);
        });
  }

  @Override
  public CompletableFuture<Claim> claim(StepId step, boolean input, boolean again) {
    requireArguments(step);
    return requests.follow(
        () -> {
          Claim claim = new Claim(new CompletableFuture<>());
          ownedAsItIs(step.job()).steps().claimStream(step, input, again, claim.route());
          return claim.outlastingFaults(() -> claim(step, input, true).thenCompose(Claim::route));
        });
  }

  @Override
  public CompletableFuture<OutputSource> findOutput(OutputQuery query, long key) {
    return requests.read(
        () -> {
          requireOwnCaller("read pages of output");
          JobMachine job = get(query.step().job());
          requireOwner(job.id(), job.spec());
          return grant(jobs().views().output(job, query), key);
        });
  }

  /** On the loop: lets the node answer this caller. The bytes then pass the controller by. */
  final OutputSource grant(OutputFinder output, long key) {
    OutputSource source =
        output.source(
            name ->
                Optional.ofNullable(fleet().table().find(name))
                    .filter(Node::mayAnswer)
                    .isPresent());
    if (source.granted() && key != 0) {
      output.grant(supervisor.clientSide, source.node().orElseThrow(), caller, key);
    }
    return source;
  }

  @Override
  public CompletableFuture<RecurringJobInfo> schedule(RecurringJob job) {
    requireArguments(job);
    var unused = SpecPart.of(job.job()); // As in submit.
    return requests.call(
        caller,
        () -> {
          RecurringJob owned = job.job(Mistakes.parse(() -> asCaller(job.job())));
          return controller()
              .recurring
              .declare(owned, caller, visible, controller().admissions::foresee);
        });
  }

  @Override
  public CompletableFuture<Void> unschedule(String name) {
    requireArguments(name);
    return requests.run(caller, () -> controller().recurring.remove(name, caller));
  }

  @Override
  public CompletableFuture<Void> pauseRecurring(String name) {
    requireArguments(name);
    return requests.run(caller, () -> controller().recurring.pause(name, caller, true));
  }

  @Override
  public CompletableFuture<Void> resumeRecurring(String name) {
    requireArguments(name);
    return requests.run(caller, () -> controller().recurring.pause(name, caller, false));
  }

  @Override
  public CompletableFuture<Page<RecurringJobInfo>> recurringJobs(Optional<String> after) {
    return requests.read(() -> controller().recurring.page(after, visible));
  }

  @Override
  public CompletableFuture<Void> reserve(Reservation reservation) {
    requireArguments(reservation);
    return administer(
        () -> {
          jobs().postponed().requireSettled(reservation.nodes());
          jobs().queue().reservations().create(reservation);
        });
  }

  @Override
  public CompletableFuture<Void> cancelReservation(String name) {
    requireArguments(name);
    return administer(() -> jobs().queue().reservations().cancel(name));
  }

  @Override
  public CompletableFuture<List<Reservation>> reservations() {
    return requests.read(
        () -> jobs().queue().reservations().list().stream().filter(visible::lists).toList());
  }

  @Override
  public CompletableFuture<List<FairShare>> fairShares() {
    return requests.read(
        () -> jobs().queue().accounting().fairShares().stream().filter(visible::lists).toList());
  }

  @Override
  public CompletableFuture<Map<QuotaOwner, Quota>> quotas() {
    return requests.read(
        () ->
            ImmutableMap.copyOf(
                Maps.filterKeys(jobs().queue().quotas().inForce(), visible::lists)));
  }

  @Override
  public CompletableFuture<Void> setQuota(QuotaOwner owner, Quota quota) {
    requireArguments(owner, quota);
    return changeQuota(() -> jobs().queue().quotas().set(owner, quota));
  }

  @Override
  public CompletableFuture<Void> resetQuota(QuotaOwner owner) {
    requireArguments(owner);
    return changeQuota(() -> jobs().queue().quotas().reset(owner));
  }

  @Override
  public CompletableFuture<ClusterConfig> config() {
    return requests.read(visible::config);
  }

  @Override
  public CompletableFuture<Void> addNode(NodeSpec spec) {
    requireArguments(spec);
    return administer(() -> controller().membership.add(spec));
  }

  @Override
  public CompletableFuture<Void> retire(String hostList, Duration grace) {
    requireArguments(hostList, grace);
    AtomicBoolean begun = new AtomicBoolean();
    return requests.open(
        caller,
        reply -> {
          // It is not repeated, since some of the nodes may have gone, and others have their names.
          if (begun.getAndSet(true)) {
            throw new SchedulerException(
                OUTCOME_UNKNOWN,
                "the controller has started again after a fault in Muster. The retirement goes on if"
                    + " it was stored");
          }
          Mistakes.require(
              !grace.isNegative() && grace.compareTo(MAX_GRACE) <= 0,
              "the grace must be between zero and ten years");
          controller().retire(nodesOf(hostList), grace, reply);
        });
  }

  @Override
  public CompletableFuture<Void> drain(String hostList, String author, String reason) {
    return placeHold(hostList, author, reason, /* broken= */ false);
  }

  @Override
  public CompletableFuture<Void> fail(String hostList, String author, String reason) {
    return placeHold(hostList, author, reason, /* broken= */ true);
  }

  @Override
  public CompletableFuture<Void> undrain(String hostList, String author) {
    requireArguments(hostList, author);
    return requests.run(
        caller, () -> lifecycle().undrain(nodesOf(hostList), given("an author", author)));
  }

  @Override
  public CompletableFuture<Void> down(String hostList, String reason) {
    requireArguments(hostList, reason);
    return requests.restrict(
        caller,
        () -> {
          List<Node> nodes = nodesOf(hostList);
          nodes.forEach(node -> lifecycle().setDown(node, given("a reason", reason)));
          return stagedOn(nodes);
        });
  }

  @Override
  public CompletableFuture<Void> resume(String hostList) {
    requireArguments(hostList);
    return onNodes(
        hostList,
        node -> {
          supervisor.quarantine.hearAgain(node.name());
          lifecycle().resume(node);
        });
  }

  @Override
  public CompletableFuture<Void> reboot(String hostList, RebootSpec spec) {
    requireArguments(hostList, spec);
    return requests.restrict(
        caller,
        () -> {
          List<Node> nodes = nodesOf(hostList);
          lifecycle().requestReboot(nodes, spec);
          return stagedOn(nodes);
        });
  }

  @Override
  public CompletableFuture<Void> cancelReboot(String hostList) {
    requireArguments(hostList);
    return requests.run(caller, () -> lifecycle().cancelReboot(nodesOf(hostList)));
  }

  @Override
  public CompletableFuture<Void> powerDown(String hostList) {
    requireArguments(hostList);
    return requests.restrict(
        caller,
        () -> {
          List<Node> nodes = nodesOf(hostList);
          nodes.forEach(node -> lifecycle().requestPower(node, false));
          return stagedOn(nodes);
        });
  }

  @Override
  public CompletableFuture<Void> powerUp(String hostList) {
    requireArguments(hostList);
    return onNodes(hostList, node -> lifecycle().requestPower(node, true));
  }

  @Override
  public CompletableFuture<Long> reconfigure(ClusterConfig config, List<NodeSpec> nodes) {
    requireNonNull(config);
    List<NodeSpec> specs = List.copyOf(nodes);
    return requests.restrictAndAnswer(
        caller,
        () -> {
          requireAdministrator();
          boolean newRules =
              !config.scheduling().equals(controller().machine.config().scheduling());
          long version = controller().reconfigure(config, specs);
          jobs().queue().recallStaged();
          return new Restriction<>(version, Recalls.Scope.ofRules(newRules));
        });
  }

  @Override
  public CompletableFuture<Void> revoke(List<Revocation> revocations) {
    List<Revocation> copy = List.copyOf(revocations);
    return requests.run(
        caller,
        () -> {
          if (caller.role() == Address.Role.USER) {
            throw forbidden("revoke keys");
          }
          controller().revoke(copy);
        });
  }

  private JobSpec asCaller(JobSpec spec) {
    if (caller.role() != Address.Role.USER) {
      boolean unnamed = caller.isClient() && !caller.isHost() && spec.user().isEmpty();
      return unnamed ? spec.toBuilder().user(caller.name()).build() : spec;
    }
    if (spec.user().isPresent() && !Ownership.permits(caller, spec)) {
      throw forbidden("submit on another's behalf");
    }
    if (spec.priority() > 0) {
      throw forbidden("raise a job's priority");
    }
    boolean waived = via != null && Delegations.waivesRunAsUser(controller(), via);
    return spec.toBuilder()
        .user(caller.name())
        .runAsUser(!waived || spec.runAsUser().orElse(false))
        .build();
  }

  /** Refuses a null on the caller's thread, since on the loop it would pass for Muster's fault. */
  private static void requireArguments(Object... arguments) {
    for (Object argument : arguments) {
      requireNonNull(argument);
    }
  }

  private ControllerMachine controller() {
    return supervisor.controller();
  }

  private Jobs jobs() {
    return controller().jobs;
  }

  private Fleet fleet() {
    return controller().fleet;
  }

  private NodeLifecycle lifecycle() {
    return fleet().lifecycle();
  }

  private JobMachine get(JobId id) {
    supervisor.quarantine.requireKept(id);
    return jobs().get(id);
  }

  private JobMachine shown(JobId id) {
    JobMachine job = get(id);
    visible.requireJob(id, job.spec());
    return job;
  }

  private Node shown(String node) {
    visible.requireNodes();
    return fleet().table().get(node);
  }

  /** A job that the caller may act on. The request is postponed while any of it is staged. */
  private JobMachine owned(JobId id) {
    JobMachine job = ownedAsItIs(id);
    jobs().postponed().requireSettled(job);
    return job;
  }

  private JobMachine ownedAsItIs(JobId id) {
    JobMachine job = get(id);
    if (caller.role() != Address.Role.NODE) {
      requireOwner(id, job.spec());
    } else if (!job.isOn(caller.name()) && !job.isStagedOn(caller.name())) {
      throw forbidden("act on job " + id + ", which is not on it");
    }
    return jobs().withRecord(job);
  }

  final void requireOwner(JobId id, JobSpec spec) {
    if (!Ownership.permits(caller, spec)) {
      throw forbidden("act on job " + id + ", which is another's");
    }
  }

  /** While the store fails, that is what everything waits for. */
  private Explanation present(Explanation why) {
    return controller().storeWait().map(((ExplanationView) why)::withFirst).orElse(why);
  }

  private void requireAdministrator() {
    if (caller.role() == Address.Role.USER) {
      throw forbidden("change nodes, reservations, quotas or the configuration");
    }
  }

  /** Listeners and nodes know a caller by its own address, and not by that of a job's user. */
  private void requireOwnCaller(String action) {
    if (via != null) {
      throw forbidden(action + " from within a job");
    }
  }

  private SchedulerException forbidden(String action) {
    return new SchedulerException(FORBIDDEN, Text.line(caller + " may not " + action));
  }

  private CompletableFuture<Void> administer(Runnable change) {
    return requests.run(
        caller,
        () -> {
          requireAdministrator();
          change.run();
        });
  }

  private CompletableFuture<Void> changeQuota(Runnable change) {
    return requests.restrict(
        caller,
        () -> {
          requireAdministrator();
          change.run();
          jobs().queue().recallStaged();
          return Recalls.Scope.ofRules(true);
        });
  }

  private CompletableFuture<Void> placeHold(
      String hostList, String author, String reason, boolean broken) {
    requireArguments(hostList, author, reason);
    return requests.restrict(
        caller,
        () -> {
          List<Node> nodes = nodesOf(hostList);
          lifecycle().drain(nodes, given("an author", author), given("a reason", reason), broken);
          return stagedOn(nodes);
        });
  }

  private static Recalls.Scope stagedOn(List<Node> nodes) {
    return Recalls.Scope.ofNodes(nodes.stream().map(Node::name).collect(toSet()));
  }

  private CompletableFuture<Void> onNodes(String hostList, Consumer<Node> action) {
    return requests.run(caller, () -> nodesOf(hostList).forEach(action));
  }

  /** The nodes that a request is to change. */
  private List<Node> nodesOf(String hostList) {
    requireAdministrator();
    HostList names = Mistakes.parse(() -> HostList.parse(hostList));
    Mistakes.require(!names.isEmpty(), "the host list is empty");
    return names.stream().distinct().map(fleet().table()::get).toList();
  }

  private static String given(String what, String text) {
    String line = Text.line(text);
    Mistakes.require(!line.isBlank(), what + " must be given");
    return line;
  }
}
