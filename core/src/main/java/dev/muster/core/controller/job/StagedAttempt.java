package dev.muster.core.controller.job;

import com.google.common.collect.Comparators;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.Orders;
import dev.muster.core.controller.node.Share;
import dev.muster.core.controller.node.Staging;
import dev.muster.core.controller.queue.Line;
import dev.muster.core.controller.step.Steps;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Moments;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.tree.Consumption;
import dev.muster.core.shared.view.AttemptView;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a {@linkplain JobStatus.Staged staged} job has in place of an attempt. It raises what the
 * node says as events of the job.
 */
final class StagedAttempt implements Staging.Holder {
  private final JobMachine job;
  private final Staging staging;

  /** Null if an earlier controller staged it. */
  private final @Nullable Line line;

  /** Sends a job's launch to a line's node. */
  StagedAttempt(JobMachine job, Line line) {
    this.job = job;
    this.line = line;
    Orders orders = job.jobs.fleet.orders();
    long attempt = orders.newId();
    var plan =
        new Staging.Plan(
            job.id, orders.newId(), line.partition(), line.placement().footprint(), job.now());
    JobOutline outline = outline(attempt, plan, job.time());
    TimeLimit limit = limitFrom(0, outline);
    Order.Launch launch =
        Steps.launchToStage(
            job.jobs.launchSpecs,
            outline,
            plan.stepKey(),
            limit.exists() ? Math.max(1, limit.dueAt()) : 0);
    this.staging =
        Staging.send(
            orders,
            line.placement().nodes().get(0),
            plan,
            new Order.Stage(line.id(), launch),
            this);
  }

  private StagedAttempt(JobMachine job, Staging stored) {
    this.job = job;
    this.line = null;
    this.staging = stored;
  }

  /**
   * Whether a job needs nothing of the controller in order to start. It must be one that may run
   * again, since a node that fails cannot say which of its staged jobs it has started.
   */
  static boolean isPossible(JobMachine job) {
    JobSpec spec = job.spec();
    return job.jobs.hooks.isEmpty()
        && job.lease == null
        && (job.stowed == null || job.jobs.stowed.atHand(job) != null)
        && AfterAttempt.isRequeueable(spec, job.config())
        && !Prologs.runAtAllocation(spec, job.config().prologFlags());
  }

  /** Recalls the jobs that an earlier controller had staged. */
  static void restoreAll(Jobs jobs) {
    for (Node node : jobs.fleet.table().all()) {
      for (Staging stored : node.staged()) {
        JobMachine job = stored.isAwaited() ? jobs.find(stored.plan().job()) : null;
        if (job == null || !jobs.remembers(job) || !(job.state() instanceof JobStatus.Pending)) {
          stored.reclaim(null);
          continue;
        }
        StagedAttempt attempt = new StagedAttempt(job, stored);
        stored.reclaim(attempt);
        job.on(state -> JobTransitions.staged(state, attempt, job));
        String cancelled = stored.cancelled();
        if (cancelled != null) {
          job.cancel(Verdict.cancelled(cancelled));
        }
        attempt.recall();
      }
    }
  }

  Staging staging() {
    return staging;
  }

  String node() {
    return staging.node().name();
  }

  /** Whether its job has this id, or is a task of the array that has. */
  boolean isPartOf(JobId id) {
    return job.id.value() == id.value()
        || (job.siblings != null && job.siblings.array.id.value() == id.value());
  }

  boolean isCancelled() {
    return staging.cancelled() != null;
  }

  String describeSilence(Duration length) {
    return "job %s is staged on %s, which has not said within %s whether it has started"
        .formatted(job.id, node(), Text.duration(length));
  }

  @Override
  public void started(long moment) {
    Staging.Plan plan = staging.plan();
    Instant time = Comparators.max(job.submitTime(), job.jobs.machine.loop().wallAt(moment));
    JobOutline outline = outline(staging.attempt(), plan, time);
    TimeLimit own = limitFrom(moment, outline);
    // If this news is old, that of an end within the limit may be just behind it.
    boolean old = job.now() - moment > job.config().retryInterval().toNanos();
    TimeLimit limit =
        old && own.exists() ? own.killAt(Moments.withGrace(own.dueAt(), job.jobs.machine)) : own;
    job.on(state -> JobTransitions.startedByNode((JobStatus.Staged) state, outline, limit, moment));
    settled();
  }

  /** Gives the job its attempt, with the share that the node has handed over. */
  Attempt takeOver(JobOutline outline, TimeLimit limit) {
    Node node = staging.node();
    Attempt attempt = new Attempt(job, outline, node.asSet(), node.alone());
    Share share = new Share(outline, attempt, 0, node, Set.of());
    attempt.shares().add(share);
    job.attempt = attempt;
    JobFacts.savePlacement(attempt, job.jobs.journal);
    job.jobs.fleet.table().takeOver(share);
    attempt.countNodes();
    attempt.book(limit);
    if (line != null) {
      line.started(staging, attempt.booking());
    }
    return attempt;
  }

  @Override
  public void returned() {
    leaveLine();
    job.on(state -> JobTransitions.returned((JobStatus.Staged) state, job));
    settled();
  }

  @Override
  public void lost(String fault) {
    leaveLine();
    job.on(state -> JobTransitions.stagingLost((JobStatus.Staged) state, fault, job));
    settled();
  }

  @Override
  public long readAhead() {
    return job.readAhead();
  }

  @Override
  public void recall() {
    job.on(state -> JobTransitions.recall(state, job));
  }

  /** What the job's history keeps of an attempt that may have begun. */
  AttemptView past(int restarts, String doubt) {
    Staging.Plan plan = staging.plan();
    Instant sent = Comparators.min(job.time(), job.jobs.machine.loop().wallAt(plan.since()));
    return new AttemptView(
        restarts,
        staging.node().alone(),
        sent,
        Optional.of(job.time()),
        JobState.NODE_FAIL,
        Optional.empty(),
        Optional.of(doubt),
        Optional.of(plan.footprint().amounts()),
        Consumption.UNKNOWN.toUsage());
  }

  /** No place has come free for it in time. */
  void expired() {
    if (line != null) {
      line.stalled();
    }
  }

  private void leaveLine() {
    if (line != null) {
      line.left(staging);
    }
  }

  private void settled() {
    job.jobs.postponed.settled(job);
    job.jobs.recalls.settled(this);
  }

  private JobOutline outline(long attempt, Staging.Plan plan, Instant start) {
    return new JobOutline(
        attempt,
        job.id,
        job.state().restarts().count(),
        job.jobs.launchSpecs.ofAttempt(plan.partition(), job.spec()),
        plan.footprint(),
        false,
        Optional.of(start));
  }

  private TimeLimit limitFrom(long start, JobOutline outline) {
    return TimeLimit.of(
        job.spec(), job.jobs.queue.rules().overTimeLimit(outline.spec()), TimeLimit.NEVER, start);
  }
}
