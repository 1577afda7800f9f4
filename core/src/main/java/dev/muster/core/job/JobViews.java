package dev.muster.core.job;

import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Ints;
import dev.muster.api.Explanation;
import dev.muster.api.HostList;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Page;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.Wait;
import dev.muster.api.spi.Address;
import dev.muster.core.event.ExplanationView;
import dev.muster.core.event.PageView;
import dev.muster.core.event.WaitView;
import dev.muster.core.loop.Text;
import dev.muster.core.node.NodeWaits;
import dev.muster.core.node.Share;
import dev.muster.core.protocol.SpecCodec;
import dev.muster.core.stream.Ownership;
import dev.muster.core.view.JobHandle;
import dev.muster.core.view.JobView;
import dev.muster.core.view.QueryFilter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Handles, snapshots and explanations of jobs. */
public final class JobViews {
  private final Jobs jobs;

  JobViews(Jobs jobs) {
    this.jobs = jobs;
  }

  public Job handle(JobMachine job) {
    return new JobHandle(job.id, job.started.view(), job.ended.view());
  }

  public JobInfo info(JobMachine job) {
    return info(job, job.spec);
  }

  /** What this caller may see. */
  public JobInfo info(JobMachine job, Address caller) {
    return info(job, Ownership.permits(caller, job.spec) ? job.spec : SpecCodec.outline(job.spec));
  }

  private JobInfo info(JobMachine job, JobSpec shown) {
    Optional<Attempt> attempt = Optional.ofNullable(job.attempt);
    return new JobView(
        job.id,
        shown,
        job.state,
        Optional.ofNullable(job.state == JobState.PENDING ? pendingReason(job) : job.reason),
        attempt.flatMap(latest -> latest.exitStatus),
        job.restarts,
        job.held,
        attempt.map(latest -> latest.hosts).orElse(HostList.empty()),
        attempt
            .map(
                latest ->
                    Collections.unmodifiableList(Ints.asList(latest.outline().footprint().cpus())))
            .orElse(List.of()),
        job.submitTime,
        attempt.map(latest -> latest.startTime),
        Optional.ofNullable(job.endTime),
        attempt.map(latest -> latest.steps.infos()).orElse(List.of()));
  }

  public Page<JobInfo> page(JobQuery query, Address caller) {
    Predicate<JobMachine> matches = job -> QueryFilter.matches(query, job.state, job.spec);
    return PageView.of(jobs.byId, query.after(), query.limit(), matches, job -> info(job, caller));
  }

  public Explanation explain(JobMachine job) {
    return new ExplanationView(
        headline(job), job.state.name(), waits(job), job.history.events(), job.history.evidence());
  }

  public Explanation explain(JobMachine job, StepId id) {
    StepInfo step = job.step(id).info();
    return new ExplanationView(
        step.toString(),
        step.state().name(),
        requireNonNull(job.attempt).steps.waitsOf(id),
        job.history.events().stream()
            .filter(event -> event.step().equals(Optional.of(id)))
            .toList(),
        job.history.evidence());
  }

  /** The waits of all jobs, made one job at a time. */
  public Stream<Wait> allWaits() {
    return jobs.byId.values().stream()
        .filter(job -> !job.state.isEnded())
        .flatMap(job -> waits(job).stream());
  }

  private String headline(JobMachine job) {
    String is = "Job " + job.id + " is " + job.state;
    Attempt attempt = job.attempt;
    if (attempt == null || job.state.isEnded()) {
      return is + (job.reason == null ? "" : ": " + job.reason);
    }
    if (job.state != JobState.COMPLETING) {
      return is + " on " + attempt.hosts;
    }
    int all = attempt.hosts.size();
    String released =
        (all - attempt.nodesAwaited)
            + " of "
            + Text.count(all, "node")
            + (all == 1 ? " is" : " are");
    return is + (job.reason == null ? "" : " (" + job.reason + ")") + ": " + released + " released";
  }

  private String pendingReason(JobMachine job) {
    Wait wait = queueWait(job);
    return wait.detail() + (job.reason == null ? "" : "; " + job.reason);
  }

  private List<Wait> waits(JobMachine job) {
    Attempt attempt = job.attempt;
    if (job.state.isEnded()) {
      return List.of();
    }
    List<Wait> waits =
        attempt == null ? new ArrayList<>(List.of(queueWait(job))) : waits(job, attempt);
    if (job.lease != null && job.state != JobState.COMPLETING) {
      job.lease.describe(job.id).ifPresent(waits::add);
    }
    return waits;
  }

  private List<Wait> waits(JobMachine job, Attempt attempt) {
    List<Wait> waits = new ArrayList<>();
    if (job.state == JobState.RUNNING) {
      WaitView.Builder running = wait(job, Wait.Kind.RUNNING);
      waits.add(
          attempt.limitAt == 0
              ? running.open("it has no time limit")
              : running.until(attempt.limitAt, "it will be killed"));
    }
    attempt.shares().stream()
        .filter(Share::isAwaited)
        .forEach(share -> addWaitsOn(share, job, attempt, waits));
    if (job.state != JobState.COMPLETING) {
      attempt.steps.addWaits(waits);
    }
    return waits;
  }

  private void addWaitsOn(Share share, JobMachine job, Attempt attempt, List<Wait> waits) {
    NodeWaits nodes = jobs.fleet.waits();
    if (share.isWaiting()) {
      waits.addAll(nodes.comingUpFor(share));
      return;
    }
    List<Wait> reported = nodes.reportedWaits(share);
    waits.addAll(reported);
    boolean completing = job.state == JobState.COMPLETING;
    boolean explained = reported.stream().anyMatch(wait -> wait.deadline().isPresent());
    if (nodes.isSilent(share) || (!explained && (completing || attempt.awaitsProlog(share)))) {
      String what =
          completing
              ? "the end of its cleanup"
              : attempt.awaitsProlog(share) ? "the end of its prolog" : "a heartbeat";
      waits.add(
          nodes.answerOwed(share, what, job.stateSince, attempt.order, wait -> wait.job(job.id)));
    }
  }

  private Wait queueWait(JobMachine job) {
    if (job.held) {
      return wait(job, Wait.Kind.HELD)
          .detail("held on request")
          .open("it can start once it is released");
    }
    if (job.backOffUntil > jobs.machine.now()) {
      return wait(job, Wait.Kind.BACK_OFF)
          .detail("it keeps failing")
          .until(job.backOffUntil, "it will be queued again");
    }
    if (jobs.queue.isParked(job)) {
      String detail =
          jobs.placer
              .whyItNeverFits(job.spec)
              .orElseGet(
                  () -> "not in service: " + jobs.placer.suitableNodesOutOfService(job.spec));
      return wait(job, Wait.Kind.NODES_UNAVAILABLE)
          .detail(detail)
          .open("it can start once enough nodes are in service");
    }
    return jobs.queue
        .ahead(job)
        .map(
            first ->
                wait(job, Wait.Kind.PRIORITY)
                    .detail("job " + first.id + " is first in the queue")
                    .open("it starts after the jobs ahead of it"))
        .orElseGet(
            () ->
                wait(job, Wait.Kind.RESOURCES)
                    .detail(jobs.placer.whyItWaits(job.spec))
                    .open("it is next to start"));
  }

  private WaitView.Builder wait(JobMachine job, Wait.Kind kind) {
    return WaitView.of(jobs.machine.loop(), kind, job.stateSince).job(job.id);
  }
}
