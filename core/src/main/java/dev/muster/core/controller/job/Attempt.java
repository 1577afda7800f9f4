package dev.muster.core.controller.job;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.collect.Comparators;
import dev.muster.api.ExitStatus;
import dev.muster.api.HostList;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.PrologFlag;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepState;
import dev.muster.api.spi.HookPoint;
import dev.muster.core.controller.count.MemoryBudget;
import dev.muster.core.controller.count.StateCounts;
import dev.muster.core.controller.count.Weights;
import dev.muster.core.controller.history.History;
import dev.muster.core.controller.node.Fleet;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.Orders;
import dev.muster.core.controller.node.Share;
import dev.muster.core.controller.node.Tenant;
import dev.muster.core.controller.placement.Placement;
import dev.muster.core.controller.step.StepHost;
import dev.muster.core.controller.step.Steps;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Milestone;
import dev.muster.core.shared.protocol.Announcement;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.tree.NodeSet;
import dev.muster.core.shared.view.EvidenceRecord;
import java.time.Instant;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One run of a job on a set of nodes, from allocation to the release of the last of them.
 *
 * <p>Every way of ending goes through {@link #end}, where the first cause fixes the verdict.
 */
final class Attempt implements Tenant, StepHost {
  private final Jobs jobs;
  private final JobMachine job;
  private final JobOutline outline;
  private final NodeSet nodes;
  private final List<Share> shares;
  final BitSet awaitedPrologs = new BitSet(0);
  final Steps steps = new Steps(this);
  final HostList hosts;
  final Instant startTime;
  Optional<ExitStatus> exitStatus = Optional.empty();
  @Nullable Verdict verdict;
  int nodesAwaited;

  /** The order to prepare, and later the order to terminate. */
  Orders.@Nullable Dispatch order;

  final Tenure tenure;

  private @Nullable Milestone<Verdict> over;

  /**
   * The nodes that are not up yet, and one more while the controller's prolog is owed. Until this
   * is 0, no node has been told of the attempt.
   */
  private int nodesComingUp;

  boolean owesControllerProlog;

  /** The controller's prolog or epilog, while it runs. */
  @Nullable ControllerHookRun hook;

  Instant lastStamp;

  Attempt(Jobs jobs, JobMachine job, JobOutline outline, NodeSet nodes, HostList hosts) {
    this.jobs = jobs;
    this.job = job;
    this.outline = outline;
    this.nodes = nodes;
    this.shares = new ArrayList<>(nodes.size());
    this.hosts = hosts;
    this.startTime = outline.startTime().orElseThrow();
    this.lastStamp = startTime;
    this.tenure = new Tenure(job, this);
  }

  static Attempt of(Jobs jobs, JobMachine job, Placement placement, String partition) {
    boolean preparesNodes =
        jobs.machine.config().prologFlags().contains(PrologFlag.ALLOC) || job.spec.waitAllNodes();
    Attempt attempt =
        new Attempt(
            jobs,
            job,
            new JobOutline(
                jobs.fleet.orders().newId(),
                job.id,
                job.restarts,
                specIn(partition, job.spec),
                placement.footprint(),
                preparesNodes,
                Optional.of(Comparators.max(job.submitTime, jobs.machine.loop().wall()))),
            NodeSet.of(placement.indexes()),
            placement.hosts());
    for (Node node : placement.nodes()) {
      attempt.shares.add(
          new Share(attempt.outline, attempt, attempt.shares.size(), node, placement.features()));
    }
    return attempt;
  }

  /** An attempt's spec names only the partition that it runs in. */
  static JobSpec specIn(String partition, JobSpec spec) {
    return spec.partitions().size() > 1 ? spec.toBuilder().partitions(partition).build() : spec;
  }

  /** Sets a stored attempt going. Its order goes out again, since a repeat does no harm. */
  void carryOn() {
    tenure.carryOn();
    nodesAwaited = (int) shares.stream().filter(Share::isAwaited).count();
    nodesComingUp = (int) shares.stream().filter(Share::isWaiting).count();
    if (verdict != null && nodesAwaited == 0) {
      runControllerEpilog();
      return;
    }
    if (verdict != null) {
      Orders.Dispatch terminate = jobs.fleet.orders().send(nodes, terminate(verdict));
      shares.stream()
          .filter(share -> !share.isAwaited())
          .forEach(share -> terminate.excuse(share.node()));
      order = terminate;
      return;
    }
    runControllerPrologIfOwed();
    if (nodesComingUp == 0 && outline.awaitsProlog()) {
      order = jobs.fleet.orders().send(nodes, new Order.Prepare(outline));
    }
  }

  void begin() {
    JobFacts.savePlacement(this, jobs.journal);
    shares.forEach(jobs.fleet.table()::allocate);
    tenure.begin();
    nodesAwaited = shares.size();
    List<Share> waiting = new ArrayList<>(shares);
    waiting.removeIf(share -> !share.isWaiting());
    nodesComingUp = waiting.size();
    owesControllerProlog = jobs.hooks.containsKey(HookPoint.CONTROLLER_PROLOG);
    runControllerPrologIfOwed();
    if (nodesComingUp > 0 || outline.awaitsProlog()) {
      job.enter(JobState.CONFIGURING, "allocated " + outline.footprint().hosts());
    }
    if (nodesComingUp == 0) {
      prepareNodes();
    }
    waiting.forEach(share -> jobs.fleet.lifecycle().advance(share.node()));
  }

  @Override
  public void nodeReady() {
    if (verdict == null && --nodesComingUp == 0) {
      prepareNodes();
    }
  }

  long weight() {
    return Weights.ATTEMPT + (long) Weights.SHARE * shares.size() + steps.weight();
  }

  boolean awaitsProlog(Share share) {
    return awaitedPrologs.get(share.rank());
  }

  void finish(ExitStatus status) {
    if (verdict == null) {
      exitStatus = Optional.of(status);
      end(
          Verdict.of(
              status.succeeded() ? JobState.COMPLETED : JobState.FAILED,
              "its holder ended it with " + status));
    }
  }

  void end(Verdict ending) {
    if (verdict != null) {
      return;
    }
    Verdict cause = Objects.requireNonNullElse(tenure.preemption, ending);
    verdict = cause;
    tenure.ending();
    job.reason = cause.state() == JobState.COMPLETED ? null : cause.reason();
    job.enter(JobState.COMPLETING, cause.reason());
    if (nodesComingUp > 0) {
      shares.forEach(jobs.fleet.lifecycle()::abandon);
      return;
    }
    steps.condemnAll(cause.forSteps(), "its job ended: " + cause.reason());
    Order.Terminate terminate = terminate(cause);
    shares.forEach(share -> share.end(terminate));
    if (order != null) {
      order.cancel();
    }
    order = jobs.fleet.orders().send(nodes, terminate);
  }

  /** The job is cancelled, so the preemption that would have requeued it is not what ends it. */
  void forgetPreemption(Verdict cancellation) {
    if (verdict != null && verdict.equals(tenure.preemption)) {
      verdict = cancellation;
      job.reason = cancellation.reason();
    }
    tenure.preemption = null;
  }

  /** Reached when its last node is released, and the job has ended or is back in the queue. */
  Milestone<Verdict> over() {
    over = over == null ? new Milestone<>(jobs.machine) : over;
    return over;
  }

  void abort() {
    steps.abort();
    if (over != null) {
      over.abort();
    }
  }

  /** What the job's own output is told. */
  String announcement(Verdict cause) {
    return job.isToBeRequeued()
        ? Announcement.ofRequeue(cause.reason())
        : Announcement.of(cause.state(), cause.reason());
  }

  private Order.Terminate terminate(Verdict cause) {
    boolean running = steps.findLive(StepId.batch(job.id)).isPresent();
    return new Order.Terminate(outline.attempt(), exitStatus, running ? announcement(cause) : "");
  }

  @Override
  public void prologDone(Share share, String failure) {
    String node = share.node().name();
    job.note(node, failure.isEmpty() ? "prolog done" : failure);
    if (!failure.isEmpty()) {
      end(Verdict.ofNode(JobState.FAILED, "on " + node + ", " + failure));
    } else if (job.state == JobState.CONFIGURING && awaitsProlog(share)) {
      awaitedPrologs.clear(share.rank());
      if (awaitedPrologs.isEmpty()) {
        run();
      }
    }
  }

  @Override
  public void stepTrouble(Share share, Notice.StepTrouble trouble) {
    String node = share.node().name();
    List<String> parts = Splitter.on('\n').limit(2).splitToList(trouble.message());
    String message = "on " + node + ", " + parts.get(0);
    if (parts.size() > 1) {
      history()
          .add(
              new EvidenceRecord(
                  stamp(), node, Optional.of(job.id), parts.get(0), parts.get(1), true));
    }
    switch (trouble.trouble()) {
      case NODE_FAULT -> end(Verdict.ofNode(JobState.NODE_FAIL, message));
      case JOB_TIMEOUT -> {
        if (tenure.limitAt != 0) {
          tenure.timedOut();
        }
      }
      default -> steps.trouble(trouble, message);
    }
  }

  @Override
  public void evict(String reason) {
    end(Verdict.ofNode(JobState.NODE_FAIL, reason));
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
      lastNodeReleased();
    }
  }

  @Override
  public void stepEnded(StepInfo step) {
    if (step.id().isBatch()) {
      exitStatus = step.exitStatus();
      end(Verdict.ofBatch(step, steps.failureBehind(step)));
    } else if (step.id().isExtern() && step.state() != StepState.COMPLETED) {
      end(
          Verdict.of(
              Verdict.after(step.state()), "its extern step failed: " + step.reason().orElse("")));
    }
  }

  @Override
  public StateCounts<StepState> stepCounts() {
    return jobs.events.census().steps;
  }

  @Override
  public void entered(StepId step, StepState state, String cause) {
    job.record(jobs.events.step(step, job.spec, state, cause));
  }

  @Override
  public Instant stamp() {
    lastStamp = Comparators.max(lastStamp, jobs.machine.loop().wall());
    return lastStamp;
  }

  @Override
  public long timeLeft() {
    return tenure.dueAt == 0 ? 0 : Math.max(1, tenure.dueAt - jobs.machine.now());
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

  private void runControllerPrologIfOwed() {
    if (owesControllerProlog) {
      nodesComingUp++;
      hook =
          new ControllerHookRun(job, this, HookPoint.CONTROLLER_PROLOG, this::controllerPrologDone);
    }
  }

  private void controllerPrologDone(String failure) {
    hook = null;
    owesControllerProlog = false;
    job.changed();
    if (nodesAwaited == 0) {
      lastNodeReleased(); // The attempt ended meanwhile, and its epilog follows its prolog.
    } else if (failure.isEmpty()) {
      nodeReady();
    } else {
      end(Verdict.ofNode(JobState.FAILED, failure));
    }
  }

  private void lastNodeReleased() {
    if (jobs.hooks.containsKey(HookPoint.CONTROLLER_EPILOG)) {
      runControllerEpilog();
    } else {
      conclude();
    }
  }

  private void runControllerEpilog() {
    hook = new ControllerHookRun(job, this, HookPoint.CONTROLLER_EPILOG, failure -> conclude());
  }

  private void conclude() {
    hook = null;
    tenure.released(requireNonNull(verdict));
    job.attemptEnded(verdict);
    if (over != null) {
      over.reach(verdict);
    }
  }

  private void prepareNodes() {
    jobs.journal.touch(job);
    if (outline.awaitsProlog()) {
      Set<PrologFlag> flags = jobs.machine.config().prologFlags();
      awaitedPrologs.set(0, prologsToAwait(flags));
      order = jobs.fleet.orders().send(nodes, new Order.Prepare(outline));
      if (flags.contains(PrologFlag.CONTAIN)) {
        steps.startExtern();
      }
    }
    if (awaitedPrologs.isEmpty()) {
      run();
    }
  }

  private int prologsToAwait(Set<PrologFlag> flags) {
    if (job.spec.waitAllNodes()) {
      return shares.size();
    }
    if (job.spec.isAllocation()) {
      return flags.contains(PrologFlag.NO_HOLD) ? 0 : shares.size();
    }
    return flags.contains(PrologFlag.DEFER_BATCH) ? shares.size() : 1;
  }

  private void run() {
    job.enter(JobState.RUNNING, "started on " + outline.footprint().hosts());
    tenure.run();
    if (!job.spec.isAllocation()) {
      steps.startBatch();
    }
    job.announceStart();
  }
}
