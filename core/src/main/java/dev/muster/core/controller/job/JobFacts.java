package dev.muster.core.controller.job;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import dev.muster.api.ExitStatus;
import dev.muster.api.HostList;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.JobUpdate;
import dev.muster.core.controller.count.PartRef;
import dev.muster.core.controller.history.History;
import dev.muster.core.controller.job.JobStatus.AwaitingNodes;
import dev.muster.core.controller.job.JobStatus.AwaitingPrologs;
import dev.muster.core.controller.job.JobStatus.Blocked;
import dev.muster.core.controller.job.JobStatus.Completing;
import dev.muster.core.controller.job.JobStatus.Decided;
import dev.muster.core.controller.job.JobStatus.Ended;
import dev.muster.core.controller.job.JobStatus.Grace;
import dev.muster.core.controller.job.JobStatus.Queued;
import dev.muster.core.controller.job.JobStatus.Restarts;
import dev.muster.core.controller.job.JobStatus.Running;
import dev.muster.core.controller.job.JobStatus.TasksStarted;
import dev.muster.core.controller.node.NodeTable;
import dev.muster.core.shared.journal.Encoding;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.Footprint;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.JobResult;
import dev.muster.core.shared.protocol.Moments;
import dev.muster.core.shared.protocol.SpecPart;
import dev.muster.core.shared.state.State;
import dev.muster.core.shared.tree.Consumption;
import dev.muster.core.shared.tree.NodeSet;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Fields;
import dev.muster.core.shared.wire.WireException;
import java.time.Instant;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Writes jobs and their attempts to the journal, and reads them back. */
public final class JobFacts {
  private static final Codec<StoredSubmission> SUBMISSION =
      Codec.fields(
          f ->
              new StoredSubmission(
                  f.field(SharedSettings.Stored.CODEC, StoredSubmission::spec),
                  f.field(Codec.INSTANT, StoredSubmission::time),
                  f.int64(StoredSubmission::cursor),
                  f.added(SpecPart.IDS, StoredSubmission::parts, List.of()),
                  f.added(PartRef.LIST, StoredSubmission::stowed, List.of()),
                  f.trailing(Codec.LONG, StoredSubmission::pendingSince)));
  private static final Codec<Verdict> VERDICT =
      Codec.record(
          f ->
              new Verdict(
                  f.constant(JobState.class, Verdict::state),
                  f.text(Verdict::reason),
                  f.flag(Verdict::nodeFault),
                  f.hasMore() && f.flag(Verdict::retryable)));

  private static final Codec<Hold> HOLD =
      Codec.record(f -> new Hold(f.text(Hold::reason), f.flag(Hold::ofAdministrator)));

  private static final Codec<ArrayTasks.Summary> ARRAY =
      Codec.record(
          f ->
              new ArrayTasks.Summary(
                  f.nullable(VERDICT, ArrayTasks.Summary::worst),
                  f.optional(Codecs.STATUS, ArrayTasks.Summary::worstStatus),
                  f.optional(Codec.INSTANT, ArrayTasks.Summary::startTime)));

  private static final Codec<StoredNodes> NODES =
      Codec.fields(
          f ->
              new StoredNodes(
                  f.int64(StoredNodes::attempt),
                  f.text(StoredNodes::partition),
                  f.field(Footprint.CODEC, StoredNodes::footprint),
                  f.flag(StoredNodes::runsPrologs),
                  f.field(Codec.INTS, StoredNodes::indexes),
                  f.field(Codec.INSTANT, StoredNodes::startTime)));

  /**
   * Its spec has blanks for the parts that it names, which are facts or else stowed.
   *
   * @param pendingSince present while nothing has happened to the job, which then has no fact for
   *     its state. Once it has one, that counts
   */
  record StoredSubmission(
      SharedSettings.Stored spec,
      Instant time,
      long cursor,
      List<UUID> parts,
      List<PartRef> stowed,
      Optional<Long> pendingSince) {}

  /** The part of an attempt that never changes, and may be large. */
  private record StoredNodes(
      long attempt,
      String partition,
      Footprint footprint,
      boolean runsPrologs,
      List<Integer> indexes,
      Instant startTime) {}

  private record StoredAttempt(
      Optional<ExitStatus> exitStatus,
      @Nullable Verdict verdict,
      StoredTimes times,
      BitSet awaitedPrologs,
      Instant lastStamp,
      int nextStep,
      boolean owesControllerProlog,
      int limitChanges,
      boolean hasResult,
      @Nullable Consumption used) {}

  /** A moment is 0 where there is none. */
  private record StoredTimes(
      boolean endsWithReservation,
      boolean warned,
      boolean ran,
      long dueAt,
      long graceBegan,
      long graceEnds,
      @Nullable Verdict preemption,
      long overtime) {}

  private JobFacts() {}

  static void saveSpec(JobMachine job, Journal journal) {
    job.jobs.parts.store(job.spec());
    journal.putLive(Fact.Kind.JOB_SPEC.of(job.id.value()), job);
  }

  /** The parts that a stored submission refers to. */
  public static List<UUID> partsOf(byte[] submission) {
    return SUBMISSION.fromBytes(submission).parts;
  }

  /** The fact with the settings that it shares, if it does. */
  public static Optional<Fact> settingsOf(byte[] submission) {
    return SUBMISSION.fromBytes(submission).spec.settings();
  }

  /** Whether a stored submission needs no fact for its job's state beside it. */
  public static boolean standsAlone(byte[] submission) {
    return SUBMISSION.fromBytes(submission).pendingSince.isPresent();
  }

  /** The same for those in the store's table of parts. */
  public static List<PartRef> stowedPartsOf(byte[] submission) {
    return SUBMISSION.fromBytes(submission).stowed;
  }

  static void savePlacement(Attempt attempt, Journal journal) {
    JobOutline outline = attempt.outline();
    journal.put(
        Fact.Kind.ATTEMPT.of(outline.id().value()),
        () ->
            NODES.toBytes(
                new StoredNodes(
                    outline.attempt(),
                    outline.spec().partitions().stream().findFirst().orElse(""),
                    outline.footprint(),
                    outline.awaitsProlog(),
                    Lists.transform(attempt.shares(), share -> share.node().index()),
                    attempt.startTime)));
  }

  static void saveResult(JobId job, JobResult result, Journal journal) {
    journal.putLive(Fact.Kind.JOB_RESULT.of(job.value()), () -> JobResult.CODEC.toBytes(result));
  }

  static void save(JobMachine job, Journal journal) {
    Fact fact = Fact.Kind.JOB.of(job.id.value());
    job.hasStateFact = true;
    if (job.onlyQueues()) {
      journal.putLive(fact, job);
    } else {
      journal.put(fact, job);
    }
  }

  static byte[] submissionOf(JobMachine job) {
    return encodeSubmission(job, SpecPart.of(job.submission().spec()));
  }

  static byte[] toBytes(JobMachine job) {
    return layout(job.jobs, job.id, job.submission(), job.siblings, null).toBytes(job);
  }

  static void erase(JobMachine job, Journal journal) {
    if (!journal.isKept()) {
      return;
    }
    journal.remove(Fact.Kind.JOB_SPEC.of(job.id.value()));
    journal.remove(Fact.Kind.JOB.of(job.id.value()));
    if (job.history != null) {
      job.history.erase();
    }
    if (job.tasks != null) {
      job.tasks.bits.erase();
    }
    if (job.attempt != null) {
      erase(job.attempt, journal);
    }
  }

  static void erase(Attempt attempt, Journal journal) {
    journal.remove(Fact.Kind.ATTEMPT.of(attempt.outline().id().value()));
    if (attempt.result != null) {
      journal.remove(Fact.Kind.JOB_RESULT.of(attempt.outline().id().value()));
    }
    attempt.steps.erase();
  }

  /** The submission of a job that has no fact for its state and no history, or else null. */
  static @Nullable StoredSubmission submissionAlone(Recovered stored, long id) {
    return stored.hasAny(Fact.Kind.JOB, id) || stored.hasAny(Fact.Kind.EVENT, id)
        ? null
        : stored.get(Fact.Kind.JOB_SPEC.of(id), SUBMISSION);
  }

  /** Reads a job. A task has no spec of its own, so its array must have been read before it. */
  static JobMachine restore(Jobs jobs, Recovered stored, long id) {
    byte[] state = stored.find(Fact.Kind.JOB.of(id), Codec.REST).orElse(null);
    ArrayTasks siblings = jobs.arrayAround(id);
    JobMachine job;
    if (siblings == null) {
      Fact fact = Fact.Kind.JOB_SPEC.of(id);
      StoredSubmission it = stored.get(fact, SUBMISSION);
      SharedSettings.Entry settings = jobs.settings.restore(it.spec);
      JobSpec spec = jobs.parts.resolve(it.spec.spec(settings), it.parts);
      Submission submission = new Submission(PartRef.abridge(it.stowed, spec), it.time, it.cursor);
      job =
          state == null && it.pendingSince.isPresent()
              ? justSubmitted(jobs, JobId.of(id), submission, it.pendingSince.get())
              : layout(jobs, JobId.of(id), submission, null, stored).fromBytes(required(state));
      job.settings = settings;
      job.hasStateFact = state != null;
      job.specWeight = JobWeights.weigh(spec);
      job.stowed = it.stowed.isEmpty() ? null : jobs.stowed.stored.restore(it.stowed);
      if (!canStayEncoded(job)) {
        // A spec that was stored whole stays so, which spares an upgrade from writing it anew.
        boolean isWhole = it.parts.isEmpty() && !SpecPart.of(submission.spec()).isEmpty();
        jobs.journal.restored(fact, isWhole ? wholeSubmissionOf(job) : job);
      }
    } else {
      JobId task = siblings.array.id.task((int) (id - siblings.array.id.value() - 1));
      job = layout(jobs, task, siblings.submission(), siblings, stored).fromBytes(required(state));
      job.hasStateFact = true;
    }
    if (stored.hasAny(Fact.Kind.EVENT, id)) {
      job.history = new History(jobs.journal, id);
      job.history.restore(stored);
    }
    if (job.hasStateFact && job.onlyQueues()) {
      jobs.journal.restored(Fact.Kind.JOB.of(id), job);
    }
    return job;
  }

  /**
   * Whether a job that has been read back needs only its stored submission until its turn comes.
   * That is one object, where its spec is five or more that the collector would have to copy. One
   * that waits for a reservation may have to end at once, and is looked for when that does.
   */
  static boolean canStayEncoded(JobMachine job) {
    return !job.hasStateFact && job.settings != null && job.spec().reservation().isEmpty();
  }

  /** Reads the submission of such a job again, and lets go of its bytes. */
  static Submission readSubmission(JobMachine job) {
    Fact fact = Fact.Kind.JOB_SPEC.of(job.id.value());
    StoredSubmission it = job.jobs.journal.get(fact, SUBMISSION);
    job.jobs.journal.restored(fact, job);
    JobSpec spec = job.jobs.parts.resolve(it.spec.spec(job.settings), it.parts);
    return new Submission(PartRef.abridge(it.stowed, spec), it.time, it.cursor);
  }

  private static JobMachine justSubmitted(Jobs jobs, JobId id, Submission of, long since) {
    JobStatus state = stateWithoutFact(Moments.past(since, jobs.machine));
    return new JobMachine(jobs, id, of, null, Terms.asSubmitted(of.spec()), state);
  }

  /** The state of a job whose submission is its only fact. */
  static Queued stateWithoutFact(long since) {
    return new Queued(Restarts.NONE, since);
  }

  private static byte[] required(byte @Nullable [] state) {
    if (state == null) {
      throw new WireException("its state is missing");
    }
    return state;
  }

  private static Encoding wholeSubmissionOf(JobMachine job) {
    return () -> encodeSubmission(job, List.of());
  }

  private static byte[] encodeSubmission(JobMachine job, List<SpecPart> parts) {
    Submission it = job.submission();
    List<PartRef> stowed = job.stowed == null ? List.of() : job.stowed;
    JobSpec rest = PartRef.blank(stowed, SpecPart.remove(parts, it.spec()));
    return SUBMISSION.toBytes(
        new StoredSubmission(
            SharedSettings.Stored.of(rest, job.settings),
            it.time(),
            it.cursor(),
            Lists.transform(parts, SpecPart::id),
            stowed,
            job.hasStateFact || !job.onlyQueues()
                ? Optional.empty()
                : Optional.of(Moments.millis(job.state().since(), job.jobs.machine))));
  }

  /** The layout of a job's state. Only reading needs the other stored facts. */
  private static Codec<JobMachine> layout(
      Jobs jobs, JobId id, Submission of, @Nullable ArrayTasks siblings, @Nullable Recovered all) {
    Machine clock = jobs.machine;
    boolean isArray = siblings == null && of.spec().array().isPresent();
    return Codec.fields(
        f -> {
          JobState state = f.constant(JobState.class, JobMachine::jobState);
          long since = Moments.past(f, clock, job -> job.state().since());
          boolean held = f.flag(JobMachine::isHeld);
          int count = f.int32(job -> job.state().restarts().count());
          int faults = f.int32(job -> job.state().restarts().faults());
          String reason = f.nullable(Codec.TEXT, job -> job.state().reason());
          Instant endTime = f.nullable(Codec.INSTANT, JobMachine::endTime);
          Intent intent =
              new Intent(
                  f.constant(Intent.Kind.class, job -> job.state().intent().kind()),
                  f.field(VERDICT, JobFacts::causeOf));
          long backOffUntil =
              f.flag(job -> job.state().backOffUntil() > clock.now())
                  ? Moments.deadline(f, clock, job -> job.state().backOffUntil())
                  : 0;
          StoredAttempt attempt =
              f.flag(job -> job.attempt != null) ? f.group(g -> attempt(g, clock)) : null;
          Conditions.Progress progress =
              f.flag(job -> job.conditions != null)
                  ? f.field(progress(clock), job -> requireNonNull(job.conditions).progress())
                  : null;
          ArrayTasks.Summary summary =
              isArray ? f.field(ARRAY, job -> requireNonNull(job.tasks).summary()) : null;
          Hold unnamed = of.spec().held() ? Hold.OF_SUBMITTER : Hold.OF_UNKNOWN;
          Hold hold =
              f.hasMore() ? f.nullable(HOLD, job -> job.terms().hold()) : held ? unnamed : null;
          int retries = f.added(Codec.INT, job -> job.state().restarts().retries(), 0);
          JobUpdate changes =
              f.hasMore() ? f.nullable(Codecs.JOB_UPDATE, JobMachine::changes) : null;
          return f.make(
              () -> {
                Restarts restarts =
                    count == 0 ? Restarts.NONE : new Restarts(count, faults, retries, reason);
                JobStatus status;
                if (state == JobState.PENDING) {
                  status =
                      backOffUntil == 0
                          ? new Queued(restarts, since)
                          : new Blocked(restarts, since, backOffUntil, State.NO_DEADLINE);
                } else if (state.isEnded()) {
                  Verdict verdict = Verdict.of(state, Strings.nullToEmpty(reason));
                  Optional<ExitStatus> exit =
                      attempt == null ? Optional.empty() : attempt.exitStatus;
                  status = new Ended(restarts, since, verdict, exit, requireNonNull(endTime));
                } else if (isArray) {
                  status = new TasksStarted(restarts, since, state);
                } else {
                  status = active(requireNonNull(attempt), restarts, since, intent, of, clock);
                }
                Terms terms =
                    new Terms(changes == null ? of.spec() : changes.applyTo(of.spec()), hold);
                JobMachine job = new JobMachine(jobs, id, of, siblings, terms, status);
                job.attempt = attempt == null ? null : restore(job, attempt, requireNonNull(all));
                job.conditions = progress == null ? null : new Conditions(job, progress);
                if (job.tasks != null) {
                  job.tasks.restore(requireNonNull(summary), intent.cause(), requireNonNull(all));
                }
                return job;
              });
        });
  }

  /** An array has no intent, and keeps in its place why its waiting tasks were cancelled. */
  private static Verdict causeOf(JobMachine job) {
    return job.tasks != null ? job.tasks.dropCause() : job.state().intent().cause();
  }

  private static Codec<Conditions.Progress> progress(Machine clock) {
    return Codec.record(
        f ->
            new Conditions.Progress(
                f.field(Codec.BITS, Conditions.Progress::met),
                f.field(Codec.BITS, Conditions.Progress::failed),
                f.text(Conditions.Progress::failure),
                moment(f, clock, Conditions.Progress::delayedUntil)));
  }

  private static StoredAttempt attempt(Fields<JobMachine> f, Machine clock) {
    return new StoredAttempt(
        f.optional(Codecs.STATUS, job -> job.state().exitStatus()),
        f.nullable(VERDICT, job -> job.state() instanceof Decided end ? end.verdict() : null),
        f.field(times(clock), job -> timesOf(job.state())),
        f.field(Codec.BITS, job -> job.attempt().awaitedPrologs),
        f.field(Codec.INSTANT, job -> job.attempt().lastStamp),
        f.int32(job -> job.attempt().steps.nextNumber()),
        f.hasMore() && f.flag(job -> job.attempt().owesControllerProlog),
        f.added(Codec.INT, job -> limitChanges(job.attempt()), 0),
        f.hasMore() && f.flag(job -> job.attempt().result != null),
        f.hasMore() ? f.field(Consumption.CODEC, job -> job.attempt().steps.used()) : null);
  }

  private static int limitChanges(Attempt attempt) {
    return attempt.changedLimit == null ? 0 : attempt.changedLimit.serial;
  }

  private static Codec<StoredTimes> times(Machine clock) {
    return Codec.record(
        f ->
            new StoredTimes(
                f.flag(StoredTimes::endsWithReservation),
                f.flag(StoredTimes::warned),
                f.flag(StoredTimes::ran),
                moment(f, clock, StoredTimes::dueAt),
                moment(f, clock, StoredTimes::graceBegan),
                moment(f, clock, StoredTimes::graceEnds),
                f.nullable(VERDICT, StoredTimes::preemption),
                f.added(Codec.LONG, StoredTimes::overtime, 0L)));
  }

  private static <T> long moment(Fields<T> f, Machine clock, ToLongFunction<T> getter) {
    return f.flag(whole -> getter.applyAsLong(whole) != 0) ? Moments.exact(f, clock, getter) : 0;
  }

  private static StoredTimes timesOf(JobStatus state) {
    TimeLimit limit = state instanceof Running running ? running.limit() : TimeLimit.NONE;
    Grace grace = state instanceof Running running ? running.grace() : null;
    return new StoredTimes(
        limit.endsWithReservation(),
        limit.warnAt() == TimeLimit.NEVER,
        state instanceof Running || (state instanceof Completing ending && ending.ran()),
        limit.exists() ? limit.dueAt() : 0,
        grace == null ? 0 : grace.since(),
        grace == null ? 0 : grace.until(),
        grace == null ? null : grace.verdict(),
        limit.overtime());
  }

  /** The state of a job that has nodes. Its deadlines leave the agents time to reconnect. */
  private static JobStatus active(
      StoredAttempt it, Restarts restarts, long since, Intent intent, Submission of, Machine m) {
    StoredTimes times = it.times;
    if (it.verdict != null) {
      return new Completing(restarts, since, it.verdict, intent, it.exitStatus, times.ran);
    } else if (!times.ran) {
      return it.awaitedPrologs.isEmpty()
          ? new AwaitingNodes(restarts, since)
          : new AwaitingPrologs(restarts, since);
    }
    TimeLimit limit = TimeLimit.NONE;
    if (times.dueAt != 0) {
      long killAt = Moments.withGrace(times.dueAt, m);
      limit =
          new TimeLimit(
              times.dueAt, killAt, times.overtime, TimeLimit.NEVER, times.endsWithReservation);
      limit = times.warned ? limit : limit.warning(of.spec());
    }
    long began = Math.min(m.now(), times.graceBegan);
    Grace grace =
        times.preemption == null
            ? null
            : new Grace(times.preemption, intent, began, Moments.withGrace(times.graceEnds, m));
    return new Running(restarts, since, limit, grace);
  }

  private static Attempt restore(JobMachine job, StoredAttempt progress, Recovered stored) {
    StoredNodes placed = stored.get(Fact.Kind.ATTEMPT.of(job.id.value()), NODES);
    JobOutline outline =
        new JobOutline(
            placed.attempt,
            job.id,
            job.state().restarts().count(),
            job.jobs.launchSpecs.ofAttempt(placed.partition, job.spec()),
            placed.footprint,
            placed.runsPrologs,
            Optional.of(placed.startTime));
    NodeSet nodes = NodeSet.of(Ints.toArray(placed.indexes));
    Attempt attempt = new Attempt(job, outline, nodes, HostList.parse(placed.footprint.hosts()));
    NodeTable table = job.jobs.fleet.table();
    for (int rank = 0; rank < nodes.size() && !job.isEnded(); rank++) {
      String name = attempt.hosts.get(rank);
      attempt.shares().add(table.reclaim(outline, attempt, rank, nodes.node(rank), name));
    }
    if (!progress.awaitedPrologs.isEmpty()) {
      attempt.awaitedPrologs = progress.awaitedPrologs;
    }
    attempt.lastStamp = progress.lastStamp;
    attempt.changedLimit =
        progress.limitChanges == 0 ? null : new ChangedLimit(job, progress.limitChanges);
    attempt.owesControllerProlog = progress.owesControllerProlog;
    if (progress.hasResult) {
      Fact fact = Fact.Kind.JOB_RESULT.of(job.id.value());
      JobResult result = stored.get(fact, JobResult.CODEC);
      attempt.keep(result);
      job.jobs.journal.restored(fact, () -> JobResult.CODEC.toBytes(result));
    }
    attempt.steps.restore(stored, progress.nextStep, progress.used, progress.verdict != null);
    return attempt;
  }
}
