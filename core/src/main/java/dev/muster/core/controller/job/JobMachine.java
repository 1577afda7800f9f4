package dev.muster.core.controller.job;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Comparators;
import com.google.common.collect.Maps;
import dev.muster.api.ClusterConfig;
import dev.muster.api.Event;
import dev.muster.api.ExitStatus;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.JobUpdate;
import dev.muster.core.controller.count.MemoryBudget;
import dev.muster.core.controller.count.PartRef;
import dev.muster.core.controller.history.History;
import dev.muster.core.controller.job.JobStatus.Completing;
import dev.muster.core.controller.job.JobStatus.Ended;
import dev.muster.core.controller.job.JobStatus.Pending;
import dev.muster.core.controller.job.JobStatus.Running;
import dev.muster.core.shared.journal.Encoding;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Milestone;
import dev.muster.core.shared.loop.ReadAhead;
import dev.muster.core.shared.loop.Subject;
import dev.muster.core.shared.protocol.JobResult;
import dev.muster.core.shared.state.StateMachine;
import dev.muster.core.shared.state.Transition;
import dev.muster.core.shared.view.JobEnd;
import java.time.Instant;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One job, across all its attempts. An array has tasks in place of attempts. Its lifecycle is in
 * {@link JobTransitions}. A queue may hold millions, so each field here counts.
 */
public final class JobMachine extends StateMachine<JobStatus, JobEffects>
    implements Encoding, Situation {
  private static final Map<JobState, Set<JobState>> SUCCESSORS =
      new EnumMap<>(Maps.toMap(EnumSet.allOf(JobState.class), JobState::successors));

  final Jobs jobs;
  final JobId id;

  final QueueEntry entry;
  final @Nullable Lease lease;

  /** The tasks of this job if it is an array, or else null. */
  final @Nullable ArrayTasks tasks;

  /** The tasks of the array that this job is a task of, or null. */
  final @Nullable ArrayTasks siblings;

  /** The latest attempt. It is null while the job is pending, and if it ended so. */
  @Nullable Attempt attempt;

  /** How far its dependency is met. It is null if the job has none, or has started. */
  @Nullable Conditions conditions;

  /** Null while its submission is its only event: see {@link JobHistory}. */
  @Nullable History history;

  /** Null unless it shares the settings that it was submitted with. */
  SharedSettings.@Nullable Entry settings;

  /** False while its stored submission tells its state too: see {@link JobFacts}. */
  boolean hasStateFact;

  /**
   * Whether it was restored as running. The snapshot of its start is then made for whoever asks.
   */
  boolean ranBeforeRestart;

  /** The bytes of its spec that it does not share with other jobs. */
  int specWeight;

  /** The bytes that {@link JobWeights} has charged for it. */
  long charged;

  /** Null while the controller does not remember it. */
  MemoryBudget.@Nullable Use chargedFor;

  // These two belong to Namesakes.
  JobMachine earlierNamesake = this;
  JobMachine laterNamesake = this;

  /** The parts that its spec lacks, while it is one of the {@link StowedJobs}; or else null. */
  @Nullable List<PartRef> stowed;

  // These two are null after a restart, until they are needed: see JobFacts.canStayEncoded.
  private @Nullable JobSpec submittedSpec;
  private @Nullable Instant submitTime;

  private final long submissionCursor;

  /** Null while its terms are those that it was submitted with. */
  private @Nullable Terms changedTerms;

  private @Nullable Milestone<JobInfo> started;
  private @Nullable Milestone<JobEnd> ended;

  JobMachine(
      Jobs jobs,
      JobId id,
      Submission submission,
      @Nullable ArrayTasks siblings,
      Terms terms,
      JobStatus state) {
    super(state);
    this.jobs = jobs;
    this.id = id;
    this.submittedSpec = submission.spec();
    this.submitTime = submission.time();
    this.submissionCursor = submission.cursor();
    this.siblings = siblings;
    this.changedTerms = unlessAsSubmitted(terms);
    this.lease = spec().lease().map(length -> new Lease(this, length)).orElse(null);
    this.tasks =
        siblings == null ? spec().array().map(all -> new ArrayTasks(this, all)).orElse(null) : null;
    this.entry = new QueueEntry(this);
  }

  /** A plain job whose submission stays encoded. */
  JobMachine(Jobs jobs, JobId id, long submissionCursor, JobStatus.Queued state) {
    super(state);
    this.jobs = jobs;
    this.id = id;
    this.submissionCursor = submissionCursor;
    this.siblings = null;
    this.lease = null;
    this.tasks = null;
    this.entry = new QueueEntry(this);
  }

  @Override
  public JobId id() {
    return id;
  }

  /** The spec in force. */
  @Override
  public JobSpec spec() {
    return changedTerms == null ? submittedSpec() : changedTerms.spec();
  }

  @Override
  public long now() {
    return jobs.machine.now();
  }

  @Override
  public Instant time() {
    Instant last = attempt == null ? submitTime() : attempt.lastStamp;
    return Comparators.max(last, jobs.machine.loop().wall());
  }

  @Override
  public boolean isArray() {
    return tasks != null;
  }

  @Override
  public ClusterConfig config() {
    return jobs.machine.config();
  }

  /** Whether the node is one of its latest attempt's. */
  public boolean isOn(String node) {
    return attempt != null && attempt.hosts.contains(node);
  }

  /** Whether it is staged on this node, and so may be running there. */
  public boolean isStagedOn(String node) {
    return state() instanceof JobStatus.Staged staged && staged.attempt().node().equals(node);
  }

  public JobRequests requests() {
    return new JobRequests(this);
  }

  public StepRequests steps() {
    return new StepRequests(this);
  }

  JobState jobState() {
    return state().jobState();
  }

  boolean isEnded() {
    return state() instanceof Ended;
  }

  boolean isHeld() {
    return jobState() == JobState.PENDING && terms().hold() != null;
  }

  @Nullable Instant endTime() {
    return state() instanceof Ended end ? end.endTime() : null;
  }

  Attempt attempt() {
    return requireNonNull(attempt);
  }

  Instant submitTime() {
    readSubmission();
    return requireNonNull(submitTime);
  }

  private JobSpec submittedSpec() {
    readSubmission();
    return requireNonNull(submittedSpec);
  }

  private void readSubmission() {
    if (submittedSpec == null) {
      Submission stored = JobFacts.readSubmission(this);
      submittedSpec = stored.spec();
      submitTime = stored.time();
    }
  }

  void forgetSubmission() {
    submittedSpec = null;
    submitTime = null;
  }

  boolean holdsSpec() {
    return submittedSpec != null;
  }

  Submission submission() {
    return new Submission(submittedSpec(), submitTime(), submissionCursor);
  }

  @Override
  public Terms terms() {
    return changedTerms == null ? Terms.asSubmitted(submittedSpec()) : changedTerms;
  }

  /** How updates have changed its spec, or null if none has. */
  @Nullable JobUpdate changes() {
    return isUpdated() ? JobUpdate.between(submittedSpec(), spec()) : null;
  }

  boolean isUpdated() {
    return changedTerms != null && !spec().equals(submittedSpec());
  }

  /** Changes the submitted spec and the one in force alike, which is no update. */
  void changeSpecs(UnaryOperator<JobSpec> change) {
    JobSpec submitted = change.apply(submittedSpec());
    if (changedTerms != null) {
      changedTerms = new Terms(isUpdated() ? change.apply(spec()) : submitted, changedTerms.hold());
    }
    submittedSpec = submitted;
  }

  void setTerms(Terms terms) {
    if (!terms.equals(terms())) {
      changedTerms = unlessAsSubmitted(terms);
      jobs.journal.touch(this);
    }
  }

  Optional<ExitStatus> exitStatus() {
    return tasks != null ? tasks.exitStatus() : state().exitStatus();
  }

  /** What its function has returned or thrown in the latest attempt, or null. */
  @Nullable JobResult result() {
    return attempt == null ? null : attempt.result;
  }

  /** Whether another attempt follows the present one, unless the job is cancelled first. */
  boolean isToBeRequeued() {
    return state() instanceof Completing ending
        ? AfterAttempt.of(ending, id, spec(), config()) instanceof AfterAttempt.Requeue
        : state().intent().isRequeue();
  }

  /** Whether it is a plain job that has no nodes, and so changes seldom. */
  boolean onlyQueues() {
    return state() instanceof Pending && tasks == null && lease == null && conditions == null;
  }

  Milestone<JobInfo> started() {
    if (started == null) {
      started = new Milestone<>(jobs.machine);
      if (isEnded() || ranBeforeRestart) {
        started.reach(jobs.views.info(this));
      }
    }
    return started;
  }

  /** See {@link ReadAhead}. */
  long readAhead() {
    boolean reached = ended != null && (hasStarted() || ended.isReached());
    int program = submittedSpec == null ? 0 : submittedSpec.program().size();
    return id.value() + state().since() + program + charged + (reached ? 1 : 0);
  }

  boolean hasStarted() {
    return ranBeforeRestart || (started != null && started.isReached());
  }

  /** An ended job keeps no snapshot of its end, but makes one for whoever asks. */
  Milestone<JobEnd> ended() {
    Milestone<JobEnd> end = ended != null ? ended : new Milestone<>(jobs.machine);
    if (!isEnded()) {
      ended = end;
    } else if (ended == null) {
      end.reach(new JobEnd(jobs.views.info(this), result()));
    }
    return end;
  }

  /** Tells whoever waits for the job that it has ended. */
  void reachEnd() {
    if (started != null && !started.isReached()) {
      started.reach(jobs.views.info(this));
    }
    Milestone<JobEnd> end = ended;
    ended = null;
    if (end != null) {
      end.reach(new JobEnd(jobs.views.info(this), result()));
    }
  }

  /** The job is pending again, so a start that it has passed lies ahead once more. */
  void renewStart() {
    ranBeforeRestart = false;
    started = started == null || started.isReached() ? null : started;
  }

  /** Counts a new or stored job that has not ended, and starts its lease and its deadline. */
  void activate() {
    entry.open();
    if (tasks == null) {
      jobs.events.census().jobs.add(jobState(), 1);
    }
    effects().renewLease();
    startTimer();
  }

  void review() {
    on(state -> JobTransitions.review(state, Eligibility.of(this), this));
  }

  void hold(Hold hold) {
    on(state -> JobTransitions.amend(state, terms().alsoWith(hold), hold.reason(), this));
  }

  void cancel(Verdict cause) {
    on(state -> JobTransitions.cancel(state, cause, this));
  }

  void note(@Nullable String node, String message) {
    record(jobs.events.jobNote(id, spec(), node, message));
  }

  void record(Event event) {
    JobHistory.of(this).add(event);
    jobs.weights.update(this);
  }

  @Override
  public void save(Journal journal) {
    if (jobs.remembers(this)) {
      JobFacts.save(this, journal);
    }
  }

  @Override
  public byte[] toBytes() {
    return JobFacts.toBytes(this);
  }

  @Override
  public byte[] toBytes(Fact.Kind kind) {
    return kind == Fact.Kind.JOB_SPEC ? JobFacts.submissionOf(this) : toBytes();
  }

  @Override
  protected Machine machine() {
    return jobs.machine;
  }

  @Override
  protected Subject subject() {
    return Subject.of(id);
  }

  @Override
  protected Journal journal() {
    return jobs.journal;
  }

  @Override
  protected JobEffects effects() {
    return new JobEffects(this);
  }

  @Override
  protected Transition<JobStatus, JobEffects> onDeadline(JobStatus state) {
    if (state instanceof JobStatus.Staged staged) {
      return JobTransitions.recall(state, this).then(e -> e.recallExpired(staged.attempt()));
    }
    return state instanceof Running running
        ? JobTransitions.deadline(running, this)
        : JobTransitions.review(state, Eligibility.of(this), this);
  }

  /** Whether a pending job is in the queue is not stored, so a restart writes none of them. */
  @Override
  protected boolean isStored(JobStatus before, JobStatus after) {
    return !(before instanceof Pending && after instanceof Pending)
        || before.since() != after.since();
  }

  @Override
  protected void entered(JobStatus before, JobStatus after) {
    JobState from = before.jobState();
    JobState next = after.jobState();
    if (from == next) {
      return;
    }
    checkState(
        requireNonNull(SUCCESSORS.get(from)).contains(next),
        "job %s cannot go from %s to %s",
        id,
        from,
        next);
    if (tasks == null) {
      jobs.events.census().jobMoved(from, next, after.since() - before.since());
    }
  }

  private @Nullable Terms unlessAsSubmitted(Terms terms) {
    return terms.equals(Terms.asSubmitted(submittedSpec())) ? null : terms;
  }
}
