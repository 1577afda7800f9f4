package dev.muster.core.controller.job;

import com.google.common.collect.Iterables;
import com.google.common.math.LongMath;
import dev.muster.api.Dependency;
import dev.muster.api.Explanation;
import dev.muster.api.HostList;
import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobState;
import dev.muster.api.OutputQuery;
import dev.muster.api.Page;
import dev.muster.api.PendingReason;
import dev.muster.api.Progress;
import dev.muster.api.QueueStanding;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.Usage;
import dev.muster.api.Wait;
import dev.muster.api.WorkSpec;
import dev.muster.api.spi.Address;
import dev.muster.core.controller.count.PartRef;
import dev.muster.core.controller.count.Weights;
import dev.muster.core.controller.job.JobStatus.Grace;
import dev.muster.core.controller.job.JobStatus.Pending;
import dev.muster.core.controller.job.JobStatus.Running;
import dev.muster.core.controller.node.NodeWaits;
import dev.muster.core.controller.node.Orders;
import dev.muster.core.controller.node.Share;
import dev.muster.core.controller.queue.Diagnosis;
import dev.muster.core.controller.queue.Obstacle;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Footprint;
import dev.muster.core.shared.session.MadeUpKeys;
import dev.muster.core.shared.stream.OutputFinder;
import dev.muster.core.shared.view.AttemptView;
import dev.muster.core.shared.view.ExplanationView;
import dev.muster.core.shared.view.JobHandle;
import dev.muster.core.shared.view.JobView;
import dev.muster.core.shared.view.PageView;
import dev.muster.core.shared.view.Visibility;
import dev.muster.core.shared.view.WaitView;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Handles, snapshots and explanations of jobs. */
public final class JobViews {
  private final Jobs jobs;

  JobViews(Jobs jobs) {
    this.jobs = jobs;
  }

  public Job handle(JobMachine job) {
    JobHandle handle =
        new JobHandle.Local(
            job.id, jobs.machine.promises().scheduler(), job.started().view(), job.ended().view());
    return job.stowed == null ? handle : new JobHandle.Stowed(handle);
  }

  public JobInfo info(JobMachine job) {
    return job.jobState() == JobState.PENDING
        ? pendingView(job, true, new Diagnosis(jobs.queue))
        : view(job, job.state().reason(), null);
  }

  public JobInfo info(JobMachine job, Visibility visible) {
    return info(job, visible, new Diagnosis(jobs.queue));
  }

  private JobInfo info(JobMachine job, Visibility visible, Diagnosis diagnosis) {
    return visible.of(
        job.state() instanceof Pending
            ? pendingView(job, visible.owns(job.spec().user()), diagnosis)
            : view(job, job.state().reason(), null));
  }

  private JobInfo view(JobMachine job, @Nullable String reason, @Nullable QueueStanding standing) {
    Attempt attempt = job.attempt;
    Footprint held = attempt == null ? null : attempt.outline().footprint();
    List<String> partitions =
        (attempt == null ? job.spec() : attempt.outline().spec()).partitions();
    return new JobView(
        job.id,
        MadeUpKeys.hide(job.spec()),
        job.jobState(),
        Optional.ofNullable(reason),
        job.exitStatus(),
        job.state().restarts().count(),
        job.isHeld(),
        attempt == null ? HostList.empty() : attempt.hosts,
        held == null ? List.of() : Footprint.listOf(held.cpus()),
        partitions.isEmpty() ? Optional.empty() : Optional.of(partitions.get(0)),
        held == null ? List.of() : held.resourcesInAll(),
        Optional.ofNullable(job.tasks).map(ArrayTasks::progress),
        job.submitTime(),
        job.tasks != null
            ? job.tasks.summary().startTime()
            : Optional.ofNullable(attempt == null ? null : attempt.startTime),
        Optional.ofNullable(job.endTime()),
        attempt == null ? List.of() : attempt.steps.infos(),
        job.state().restarts().retries(),
        earlierAttempts(job),
        JobHistory.progress(job),
        Optional.ofNullable(standing),
        attempt != null && job.jobState() == JobState.COMPLETING
            ? released(attempt)
            : HostList.empty(),
        held == null ? List.of() : Footprint.listOf(held.memoryMb()),
        attempt == null ? Usage.NONE : attempt.steps.usage());
  }

  private static HostList released(Attempt attempt) {
    return HostList.of(
        attempt.shares().stream()
            .filter(share -> !share.isAwaited())
            .map(share -> attempt.hosts.get(share.rank()))
            .toList());
  }

  /** A follower asks every second, so this leaves out the costly reason of a pending job. */
  public OutputFinder output(JobMachine job, OutputQuery query) {
    return new OutputFinder(query, view(job, null, null), JobHistory.logs(job));
  }

  public Page<JobInfo> page(JobQuery query, Address caller, Visibility visible) {
    Diagnosis diagnosis = new Diagnosis(jobs.queue, query.wantsEstimates());
    return page(
        query,
        query.limit(),
        // The host shares the controller's objects, but for what has to be read for it.
        job ->
            caller.equals(Address.CONTROLLER) && (job.stowed == null || !query.wantsWholeSpecs())
                ? 0
                : weigh(job, query),
        job -> visible.listed(info(job, visible, diagnosis), query));
  }

  /** The ids of as many matches as can be found in one turn. */
  public Page<Long> ids(JobQuery query) {
    return page(query, Integer.MAX_VALUE, job -> 0, job -> job.id.value());
  }

  private <T> Page<T> page(
      JobQuery query, int limit, ToLongFunction<JobMachine> weight, Function<JobMachine, T> view) {
    long first = query.first().value();
    long last = query.last().value();
    return PageView.of(
        seen ->
            query.isNewestFirst()
                ? jobs.byId.between(
                    first,
                    seen.isEmpty()
                        ? last
                        : Math.min(last, LongMath.saturatedSubtract(seen.getAsLong(), 1)),
                    true)
                : jobs.byId.between(
                    seen.isEmpty()
                        ? first
                        : Math.max(first, LongMath.saturatedAdd(seen.getAsLong(), 1)),
                    last,
                    false),
        job -> job.id.value(),
        query.after(),
        limit,
        job -> query.matches(job.jobState(), job.spec(), job.submitTime(), job.endTime()),
        weight,
        view);
  }

  private static long weigh(JobMachine job, JobQuery query) {
    WorkSpec spec = job.spec();
    return (query.wantsWholeSpecs() ? Weights.ofWhole(spec) : Weights.of(spec))
        + (query.wantsWholeSpecs() && job.stowed != null ? PartRef.weightOf(job.stowed) : 0)
        + (job.tasks == null ? 0 : job.tasks.progressBytes())
        + earlierAttempts(job).stream().mapToLong(Weights::of).sum();
  }

  private static List<AttemptView> earlierAttempts(JobMachine job) {
    return job.history == null ? List.of() : job.history.attempts();
  }

  public Explanation explain(JobMachine job) {
    Optional<Diagnosis.Forecast> forecast =
        job.jobState() == JobState.PENDING ? Optional.of(forecast(job)) : Optional.empty();
    return new ExplanationView(
        headline(job) + progress(job),
        job.jobState().name(),
        waits(job, pending -> forecast.orElseThrow().obstacle()),
        forecast.flatMap(
            known -> known.start().stream().mapToObj(jobs.machine.loop()::wallAt).findFirst()),
        JobHistory.events(job),
        JobHistory.evidence(job));
  }

  public Explanation explain(JobMachine job, StepId id) {
    StepInfo step = job.steps().get(id).info();
    return new ExplanationView(
        step.toString(),
        step.state().name(),
        job.attempt().steps.waitsOf(id),
        Optional.empty(),
        JobHistory.events(job).stream()
            .filter(event -> event.step().equals(Optional.of(id)))
            .toList(),
        JobHistory.evidence(job));
  }

  /**
   * Gives the waits of jobs from an id on, and returns the id to go on from. It looks at so many
   * jobs and nodes of theirs, and may leave out waits that began at a time that is not wanted.
   */
  public OptionalLong waitsFrom(
      long id, int count, Predicate<Instant> wanted, Consumer<Wait> found) {
    Diagnosis diagnosis = new Diagnosis(jobs.queue);
    int left = count;
    for (JobMachine job : jobs.byId.between(id, Long.MAX_VALUE, false)) {
      if (left <= 0) {
        return OptionalLong.of(job.id.value());
      }
      left -= job.attempt == null ? 1 : 1 + job.attempt.shares().size();
      if (!job.onlyQueues() || wanted.test(jobs.machine.loop().wallAt(job.state().since()))) {
        waits(job, pending -> obstacle(pending, diagnosis)).forEach(found);
      }
    }
    return OptionalLong.empty();
  }

  private String progress(JobMachine job) {
    Progress latest = JobHistory.progress(job).orElse(null);
    if (latest == null || job.jobState() == JobState.COMPLETED) {
      return "";
    }
    String age = Text.duration(Duration.between(latest.time(), jobs.machine.loop().wall()));
    return (job.isEnded() ? ". Its last progress was " : ". Its progress " + age + " ago was ")
        + latest;
  }

  private String headline(JobMachine job) {
    String ofArray = job.tasks == null ? "" : " (an array, with " + job.tasks.progress() + ")";
    String is = "Job " + job.id + " is " + job.jobState() + ofArray;
    String reason = job.state().reason();
    Attempt attempt = job.attempt;
    if (attempt == null || job.isEnded()) {
      return reason == null ? is : is + ": " + reason;
    } else if (job.jobState() != JobState.COMPLETING) {
      return is + " on " + attempt.hosts;
    }
    int all = attempt.hosts.size();
    String nodes = (all - attempt.nodesAwaited()) + " of " + Text.count(all, "node");
    String released = nodes + (all == 1 ? " is released" : " are released");
    return is + (reason == null ? "" : " (" + reason + ")") + ": " + released;
  }

  /** Its owner also learns why it was requeued. */
  private JobInfo pendingView(JobMachine job, boolean forOwner, Diagnosis diagnosis) {
    Obstacle obstacle = obstacle(job, diagnosis);
    JobMachine queued = queued(job);
    // A task that stands behind its siblings waits for whatever they do.
    boolean behindSiblings = queued != job && obstacle.reason() == PendingReason.PRIORITY;
    PendingReason reason = (behindSiblings ? obstacle(queued, diagnosis) : obstacle).reason();
    Dependency open = queued.conditions == null ? Dependency.NONE : queued.conditions.remaining();
    return view(
        job,
        obstacle.detail()
            + (job.state().reason() == null || !forOwner ? "" : "; " + job.state().reason()),
        diagnosis.standing(queued.entry, reason, open));
  }

  private List<Wait> waits(JobMachine job, Function<JobMachine, Obstacle> obstacle) {
    Attempt attempt = job.attempt;
    if (job.isEnded()) {
      return List.of();
    }
    if (job.tasks != null && job.jobState() != JobState.PENDING) {
      return List.of(wait(job, Wait.Kind.RUNNING).open("it ends with the last of its tasks"));
    }
    if (job.state() instanceof JobStatus.Staged staged && staged.isRecalled()) {
      return List.of(
          jobs.fleet.waits().answerOwed(staged.attempt().staging(), staged.recalledAt()));
    }
    List<Wait> waits =
        attempt == null
            ? new ArrayList<>(List.of(wait(job, obstacle.apply(job))))
            : waits(job, attempt);
    if (job.lease != null && job.jobState() != JobState.COMPLETING) {
      job.lease.describe().ifPresent(waits::add);
    }
    return waits;
  }

  private List<Wait> waits(JobMachine job, Attempt attempt) {
    List<Wait> waits = new ArrayList<>();
    if (job.state() instanceof Running running) {
      WaitView.Builder wait = wait(job, Wait.Kind.RUNNING);
      waits.add(
          running.limit().exists()
              ? wait.until(running.limit().killAt(), "it will be killed")
              : wait.open("it has no time limit"));
      Grace grace = running.grace();
      if (grace != null) {
        waits.add(
            WaitView.of(jobs.machine.loop(), Wait.Kind.PREEMPTION, grace.since())
                .job(job.id)
                .detail(grace.verdict().reason())
                .until(grace.until(), "it will be killed"));
      }
    }
    if (attempt.partsWait != null) {
      waits.add(attempt.partsWait.describe());
    }
    if (attempt.hook != null) {
      waits.add(attempt.hook.describe());
    }
    for (Share share : Iterables.filter(attempt.shares(), Share::isAwaited)) {
      addWaitsOn(share, job, attempt, waits);
    }
    if (job.jobState() != JobState.COMPLETING) {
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
    Orders.Dispatch limit = attempt.changedLimit == null ? null : attempt.changedLimit.order;
    if (limit != null && limit.awaits(share.node())) {
      String what = WaitView.ORDER + "with its new time limit";
      waits.add(nodes.answerOwed(share, what, job.now(), limit, wait -> wait.job(job.id)));
    }
    boolean completing = job.jobState() == JobState.COMPLETING;
    boolean inProlog = attempt.awaitedPrologs.get(share.rank());
    boolean explained = reported.stream().anyMatch(wait -> wait.deadline().isPresent());
    if (nodes.isSilent(share) || (!explained && (completing || inProlog))) {
      String phase = completing ? "cleanup" : "prolog";
      String what = completing || inProlog ? "the end of its " + phase : "a heartbeat";
      long since = job.state().since();
      waits.add(nodes.answerOwed(share, what, since, attempt.order, wait -> wait.job(job.id)));
    }
  }

  private Obstacle obstacle(JobMachine job, Diagnosis diagnosis) {
    Optional<Obstacle> outside = outsideQueue(job);
    if (outside.isPresent()) {
      return outside.get();
    }
    Obstacle inQueue = diagnosis.of(queued(job).entry);
    Optional<JobId> next = siblingAhead(job);
    if (next.isEmpty()) {
      return inQueue;
    }
    String detail =
        "task " + next.get() + " is the next of its array, and waits: " + inQueue.detail();
    return new Obstacle(
        PendingReason.PRIORITY, detail, "it starts after the array's earlier tasks");
  }

  private Diagnosis.Forecast forecast(JobMachine job) {
    Diagnosis diagnosis = new Diagnosis(jobs.queue);
    if (siblingAhead(job).isPresent() || job.state() instanceof JobStatus.Staged) {
      // The array's estimate is that of its next task, and a staged job has left the queue.
      return new Diagnosis.Forecast(obstacle(job, diagnosis), OptionalLong.empty());
    }
    return outsideQueue(job)
        .map(obstacle -> diagnosis.forecast(queued(job).entry, obstacle))
        .orElseGet(() -> diagnosis.forecast(queued(job).entry));
  }

  private Optional<JobId> siblingAhead(JobMachine job) {
    return job.siblings == null || queued(job) == job
        ? Optional.empty()
        : job.siblings.aheadOf(job);
  }

  private static Obstacle obstacle(JobStatus.Staged job) {
    String where = "it is staged on " + job.attempt().node();
    if (!job.isRecalled()) {
      return new Obstacle(
          PendingReason.RESOURCES,
          where + ", and starts when a job like it ends there",
          "it will be recalled to the queue",
          job.deadline());
    }
    String why = job.cancelled() == null ? "recalled" : "cancelled";
    return new Obstacle(
        PendingReason.RESOURCES,
        where + ", and was " + why,
        "the node will say whether it has started");
  }

  private Optional<Obstacle> outsideQueue(JobMachine job) {
    if (job.state() instanceof JobStatus.Staged staged) {
      return Optional.of(obstacle(staged));
    }
    JobMachine queued = queued(job);
    Optional<Obstacle> found = Eligibility.obstacle(queued, queued.state().deadline());
    if (found.isEmpty()
        && job.siblings != null
        && queued != job
        && job.siblings.awaitsLeader(job)) {
      return Optional.of(job.siblings.correspondence());
    }
    return found;
  }

  /** A task with no record waits as part of its array. */
  private JobMachine queued(JobMachine job) {
    return job.siblings == null || jobs.remembers(job) ? job : job.siblings.array;
  }

  private Wait wait(JobMachine job, Obstacle obstacle) {
    WaitView.Builder wait = wait(job, obstacle.kind()).detail(obstacle.detail());
    return obstacle.until() == 0
        ? wait.open(obstacle.outcome())
        : wait.until(obstacle.until(), obstacle.outcome());
  }

  private WaitView.Builder wait(JobMachine job, Wait.Kind kind) {
    return WaitView.of(jobs.machine.loop(), kind, job.state().since()).job(job.id);
  }
}
