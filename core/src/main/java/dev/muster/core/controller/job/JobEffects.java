package dev.muster.core.controller.job;

import static java.util.Objects.requireNonNull;

import dev.muster.api.Dependency;
import dev.muster.api.JobState;
import dev.muster.api.JobUpdate;
import dev.muster.api.PrologFlag;
import dev.muster.api.Signal;
import dev.muster.api.StepId;
import dev.muster.api.TimeWarning;
import dev.muster.api.spi.HookPoint;
import dev.muster.core.controller.history.History;
import dev.muster.core.controller.job.JobStatus.AwaitingNodes;
import dev.muster.core.controller.job.JobStatus.Completing;
import dev.muster.core.controller.job.JobStatus.Grace;
import dev.muster.core.controller.job.JobStatus.Running;
import dev.muster.core.controller.node.Share;
import dev.muster.core.controller.placement.Placement;
import dev.muster.core.controller.step.Delivery;
import dev.muster.core.controller.step.Steps;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Announcement;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Order;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Carries out what {@link JobTransitions} decides. The job is in its next state already. */
final class JobEffects {
  private final JobMachine job;
  private final Jobs jobs;

  JobEffects(JobMachine job) {
    this.job = job;
    this.jobs = job.jobs;
  }

  /** Sets a stored job going, apart from its place in the queue. Orders go out again. */
  void recover() {
    JobStatus state = job.state();
    job.ranBeforeRestart = state.jobState() == JobState.RUNNING;
    if (job.attempt != null && !job.isEnded()) {
      recover(job.attempt, state);
    }
  }

  private void recover(Attempt attempt, JobStatus state) {
    attempt.countNodes();
    enforce(state instanceof Running running ? running.limit() : attempt.allocation().limit());
    if (state instanceof Completing ending) {
      attempt.leavesBy(jobs.machine.now());
      if (attempt.nodesAwaited() == 0) {
        runControllerEpilog(); // Even with no such hook, this goes on only after the recovery.
      } else {
        attempt.send(terminateOrder(ending.verdict()));
      }
    } else if (state instanceof AwaitingNodes) {
      attempt.prepare();
    } else if (attempt.outline().awaitsProlog()) {
      attempt.send(new Order.Prepare(attempt.outline()));
    }
  }

  /** Adds the state that the job has entered to its history. */
  void record(String cause) {
    job.record(jobs.events.job(job.id, job.spec(), job.jobState(), cause));
  }

  void note(String message) {
    job.note(null, message);
  }

  void setTerms(Terms terms) {
    job.setTerms(terms);
  }

  void change(JobUpdate change, String cause) {
    setTerms(new Terms(change.applyTo(job.spec()), job.terms().hold()));
    if (job.tasks != null && change.throttle().isPresent()) {
      job.tasks.changeThrottle();
    }
    if (change.dependency().isPresent()) {
      stopWaiting();
      if (job.tasks != null) {
        job.tasks.unblockAll();
      }
      if (!job.spec().dependency().conditions().isEmpty()) {
        job.conditions = new Conditions(job);
        job.conditions.watch();
      }
    }
    note(cause);
  }

  /** The nodes of a job that does not run yet are told when it does. */
  void changeLimit(TimeLimit limit) {
    Attempt attempt = job.attempt();
    attempt.changedLimit =
        attempt.changedLimit != null ? attempt.changedLimit : new ChangedLimit(job, 0);
    attempt.changedLimit.serial++;
    enforce(limit);
    jobs.queue.wantPass();
  }

  /** Has plans count on this limit, and tells the nodes if it is not their first. */
  private void enforce(TimeLimit limit) {
    Attempt attempt = job.attempt();
    attempt.book(limit);
    if (job.state() instanceof Running running) {
      if (running.grace() != null) {
        attempt.leavesBy(running.grace().until());
      }
      if (attempt.changedLimit != null) {
        attempt.changedLimit.send();
      }
    }
  }

  void liftHold() {
    job.setTerms(job.terms().with(null));
  }

  /** An administrator's hold outlasts the job's end. */
  void liftOwnersHold() {
    Hold hold = job.terms().hold();
    if (hold != null && !hold.ofAdministrator()) {
      liftHold();
    }
  }

  void hold(Hold hold) {
    job.hold(hold);
  }

  void renewLease() {
    if (job.lease != null) {
      job.lease.renew();
    }
  }

  void beginToWait() {
    if (job.conditions != null) {
      job.conditions.watch();
    }
    review();
  }

  void review() {
    job.review();
  }

  void enqueue() {
    jobs.queue.add(job.entry);
  }

  void dequeue() {
    jobs.queue.remove(job.entry);
  }

  /** The job starts, so its dependency is met for good, or that is replaced. */
  void stopWaiting() {
    leaveQueue();
    job.conditions = null;
  }

  void allocate(Placement placement, String partition) {
    Attempt attempt = Attempt.of(job, placement, partition);
    job.attempt = attempt;
    JobFacts.savePlacement(attempt, jobs.journal);
    attempt.shares().forEach(jobs.fleet.table()::allocate);
    attempt.owesControllerProlog = jobs.hooks.containsKey(HookPoint.CONTROLLER_PROLOG);
    attempt.countNodes();
    Allocation got = attempt.allocation();
    attempt.book(got.limit());
    job.on(state -> JobTransitions.allocated(state, got, job));
  }

  void sendRecall(StagedAttempt staged) {
    staged.staging().sendRecall(jobs.fleet.orders());
    jobs.recalls.sent(staged);
  }

  void recallExpired(StagedAttempt staged) {
    staged.expired();
  }

  void cancelStaged(StagedAttempt staged, Verdict cause) {
    staged.staging().cancelled(cause.reason());
  }

  /** The job's node has started it, so nothing is ordered. */
  void takeOver(StagedAttempt staged, JobOutline outline, TimeLimit limit) {
    Attempt attempt = staged.takeOver(outline, limit);
    String cause = jobs.events.started.on(outline.footprint().hosts());
    job.record(jobs.events.lateStart(job.id, job.spec(), attempt.startTime, cause));
    attempt.steps.adoptStaged(staged.staging().plan().stepKey());
  }

  void keepInDoubt(JobStatus.Staged lost, String doubt) {
    JobHistory.of(job).add(lost.attempt().past(lost.restarts().count(), doubt));
  }

  void cancel(Verdict cause) {
    job.cancel(cause);
  }

  void awaitNodes() {
    Attempt attempt = job.attempt();
    attempt.prepare();
    attempt.reportIfUp();
    List<Share> waiting = attempt.shares().stream().filter(Share::isWaiting).toList();
    waiting.forEach(share -> share.node().advance());
  }

  void runPrologs() {
    Attempt attempt = job.attempt();
    Set<PrologFlag> flags = job.config().prologFlags();
    attempt.awaitedPrologs = new BitSet();
    attempt.awaitedPrologs.set(0, Prologs.awaited(job.spec(), flags, attempt.shares().size()));
    attempt.send(new Order.Prepare(attempt.outline()));
    attempt.reportIfPrologsAreDone();
    if (flags.contains(PrologFlag.CONTAIN)) {
      attempt.steps.startImplied(StepId.extern(job.id));
    }
  }

  void beginToRun(Allocation got) {
    record(jobs.events.started.on(got.hosts()));
    enforce(got.limit());
  }

  void startBatchStep() {
    if (!job.spec().isAllocation()) {
      job.attempt().steps.startImplied(StepId.batch(job.id));
    }
  }

  void announceStart() {
    JobStart plain = JobStart.of(job);
    if (plain != null) {
      job.started().reachLater(plain);
    } else {
      job.started().reach(jobs.views.info(job));
    }
    jobs.dependents.changed(job.id, job.id);
    jobs.dependents.stoppedWaiting(job);
  }

  void warn(TimeWarning warning) {
    note("sent " + warning.signal() + ", since its time is nearly up");
    boolean batch = warning.forBatchStep();
    Delivery signal =
        new Delivery(warning.signal(), batch, "sent since its time was nearly up", "");
    Predicate<StepId> chosen = step -> batch ? step.isBatch() : step.number().isPresent();
    job.attempt().steps.signalEach(chosen, signal);
  }

  void beginGrace(Grace grace) {
    String reason = grace.verdict().reason();
    Duration length = Duration.ofNanos(grace.until() - grace.since());
    note(reason + ", with a grace time of " + Text.duration(length));
    String cause = "sent since its job was " + reason;
    Steps steps = job.attempt().steps;
    steps.signalEach(step -> !step.isExtern(), new Delivery(Signal.CONT, false, cause, ""));
    steps.signalEach(
        step -> !step.isExtern(),
        new Delivery(Signal.TERM, false, cause, announcement(grace.verdict())));
    job.attempt().leavesBy(grace.until());
  }

  void beginToComplete(Verdict verdict) {
    Attempt attempt = job.attempt();
    // With no hook to wait for, the attempt is closed before any plan could see it.
    if (!attempt.isOverOnItsNodes() || !jobs.hooks.isEmpty()) {
      attempt.leavesBy(jobs.machine.now());
    }
    if (attempt.changedLimit != null) {
      attempt.changedLimit.settle();
    }
    record(verdict.reason());
  }

  /** No node has been told of the attempt, so there is nothing to clean up. */
  void abandonNodes() {
    Optional.ofNullable(job.attempt().partsWait).ifPresent(PartsWait::end);
    job.attempt().shares().forEach(jobs.fleet.lifecycle()::abandon);
  }

  void terminate(Verdict verdict) {
    Attempt attempt = job.attempt();
    attempt.steps.condemnAll(verdict.forSteps(), verdict.reason());
    Order.Terminate order = terminateOrder(verdict);
    attempt.shares().forEach(share -> share.end(order));
    if (attempt.order != null || !attempt.isOverOnItsNodes()) {
      attempt.send(order);
    }
  }

  void runControllerEpilog() {
    job.attempt().hook =
        new ControllerHookRun(
            job,
            HookPoint.CONTROLLER_EPILOG,
            failure -> job.on(state -> JobTransitions.cleanedUp((Completing) state, job)));
  }

  void closeAttempt(Completing last) {
    Attempt attempt = job.attempt();
    Verdict verdict = last.verdict();
    // Policies learn from how long jobs ran, which a run that was cut short does not show.
    if (last.ran() && !verdict.nodeFault() && verdict.state() != JobState.PREEMPTED) {
      long cpus = attempt.outline().footprint().cpusInAll();
      Duration ran = Duration.between(attempt.startTime, attempt.stamp());
      job.entry.association().ran(cpus, job.spec().timeLimit(), ran);
    }
    attempt.close(verdict);
  }

  /** The job is pending again. A task comes under an administrator's hold on its array. */
  void discardAttempt(JobStatus.Decided end) {
    if (job.attempt != null) {
      History history = JobHistory.of(job);
      history.add(job.attempt.past(end));
      if (jobs.memory.hasTooManyRequeued()) {
        history.shed();
      }
      JobFacts.erase(job.attempt, jobs.journal);
      job.attempt = null;
    }
    if (job.siblings != null && job.siblings.array.terms().isHeldByAdministrator()) {
      setTerms(job.terms().with(job.siblings.array.terms().hold()));
    }
    job.renewStart();
  }

  void announceEnd(Verdict verdict) {
    leaveQueue();
    if (job.lease != null) {
      job.lease.end();
    }
    job.entry.close();
    record(verdict.reason());
    boolean neverRan = !job.hasStarted();
    job.reachEnd();
    if (job.attempt != null) {
      job.attempt.forgetShares();
    }
    jobs.ended(job);
    if (job.siblings != null) {
      job.siblings.ended(job);
    }
    jobs.dependents.changed(job.id, job.id);
    if (neverRan) {
      jobs.dependents.stoppedWaiting(job);
    }
  }

  /** The job had ended with this verdict. */
  void revive(Verdict verdict, String cause) {
    jobs.revived(job);
    job.entry.open();
    renewLease();
    if (job.siblings != null) {
      job.siblings.revived(job, verdict, cause);
    }
  }

  void cancelTasks(Verdict cause) {
    requireNonNull(job.tasks).cancel(cause, task -> !task.isEnded());
  }

  /** A task whose dependency is no longer its array's is judged by its own. */
  void cancelPendingTasks(Verdict cause) {
    Dependency shared = job.spec().dependency();
    requireNonNull(job.tasks)
        .cancel(
            cause,
            task -> task.jobState() == JobState.PENDING && task.spec().dependency().equals(shared));
  }

  void reviewTasks() {
    requireNonNull(job.tasks).settle();
  }

  private void leaveQueue() {
    if (job.conditions != null) {
      job.conditions.unwatch();
    }
    if (job.tasks != null) {
      job.tasks.unfollowAll();
    }
    dequeue();
  }

  private Order.Terminate terminateOrder(Verdict verdict) {
    boolean running = job.attempt().steps.findLive(StepId.batch(job.id)).isPresent();
    return new Order.Terminate(
        job.attempt().outline().attempt(), job.exitStatus(), running ? announcement(verdict) : "");
  }

  /** What the job's own output is told. */
  private String announcement(Verdict verdict) {
    return job.isToBeRequeued()
        ? Announcement.ofRequeue(verdict.reason())
        : Announcement.of(verdict.state(), verdict.reason());
  }
}
