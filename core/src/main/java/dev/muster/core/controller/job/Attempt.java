package dev.muster.core.controller.job;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.collect.Comparators;
import dev.muster.api.HostList;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Partition;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepState;
import dev.muster.api.TaskException;
import dev.muster.api.spi.HookPoint;
import dev.muster.core.controller.count.MemoryBudget;
import dev.muster.core.controller.count.PartPool;
import dev.muster.core.controller.count.StateCounts;
import dev.muster.core.controller.count.Weights;
import dev.muster.core.controller.history.History;
import dev.muster.core.controller.history.JobLog;
import dev.muster.core.controller.job.JobStatus.Completing;
import dev.muster.core.controller.job.JobStatus.Running;
import dev.muster.core.controller.node.Fleet;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.Orders;
import dev.muster.core.controller.node.Share;
import dev.muster.core.controller.node.Tenant;
import dev.muster.core.controller.placement.Placement;
import dev.muster.core.controller.queue.Booking;
import dev.muster.core.controller.queue.Throttle;
import dev.muster.core.controller.step.LaunchSpecs;
import dev.muster.core.controller.step.StepHost;
import dev.muster.core.controller.step.Steps;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Milestone;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.JobResult;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.SpecPart;
import dev.muster.core.shared.protocol.StepNumber;
import dev.muster.core.shared.tree.NodeSet;
import dev.muster.core.shared.view.AttemptView;
import dev.muster.core.shared.view.EvidenceRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One run of a job on a set of nodes. It counts what the nodes and steps report, and raises the
 * upshot as events of its job.
 */
final class Attempt implements Tenant, StepHost, Booking.Holder {
  private static final BitSet NO_RANKS = new BitSet(0);

  private final Jobs jobs;
  private final JobMachine job;
  private JobOutline outline;
  private final NodeSet nodes;
  private List<Share> shares;
  final HostList hosts;
  final Instant startTime;
  final Steps steps = new Steps(this);

  /** The ranks whose prologs the job still waits for. An empty set is never added to. */
  BitSet awaitedPrologs = NO_RANKS;

  boolean owesControllerProlog;
  Instant lastStamp;

  /** The controller's prolog or epilog, while it runs. */
  @Nullable ControllerHookRun hook;

  /** Null unless it waits for its job's parts from the store. */
  @Nullable PartsWait partsWait;

  /** The order to prepare, and later the order to terminate. */
  Orders.@Nullable Dispatch order;

  /** Null while its time limit is the one that it got its nodes with. */
  @Nullable ChangedLimit changedLimit;

  /** What its function has returned or thrown, or null. */
  @Nullable JobResult result;

  private int nodesComingUp;
  private int nodesAwaited;
  private @Nullable Booking booking;
  private @Nullable Milestone<Verdict> over;

  Attempt(JobMachine job, JobOutline outline, NodeSet nodes, HostList hosts) {
    this.jobs = job.jobs;
    this.job = job;
    this.outline = outline;
    this.nodes = nodes;
    this.shares = new ArrayList<>(nodes.size());
    this.hosts = hosts;
    this.startTime = outline.startTime().orElseThrow();
    this.lastStamp = startTime;
  }

  static Attempt of(JobMachine job, Placement placement, String partition) {
    JobOutline outline =
        new JobOutline(
            job.jobs.fleet.orders().newId(),
            job.id,
            job.state().restarts().count(),
            job.jobs.launchSpecs.ofAttempt(partition, job.spec()),
            placement.footprint(),
            Prologs.runAtAllocation(job.spec(), job.config().prologFlags()),
            Optional.of(job.time()));
    Attempt attempt = new Attempt(job, outline, placement.nodeSet(), placement.hosts());
    for (Node node : placement.nodes()) {
      attempt.shares.add(
          new Share(outline, attempt, attempt.shares.size(), node, placement.features()));
    }
    return attempt;
  }

  /** Takes stock of its shares, once they are allocated or recovered. */
  void countNodes() {
    for (Share share : shares) {
      nodesAwaited += share.isAwaited() ? 1 : 0;
      nodesComingUp += share.isWaiting() ? 1 : 0;
    }
  }

  /** How many nodes have not been released yet. */
  int nodesAwaited() {
    return nodesAwaited;
  }

  Allocation allocation() {
    return new Allocation(
        outline.footprint().hosts(), isUp(), outline.awaitsProlog(), limitUnder(job.spec()));
  }

  /** Its time limit with this spec in force. If it does not run yet, that counts from now. */
  TimeLimit limitUnder(JobSpec spec) {
    long now = job.now();
    Running running = job.state() instanceof Running it ? it : null;
    // A reservation may have ended since the job got its nodes. That does not stop one that runs.
    long ifGone = running == null ? now : running.limit().reservationEnd();
    String reservation = spec.reservation().orElse(null);
    long reservationEnd =
        reservation == null
            ? TimeLimit.NEVER
            : jobs.queue.reservations().endOf(reservation).orElse(ifGone);
    Duration overrun = jobs.queue.rules().overTimeLimit(outline.spec());
    return running == null
        ? TimeLimit.of(spec, overrun, reservationEnd, now)
        : TimeLimit.of(spec, overrun, reservationEnd, running.since())
            .inPlaceOf(running.limit(), now);
  }

  /** Refuses a longer time limit that its partition or a reservation has no room for. */
  void checkLonger(JobSpec spec) {
    jobs.queue.rules().checkTimeLimit(requireNonNull(booking), spec);
    if (!(job.state() instanceof JobStatus.Decided)) {
      jobs.queue.reservations().checkLonger(booking, limitUnder(spec).end());
    }
  }

  /** Has it count against its array's new throttle, if it still holds nodes. */
  void countAgainst(@Nullable Throttle throttle) {
    if (booking != null) {
      booking.countAgainst(throttle);
    }
  }

  /** Has plans count on its nodes until the end of this limit. */
  void book(TimeLimit limit) {
    if (booking == null) {
      booking = jobs.queue.timeline().book(this, job.entry, limit.end());
    } else {
      jobs.queue.timeline().move(booking, limit.end());
    }
  }

  Booking booking() {
    return requireNonNull(booking);
  }

  void leavesBy(long moment) {
    jobs.queue.timeline().leaves(requireNonNull(booking), moment);
  }

  /** Whether its one node is being released on the short path, and so needs no order. */
  boolean isOverOnItsNodes() {
    return shares.size() == 1 && shares.get(0).hasFinished();
  }

  /** Sends an order, in place of the last one, to the nodes that have not been released. */
  void send(Order next) {
    if (order != null) {
      order.cancel();
    }
    order = jobs.fleet.orders().send(nodes, next);
    for (Share share : shares) {
      if (!share.isAwaited()) {
        order.excuse(share.node());
      }
    }
  }

  /** Begins what the controller owes before a node may hear of the job. The prolog comes last. */
  void prepare() {
    if (job.stowed != null) {
      partsWait = new PartsWait(job);
    } else if (owesControllerProlog) {
      hook = new ControllerHookRun(job, HookPoint.CONTROLLER_PROLOG, this::controllerPrologDone);
    }
  }

  /** Its job's parts have come from the store. */
  void goOnWith(List<SpecPart> parts) {
    outline = outline.with(jobs.parts.intern(SpecPart.insert(parts, outline.spec())));
    prepare();
    reportIfUp();
  }

  void reportIfUp() {
    if (isUp()) {
      job.on(state -> JobTransitions.nodesUp(state, allocation(), job));
    }
  }

  void reportIfPrologsAreDone() {
    if (awaitedPrologs.isEmpty()) {
      job.on(state -> JobTransitions.prologsDone(state, allocation(), job));
    }
  }

  /** Reached when it has been cleaned up, and the job has ended or is back in the queue. */
  Milestone<Verdict> over() {
    over = over == null ? new Milestone<>(jobs.machine) : over;
    return over;
  }

  void keep(JobResult value) {
    result = value;
    jobs.memory.addUnfinishedResults(job.isEnded() ? 0 : value.bytes().length);
  }

  void close(Verdict verdict) {
    jobs.memory.addUnfinishedResults(result == null ? 0 : -result.bytes().length);
    jobs.queue.timeline().close(requireNonNull(booking));
    booking = null;
    hook = null;
    if (over != null) {
      over.reach(verdict);
    }
  }

  /** Its job has ended, and is now as if it had been read from the store. */
  void forgetShares() {
    shares = List.of();
  }

  void addEvidence(String node, String cause, String text, boolean forOwner) {
    history().add(new EvidenceRecord(stamp(), node, Optional.of(job.id), cause, text, forOwner));
  }

  /** What the job's history keeps of it, once it is over. */
  AttemptView past(JobStatus.Decided end) {
    Instant endTime = end instanceof JobStatus.Ended ended ? ended.endTime() : stamp();
    return new AttemptView(
        outline.restarts(),
        hosts,
        startTime,
        Optional.ofNullable(endTime),
        end.verdict().state(),
        end.exitStatus(),
        Optional.ofNullable(end.reason()),
        Optional.of(outline.footprint().amounts()),
        steps.usage());
  }

  long weight() {
    long ofResult = result == null ? 0 : Weights.RESULT + result.bytes().length;
    return Weights.ATTEMPT + (long) Weights.SHARE * shares.size() + steps.weight() + ofResult;
  }

  /** What its function has thrown. It is known before its batch step ends. */
  Optional<TaskException> thrown() {
    return result == null ? Optional.empty() : result.thrown();
  }

  @Override
  public void nodeReady() {
    nodesComingUp--;
    reportIfUp();
  }

  @Override
  public void prologDone(Share share, String failure) {
    String node = share.node().name();
    job.note(node, failure.isEmpty() ? "prolog done" : failure);
    if (!failure.isEmpty()) {
      end(Verdict.ofNode(JobState.FAILED, "on " + node + ", " + failure));
    } else if (awaitedPrologs.get(share.rank())) {
      awaitedPrologs.clear(share.rank());
      jobs.journal.touch(job);
      reportIfPrologsAreDone();
    }
  }

  @Override
  public void stepTrouble(Share share, Notice.StepTrouble trouble) {
    String node = share.node().name();
    List<String> parts = Splitter.on('\n').limit(2).splitToList(trouble.message());
    String message = "on " + node + ", " + parts.get(0);
    if (parts.size() > 1) {
      addEvidence(node, parts.get(0), parts.get(1), /* forOwner= */ true);
    }
    switch (trouble.trouble()) {
      case NODE_FAULT -> evict(message);
      case JOB_TIMEOUT ->
          Optional.ofNullable(changedLimit)
              .flatMap(limit -> limit.missedBy(node))
              .ifPresentOrElse(
                  this::end, () -> job.on(state -> JobTransitions.outOfTime(state, job)));
      case MISPLACED ->
          displace(Verdict.ofNode(JobState.CANCELLED, "requeued: " + message), message);
      case HOST_CLOSED -> {
        if (AfterAttempt.isRequeueable(job.spec(), job.config())) {
          displace(Verdict.ofNode(JobState.NODE_FAIL, message), message);
        } else {
          evict(message);
        }
      }
      default -> steps.trouble(trouble, message);
    }
  }

  @Override
  public void returned(Share share, JobResult value) {
    // The function runs on the job's first node.
    if (share.rank() == 0 && result == null && job.state() instanceof Running) {
      keep(value);
      JobFacts.saveResult(job.id, value, jobs.journal);
      jobs.journal.touch(job);
      jobs.weights.update(job);
    }
  }

  @Override
  public boolean hasResult() {
    return result != null;
  }

  @Override
  public void reported(Share share, Notice.Reported report) {
    JobLog log = history().log();
    StepId step = StepNumber.toId(job.id, report.step().number());
    report.progress().ifPresent(latest -> log.setProgress(outline.restarts(), latest));
    report.log().ifPresent(more -> log.append(outline.restarts(), step, share.node().name(), more));
    jobs.weights.update(job);
  }

  @Override
  public void evict(String reason) {
    end(Verdict.ofNode(JobState.NODE_FAIL, reason));
  }

  @Override
  public void restrain(String reason) {
    (job.siblings == null ? job : job.siblings.array).requests().restrain(new Hold(reason, true));
  }

  @Override
  public void vacated(Share share, @Nullable String fault) {
    if (fault != null) {
      job.note(share.node().name(), fault);
      end(Verdict.ofNode(share.isWaiting() ? JobState.BOOT_FAIL : JobState.NODE_FAIL, fault));
    }
    if (order != null) {
      order.excuse(share.node());
    }
    steps.excuse(share.node(), fault != null);
    if (--nodesAwaited == 0 && hook == null) {
      reportReleased();
    }
  }

  @Override
  public void stepEnded(StepInfo step) {
    if (step.id().isBatch()) {
      Verdict own = Verdict.ofBatch(step, steps);
      Verdict verdict = job.spec().retry().map(rule -> own.under(rule, step, thrown())).orElse(own);
      job.on(state -> JobTransitions.exited(state, verdict, step.exitStatus(), job));
    } else if (step.id().isExtern() && step.state() != StepState.COMPLETED) {
      String reason = "its extern step failed: " + step.reason().orElse("");
      end(Verdict.of(Verdict.after(step.state()), reason));
    }
  }

  @Override
  public void preempt(Partition rules, JobId by) {
    job.on(state -> JobTransitions.preempt(state, JobStatus.Grace.under(rules, by, job), job));
  }

  @Override
  public long runningSince() {
    return job.state() instanceof Running running ? running.since() : jobs.machine.now();
  }

  @Override
  public StateCounts<StepState> stepCounts() {
    return jobs.events.census().steps;
  }

  @Override
  public void entered(StepId step, StepState state, String cause) {
    job.record(jobs.events.step(step, job.spec(), state, cause));
    jobs.journal.touch(job); // The number of the next step is stored with the job.
  }

  @Override
  public String launchedOn(String hostList) {
    return jobs.events.launched.on(hostList);
  }

  @Override
  public Instant stamp() {
    lastStamp = Comparators.max(lastStamp, jobs.machine.loop().wall());
    jobs.journal.touch(job);
    return lastStamp;
  }

  @Override
  public long timeLeft() {
    return job.state() instanceof Running running && running.limit().exists()
        ? Math.max(1, running.limit().dueAt() - jobs.machine.now())
        : 0;
  }

  @Override
  public History history() {
    return JobHistory.of(job);
  }

  @Override
  public Machine machine() {
    return jobs.machine;
  }

  @Override
  public Fleet fleet() {
    return jobs.fleet;
  }

  @Override
  public MemoryBudget memory() {
    return jobs.memory;
  }

  @Override
  public LaunchSpecs launchSpecs() {
    return jobs.launchSpecs;
  }

  @Override
  public PartPool parts() {
    return jobs.parts;
  }

  @Override
  public Journal journal() {
    return jobs.journal;
  }

  @Override
  public JobOutline outline() {
    return outline;
  }

  @Override
  public List<Share> shares() {
    return shares;
  }

  @Override
  public NodeSet nodes() {
    return nodes;
  }

  private boolean isUp() {
    return nodesComingUp == 0 && !owesControllerProlog && job.stowed == null;
  }

  private void controllerPrologDone(String failure) {
    hook = null;
    owesControllerProlog = false;
    jobs.journal.touch(job);
    if (nodesAwaited == 0) {
      reportReleased(); // The attempt ended meanwhile, and its epilog follows its prolog.
    } else if (failure.isEmpty()) {
      reportIfUp();
    } else {
      end(Verdict.ofNode(JobState.FAILED, failure));
    }
  }

  private void reportReleased() {
    boolean hasEpilog = jobs.hooks.containsKey(HookPoint.CONTROLLER_EPILOG);
    job.on(state -> JobTransitions.released((Completing) state, hasEpilog, job));
  }

  private void displace(Verdict cause, String reason) {
    job.on(state -> JobTransitions.displaced(state, cause, reason, job));
  }

  private void end(Verdict cause) {
    job.on(state -> JobTransitions.end(state, cause, job));
  }
}
