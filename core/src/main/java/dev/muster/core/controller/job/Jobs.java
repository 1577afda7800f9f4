package dev.muster.core.controller.job;

import static dev.muster.core.controller.job.JobRequests.notFound;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import dev.muster.api.Dependency;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.SchedulerException;
import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookPoint;
import dev.muster.core.controller.count.MemoryBudget;
import dev.muster.core.controller.count.PartPool;
import dev.muster.core.controller.count.Weights;
import dev.muster.core.controller.history.EventLog;
import dev.muster.core.controller.node.Fleet;
import dev.muster.core.controller.queue.JobQueue;
import dev.muster.core.controller.queue.Policies;
import dev.muster.core.controller.step.LaunchSpecs;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Mistakes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Every job that the controller remembers, and what their state machines share. */
public final class Jobs {
  private static final int MAX_UNSTORED_FOR_RESULTS = 16 << 20;

  final Machine machine;
  final Fleet fleet;
  final EventLog events;
  final Journal journal;
  final JobQueue queue;
  final Map<HookPoint, Hook> hooks;
  final MemoryBudget memory;
  final PartPool parts;
  final StowedJobs stowed;
  final SharedSettings settings;
  final JobWeights weights;
  final PostponedRequests postponed = new PostponedRequests(this);
  final Recalls recalls = new Recalls(this);
  final Dependents dependents = new Dependents(this);
  final LaunchSpecs launchSpecs = new LaunchSpecs();
  final JobViews views = new JobViews(this);
  final JobTable byId = new JobTable();
  private final NavigableMap<Long, ArrayTasks> arrays = new TreeMap<>();
  private final EndedJobs ended = new EndedJobs(this);

  /** This is a tree, since a hash table of a million would stop the loop to grow. */
  private final Map<Key, JobMachine> byKey = new TreeMap<>();

  private long lastId;

  private record Key(Optional<String> user, String key) implements Comparable<Key> {
    static Optional<Key> of(JobSpec spec) {
      return spec.key().map(key -> new Key(spec.user(), key));
    }

    @Override
    public int compareTo(Key other) {
      int order = key.compareTo(other.key);
      return order != 0 ? order : user.orElse("").compareTo(other.user.orElse(""));
    }
  }

  public Jobs(
      Machine machine,
      Fleet fleet,
      EventLog events,
      Journal journal,
      Policies policies,
      Map<HookPoint, Hook> hooks,
      long heap,
      long lastId) {
    this.journal = journal;
    this.lastId = lastId;
    this.machine = machine;
    this.fleet = fleet;
    this.events = events;
    this.hooks = hooks;
    this.memory = new MemoryBudget(heap, fleet.table()::size);
    this.parts = new PartPool(journal, memory);
    this.stowed = new StowedJobs(this, policies.hasHostsOwn());
    this.settings = new SharedSettings(journal, memory);
    this.weights = new JobWeights(this, memory);
    this.queue = new JobQueue(machine, fleet, events, journal, policies, memory);
    queue.reservations().onEnd(this::reservationEnded);
  }

  public JobViews views() {
    return views;
  }

  public JobQueue queue() {
    return queue;
  }

  public PostponedRequests postponed() {
    return postponed;
  }

  public Recalls recalls() {
    return recalls;
  }

  public Dependents dependents() {
    return dependents;
  }

  public StowedJobs stowed() {
    return stowed;
  }

  public MemoryBudget memory() {
    return memory;
  }

  public Optional<JobMachine> unfinished(JobId id) {
    return Optional.ofNullable(find(id)).filter(job -> !job.isEnded());
  }

  /** Whether a job was refused only because the cluster has no nodes yet, or its queue is full. */
  public boolean isPassing(SchedulerException refusal, JobSpec spec) {
    return refusal.code() == SchedulerException.Code.UNSATISFIABLE
        ? fleet.table().size() == 0
        : refusal.code() == SchedulerException.Code.LIMIT && isTooFullFor(spec);
  }

  private boolean isTooFullFor(JobSpec spec) {
    try {
      checkRoom();
      weights.checkRoom(stowed.inMemory(spec));
      return false;
    } catch (SchedulerException full) {
      return memory.couldHold(Weights.JOB + Weights.ofWhole(spec));
    }
  }

  public long waitingArrayTasks() {
    return arrays.values().stream().mapToLong(ArrayTasks::waiting).sum();
  }

  /** False while large results come faster than the store takes them. */
  public boolean hasRoomForResults() {
    ended.makeRoom(); // Otherwise they would leave only when a job ends, which may need its result.
    return memory.hasRoomForResults() && journal.unstoredBytes() < MAX_UNSTORED_FOR_RESULTS;
  }

  public long lastId() {
    return lastId;
  }

  /** The job that an earlier submission with this spec's key made. */
  public Optional<JobMachine> submittedBefore(JobSpec spec) {
    return spec.key().isEmpty() ? Optional.empty() : Key.of(spec).map(byKey::get);
  }

  public JobMachine submit(JobSpec spec) {
    Optional<JobMachine> earlier = submittedBefore(spec);
    if (earlier.isEmpty()) {
      return create(spec);
    } else if (!earlier.get().isEnded()) {
      earlier.get().effects().renewLease(); // Its client learns only now which job to renew.
    }
    return earlier.get();
  }

  /** Gives a job for reading. A stand-in represents an array's task that has no record. */
  public JobMachine get(JobId id) {
    JobMachine job = find(id);
    if (job != null) {
      return job;
    } else if (!mayHaveExisted(id)) {
      throw notFound("there is no job " + id);
    }
    String fate = journal.hasArchive() ? "can no longer be acted on" : "is forgotten";
    throw notFound("job " + id + " ended too long ago, and " + fate);
  }

  /** The job, if its attempt with this many restarts has nodes and has not ended. */
  public Optional<JobMachine> underWay(JobId id, int restarts) {
    return Optional.ofNullable(find(id))
        .filter(job -> job.attempt != null && !job.isEnded())
        .filter(job -> job.state().restarts().count() == restarts);
  }

  /** The job, if its attempt with this many restarts is staged. */
  public Optional<JobMachine> staged(JobId id, int restarts) {
    return Optional.ofNullable(find(id))
        .filter(
            job ->
                job.state() instanceof JobStatus.Staged
                    && job.state().restarts().count() == restarts);
  }

  /** The job's user. It is empty if the job has none, or is forgotten. */
  public Optional<String> userOf(JobId id) {
    return Optional.ofNullable(find(id)).flatMap(job -> job.spec().user());
  }

  /** Turns a stand-in from {@link #get} into a job that can be acted on and waited for. */
  public JobMachine withRecord(JobMachine job) {
    if (job.siblings == null || remembers(job) || job.isEnded()) {
      return job;
    }
    checkRoom();
    memory.checkRoomForJob(Weights.JOB);
    return job.siblings.splitOff(job);
  }

  /** Reads the stored jobs, whose nodes are back already, and sets them going. */
  public void restore(Recovered stored) {
    queue.restore(stored);
    List<JobMachine> others = new ArrayList<>();
    Lookalikes lookalikes = new Lookalikes(this);
    LongConsumer read =
        id -> {
          JobFacts.StoredSubmission alone = JobFacts.submissionAlone(stored, id);
          if (alone == null || !lookalikes.restore(id, alone)) {
            restore(JobFacts.restore(this, stored, id), lookalikes, others);
          }
        };
    Runnable readAll = () -> stored.forEachOwner(Fact.Kind.JOB_SPEC, Fact.Kind.JOB, read);
    parts.restore(stored, () -> settings.restore(stored, readAll));
    for (ArrayTasks array : arrays.values()) {
      array.reconcile();
      lastId = Math.max(lastId, array.lastId().value());
    }
    for (JobMachine job : others) {
      if (!job.isEnded()) {
        job.activate();
      }
      job.effects().recover();
    }
    StagedAttempt.restoreAll(this);
    // A task shares its array's spec, so the array must be the last to leave.
    Comparator<JobMachine> order =
        comparing(JobMachine::isArray).thenComparing(job -> requireNonNull(job.endTime()));
    others.stream().filter(JobMachine::isEnded).sorted(order).forEachOrdered(ended::add);
    queue.restored();
    for (JobMachine job : others) {
      if (job.jobState() == JobState.PENDING) {
        job.effects().beginToWait();
      }
    }
    List.copyOf(arrays.values()).forEach(ArrayTasks::settle);
  }

  /** Queues a job that only waits at once, and leaves any other for later. */
  private void restore(JobMachine job, Lookalikes lookalikes, List<JobMachine> others) {
    remember(job);
    if (!job.isEnded()) {
      dependents.add(job);
    }
    // Each further pass over a million jobs would wait for memory at every one.
    if (JobFacts.canStayEncoded(job)) {
      job.activate();
      job.review();
      lookalikes.learnFrom(job);
      job.forgetSubmission();
    } else {
      others.add(job);
    }
  }

  /** Defaults and limits may have changed, and with them what fits. */
  public void reconfigured() {
    queue.reconfigured();
    ended.evict();
  }

  /** Cancels a job whose transitions keep breaking the controller, if it was stored at all. */
  public void setAside(JobId id, String reason) {
    JobMachine job = byId.get(id.value());
    if (job != null) {
      job.cancel(Verdict.cancelled(reason));
    }
  }

  @Nullable JobMachine find(JobId id) {
    JobMachine job = byId.get(id.value());
    if (job == null) {
      ArrayTasks array = arrayAround(id.value());
      int position = array == null ? -1 : array.positionOf(id);
      job = array == null || position < 0 ? null : array.standIn(position);
    }
    return job == null || (id.index().isPresent() && !id.index().equals(job.id.index()))
        ? null
        : job;
  }

  /** Whether nothing in memory says that no job ever had this id. */
  boolean mayHaveExisted(JobId id) {
    JobMachine named = id.array().map(array -> byId.get(array.value())).orElse(null);
    if (named != null) {
      return named.tasks != null && named.tasks.indexes.position(id.index().orElseThrow()) >= 0;
    }
    ArrayTasks array = arrayAround(id.value());
    boolean misnamed = id.index().isPresent() && (array != null || byId.get(id.value()) != null);
    return id.value() <= lastId && !misnamed && (array == null || array.positionOf(id) >= 0);
  }

  /** The array whose tasks a condition waits for one by one, or null. */
  @Nullable ArrayTasks leaderOf(Dependency.Condition condition) {
    boolean byTask = condition.kind() == Dependency.Kind.AFTER_CORR;
    return byTask ? arrays.get(condition.job().orElseThrow().value()) : null;
  }

  /** The array that has this id for one of its indexes. */
  @Nullable ArrayTasks arrayAround(long id) {
    Map.Entry<Long, ArrayTasks> before = arrays.lowerEntry(id);
    return before == null || before.getValue().lastId().value() < id ? null : before.getValue();
  }

  boolean remembers(JobMachine job) {
    return job.chargedFor != null;
  }

  /** Takes on a new job, or a task that is split off its array. */
  void add(JobMachine job) {
    remember(job);
    if (!job.isEnded()) {
      dependents.add(job);
    }
    job.activate();
    if (job.siblings != null || !job.onlyQueues()) {
      journal.touch(job); // Otherwise its stored submission says all.
    }
  }

  private void remember(JobMachine job) {
    byId.add(job);
    weights.add(job);
    if (job.siblings == null) {
      Key.of(job.spec()).ifPresent(key -> byKey.put(key, job));
    }
    if (job.tasks != null) {
      arrays.put(job.id.value(), job.tasks);
    }
  }

  /**
   * Takes on a stored job whose parts are counted already. Only the spec's name and key are read.
   */
  void rememberEncoded(JobMachine job, Optional<String> user, JobSpec spec) {
    byId.add(job);
    weights.addWithoutParts(job);
    spec.key().ifPresent(key -> byKey.put(new Key(user, key), job));
    dependents.add(job, user, spec.name());
  }

  void ended(JobMachine job) {
    dependents.remove(job);
    ended.add(job);
  }

  void revived(JobMachine job) {
    ended.remove(job);
    dependents.add(job);
  }

  /** A task that is staged gets a record early, which must not crowd out submissions. */
  boolean hasRecordsToSpare() {
    return byId.size() - ended.size() < machine.config().maxJobCount() / 2;
  }

  void checkRoom() {
    int limit = machine.config().maxJobCount();
    if (byId.size() - ended.size() >= limit) {
      throw new SchedulerException(
          SchedulerException.Code.LIMIT,
          "the cluster has the limit of " + limit + " unfinished jobs (MaxJobCount)");
    }
  }

  /** Refuses a job that could not be created now. */
  public void check(JobSpec submitted) {
    Mistakes.requireWhole(submitted);
    checkRoom();
    JobSpec spec = queue.rules().admit(submitted);
    dependents.check(spec);
    weights.checkRoom(stowed.inMemory(spec));
  }

  private JobMachine create(JobSpec submitted) {
    Mistakes.requireWhole(submitted);
    checkRoom();
    JobSpec whole = parts.intern(queue.rules().admit(submitted));
    JobSpec spec = stowed.inMemory(whole);
    boolean dependent = !spec.dependency().conditions().isEmpty();
    if (dependent) {
      dependents.check(spec);
    }
    ended.makeRoom();
    weights.checkRoom(spec);
    lastId = Math.max(lastId, machine.config().scheduling().firstJobId() - 1);
    JobId id = JobId.of(++lastId);
    SharedSettings.Entry shared = journal.isKept() ? settings.share(id, whole) : null;
    if (shared != null) {
      spec = spec.isAbridged() ? stowed.inMemory(shared.adopt(whole)) : shared.adopt(whole);
    }
    Submission submission = JobHistory.submitted(this, id, spec);
    JobStatus first = JobTransitions.submitted(machine.now());
    JobMachine job = new JobMachine(this, id, submission, null, Terms.asSubmitted(spec), first);
    job.settings = shared;
    job.specWeight = JobWeights.weigh(whole);
    job.stowed = spec.isAbridged() ? stowed.stored.hold(whole) : null;
    job.conditions = dependent ? new Conditions(job) : null;
    lastId = job.tasks == null ? lastId : job.tasks.lastId().value();
    add(job);
    JobFacts.saveSpec(job, journal);
    dependents.soon(job.effects()::beginToWait);
    return job;
  }

  /** Not all the jobs that wait for it are in the queue: they may be held, or dependent. */
  private void reservationEnded(String name) {
    Optional<String> named = Optional.of(name);
    byId.all().stream()
        .filter(job -> job.jobState() == JobState.PENDING && job.holdsSpec())
        .filter(job -> job.spec().reservation().equals(named))
        .toList()
        .forEach(JobMachine::review);
  }

  void forget(JobMachine job) {
    byId.remove(job);
    weights.remove(job);
    settings.release(job.settings);
    stowed.forget(job);
    if (job.tasks != null) {
      arrays.remove(job.id.value());
    }
    dependents.remember(job.id, job.jobState());
    JobFacts.erase(job, journal);
    if (job.siblings == null) {
      Key.of(job.spec()).ifPresent(byKey::remove);
    }
  }
}
