package dev.muster.api;

import static java.util.Objects.requireNonNull;

import java.lang.ref.WeakReference;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A request for resources, and the program that runs once on the first of the job's nodes. That
 * program, or the host, starts steps to use the rest. With nothing else said, a job gets one CPU.
 */
public final class JobSpec extends WorkSpec {
  private static final int MAX_KEY = 256;

  /** Like jobs are built one after another, and so get one object for their settings. */
  private static volatile WeakReference<@Nullable Builder> latest = new WeakReference<>(null);

  private final Builder values;
  private final @Nullable String key;

  private JobSpec(Builder values) {
    super(values);
    this.values = values;
    this.key = values.key;
    values.key = null;
  }

  /** Takes the settings of another spec, and all else from a builder. */
  private JobSpec(Builder settings, Builder own) {
    super(settings, own);
    this.values = settings;
    this.key = own.key;
  }

  private JobSpec(
      JobSpec like,
      Program program,
      @Nullable String name,
      Map<String, String> environment,
      boolean abridged,
      @Nullable String key) {
    super(like.values, program, name, environment, abridged);
    this.values = like.values;
    this.key = key;
  }

  /** A job that runs an executable. No shell is involved. */
  public static Builder command(String executable, String... arguments) {
    return of(Program.command(executable, List.of(arguments)));
  }

  /** A job that runs this text, which starts with a {@code #!} line. */
  public static Builder script(String content, String... arguments) {
    return of(Program.script(OsText.encode(content), List.of(arguments)));
  }

  /** A job that calls a Java function, whose result is {@linkplain Job#result() stored with it}. */
  public static Builder function(String name, byte[] input) {
    return of(Program.function(name, input));
  }

  /** A job with no program, which holds its nodes until it is ended. See {@link #exclusive()}. */
  public static Builder allocation() {
    return of(Program.none());
  }

  /** A job that runs this program. */
  public static Builder of(Program program) {
    return new Builder(program);
  }

  /** A builder that starts from this spec. */
  public Builder toBuilder() {
    Builder copy = fillIn(new Builder(values));
    copy.key = key;
    return copy;
  }

  /**
   * This spec with another program. Like the methods below, it gives a copy that shares the memory
   * of all other settings, and so suits many jobs that are alike.
   */
  public JobSpec withProgram(Program other) {
    return other.kind() == program.kind()
        ? new JobSpec(this, other, name, environment, abridged, key)
        : toBuilder().program(other).build();
  }

  /** This spec with another name. */
  public JobSpec withName(String other) {
    String checked = Checks.text("the name", other, Checks.MAX_NAME);
    return new JobSpec(this, program, checked, environment, abridged, key);
  }

  /** This spec with these variables in place of its own. */
  public JobSpec withEnvironment(Map<String, String> variables) {
    return new JobSpec(this, program, name, Environment.merge(Map.of(), variables), false, key);
  }

  /** This spec with another {@linkplain #key() key}. */
  public JobSpec withKey(String other) {
    String checked = Checks.name("the key", other, MAX_KEY);
    return new JobSpec(this, program, name, environment, abridged, checked);
  }

  /** This spec with no key. */
  public JobSpec withoutKey() {
    return key == null ? this : new JobSpec(this, program, name, environment, abridged, null);
  }

  /**
   * A quick test for equal specs: whether they share the memory of their environment, as the copies
   * of the methods above do, and have equal programs, names, keys and other settings. It may be
   * false for equal specs that were built apart.
   */
  @SuppressWarnings("ReferenceEquality") // That is what makes it quick.
  public boolean isCopyOf(JobSpec other) {
    return environment == other.environment
        && abridged == other.abridged
        && Objects.equals(name, other.name)
        && Objects.equals(key, other.key)
        && program.isEqualTo(other.program)
        && (values == other.values || values.hasSettingsOf(other.values));
  }

  /** This spec as a listing has it: see {@link #isAbridged()}. */
  public JobSpec abridged() {
    return new JobSpec(this, program.abridged(), name, Map.of(), true, key);
  }

  /** Whether the job has no program of its own. */
  public boolean isAllocation() {
    return program().kind() == Program.Kind.NONE;
  }

  /** On whose behalf the job runs, if given. */
  public Optional<String> user() {
    return Optional.ofNullable(values.user);
  }

  /**
   * Whether its tasks run under the account of its {@link #user()} or not at all, if given. That
   * account may not have uid 0. It is true for every job that comes with a user's key, unless an
   * admission sets it to false. Otherwise the user is a label, which a tracker may ignore.
   */
  public Optional<Boolean> runAsUser() {
    return Optional.ofNullable(values.runAsUser);
  }

  /** Points that are added to its priority, where higher starts first; 0 unless given. */
  public int priority() {
    return values.priority;
  }

  /**
   * Whether the job takes whole nodes. Unless given, that is so only for an allocation which asks
   * for a number of nodes and says nothing of tasks or CPUs.
   */
  public boolean exclusive() {
    if (values.exclusive != null) {
      return values.exclusive;
    }
    return isAllocation()
        && minNodes().isPresent()
        && tasks().isEmpty()
        && tasksPerNode().isEmpty()
        && cpusPerTask().isEmpty();
  }

  /** The features that its nodes must have. */
  public Constraint constraint() {
    return values.constraint;
  }

  /** Whether it runs again after a node fails, if given; else {@link ClusterConfig#requeue()}. */
  public Optional<Boolean> requeue() {
    return values.requeueGiven ? Optional.of(values.requeue) : Optional.empty();
  }

  /** When it runs again after a failure of its own, if ever. */
  public Optional<Retry> retry() {
    return Optional.ofNullable(values.retry);
  }

  /** Whether it waits in the queue until it is released. */
  public boolean held() {
    return values.held;
  }

  /** Whether it starts only when all its nodes are ready, their prologs included. */
  public boolean waitAllNodes() {
    return values.waitAllNodes;
  }

  /** How long it lives after its last {@link Scheduler#renew}, if it has a lease. */
  public Optional<Duration> lease() {
    return Optional.ofNullable(values.lease);
  }

  /** The partitions in which it may run, whichever starts it first; empty for the default. */
  public List<String> partitions() {
    return values.partitions;
  }

  /** The account that it is charged to, if given. */
  public Optional<String> account() {
    return Optional.ofNullable(values.account);
  }

  /** The licences that it holds while it has nodes. */
  public List<Resource> licenses() {
    return values.licenses;
  }

  /** The {@link Reservation} that it runs in, if any. */
  public Optional<String> reservation() {
    return Optional.ofNullable(values.reservation);
  }

  /** The time before which it does not start, if given. */
  public Optional<Instant> beginTime() {
    return Optional.ofNullable(values.beginTime);
  }

  /** What must happen before it starts. */
  public Dependency dependency() {
    return values.dependency;
  }

  /** The signal that warns it of its time limit, if any. */
  public Optional<TimeWarning> warning() {
    return Optional.ofNullable(values.warning);
  }

  /**
   * Its indexes, if it is an array: a job for each, with this spec and the id {@link JobId#task}.
   * The array's own id stands for them all, and it ends when the last of them has.
   */
  public Optional<JobArray> array() {
    return Optional.ofNullable(values.array);
  }

  /** The submitter's own name for this submission, if given. */
  public Optional<String> key() {
    return Optional.ofNullable(key);
  }

  /** The name of the {@link RecurringJob} that it is a run of, if it is one. */
  public Optional<String> recurringName() {
    return Optional.ofNullable(attributes().get(RecurringJob.NAME_ATTRIBUTE));
  }

  /**
   * The time that it was scheduled for, however late it starts, if it is a {@link RecurringJob}'s
   * run.
   */
  public Optional<Instant> scheduledTime() {
    try {
      return Optional.ofNullable(attributes().get(RecurringJob.TIME_ATTRIBUTE)).map(Instant::parse);
    } catch (DateTimeParseException setByItsSubmitter) {
      return Optional.empty();
    }
  }

  @Override
  public String toString() {
    return "JobSpec[" + name() + "]";
  }

  /** Collects a job's settings. */
  public static final class Builder extends WorkSpec.Builder<Builder> {
    private @Nullable String user;
    private @Nullable Boolean runAsUser;
    private int priority;
    private @Nullable Boolean exclusive;
    private Constraint constraint = Constraint.NONE;
    private boolean requeueGiven;
    private boolean requeue;
    private @Nullable Retry retry;
    private boolean held;
    private boolean waitAllNodes;
    private @Nullable Duration lease;
    private @Nullable String key;
    private List<String> partitions = List.of();
    private @Nullable String account;
    private List<Resource> licenses = List.of();
    private @Nullable String reservation;
    private @Nullable Instant beginTime;
    private Dependency dependency = Dependency.NONE;
    private @Nullable TimeWarning warning;
    private @Nullable JobArray array;

    private Builder(Program program) {
      super(program);
    }

    private Builder(Builder from) {
      this(from, from);
    }

    private Builder(WorkSpec.Builder<?> work, Builder from) {
      super(work);
      user = from.user;
      runAsUser = from.runAsUser;
      priority = from.priority;
      exclusive = from.exclusive;
      constraint = from.constraint;
      requeueGiven = from.requeueGiven;
      requeue = from.requeue;
      retry = from.retry;
      held = from.held;
      waitAllNodes = from.waitAllNodes;
      lease = from.lease;
      key = from.key;
      partitions = from.partitions;
      account = from.account;
      licenses = from.licenses;
      reservation = from.reservation;
      beginTime = from.beginTime;
      dependency = from.dependency;
      warning = from.warning;
      array = from.array;
    }

    @Override
    Builder self() {
      return this;
    }

    /** A copy that has the other builder's program and the settings that a step has too. */
    Builder withWork(WorkSpec.Builder<?> work) {
      return new Builder(work, this);
    }

    /** Submits on this user's behalf. */
    public Builder user(String user) {
      this.user = Checks.name("the user", user, 256);
      return this;
    }

    /** Whether its tasks run as its user or not at all. */
    public Builder runAsUser(boolean required) {
      runAsUser = required;
      return this;
    }

    /** Higher starts first. */
    public Builder priority(int priority) {
      this.priority = priority;
      return this;
    }

    /** Takes whole nodes, or shares them. */
    public Builder exclusive(boolean exclusive) {
      this.exclusive = exclusive;
      return this;
    }

    /** The features that its nodes must have, in the notation of {@link Constraint}. */
    public Builder constraint(String expression) {
      constraint = Constraint.parse(expression);
      return this;
    }

    /** Whether it may run again from the start. */
    public Builder requeue(boolean requeue) {
      this.requeue = requeue;
      requeueGiven = true;
      return this;
    }

    /** Runs it again after a failure of its own, whatever {@link #requeue} says. */
    public Builder retry(Retry retry) {
      this.retry = requireNonNull(retry);
      return this;
    }

    /** Submits it held. */
    public Builder held(boolean held) {
      this.held = held;
      return this;
    }

    /** Starts it only when all its nodes are ready. */
    public Builder waitAllNodes(boolean waitAllNodes) {
      this.waitAllNodes = waitAllNodes;
      return this;
    }

    /** Cancels it, pending or not, when its client has not renewed it for this long. */
    public Builder lease(Duration lease) {
      this.lease = Checks.positive("the lease", lease);
      return this;
    }

    /**
     * Makes the submission safe to repeat after a lost answer. While memory or the archive holds a
     * job of this user with this key, submitting gives that job, whatever the rest of the spec
     * says. A key of the form {@code auto:UUID:N} counts as made up for one call, and is left out
     * of the specs that the controller gives back.
     */
    public Builder key(String key) {
      this.key = Checks.name("the key", key, MAX_KEY);
      return this;
    }

    /** Takes the key out, so that an earlier job's spec makes a new job. */
    public Builder clearKey() {
      key = null;
      return this;
    }

    /** Runs it in one of these partitions, up to 64. */
    public Builder partitions(String... names) {
      Checks.range("the number of partitions", names.length, 0, 64);
      partitions = List.copyOf(Checks.names("a partition", names));
      return this;
    }

    /** Charges it to this account. */
    public Builder account(String name) {
      account = Checks.name("the account", name, 256);
      return this;
    }

    /** Adds this many of a licence. */
    public Builder license(String name, long count) {
      licenses = Resource.appended(licenses, Resource.of(name, count));
      return this;
    }

    /** Runs it in this reservation. */
    public Builder reservation(String name) {
      reservation = Checks.name("the reservation", name, 256);
      return this;
    }

    /** Does not start it before this time. */
    public Builder beginTime(Instant time) {
      beginTime = Checks.time("the begin time", time);
      return this;
    }

    /** Does not start it before this is met. */
    public Builder dependency(Dependency dependency) {
      this.dependency = requireNonNull(dependency);
      return this;
    }

    /** Warns it of its time limit. */
    public Builder warning(TimeWarning warning) {
      this.warning = requireNonNull(warning);
      return this;
    }

    /** Makes it an array. */
    public Builder array(JobArray array) {
      this.array = requireNonNull(array);
      return this;
    }

    /** The spec. */
    public JobSpec build() {
      checkCombination(true);
      if (array != null && (lease != null || hasNoProgram())) {
        throw new IllegalArgumentException("an array needs a program, and cannot have a lease");
      }
      if (retry != null && hasNoProgram()) {
        throw new IllegalArgumentException("an allocation has no program to retry");
      }
      Builder known = latest.get();
      if (known != null && hasSettingsOf(known)) {
        return new JobSpec(known, this);
      }
      JobSpec spec = new JobSpec(new Builder(this));
      latest = new WeakReference<>(spec.values);
      return spec;
    }

    /** As {@link #hasWorkSettingsOf}, and leaves out the key. */
    @SuppressWarnings("ReferenceEquality")
    private boolean hasSettingsOf(Builder other) {
      return hasWorkSettingsOf(other)
          && priority == other.priority
          && requeueGiven == other.requeueGiven
          && requeue == other.requeue
          && held == other.held
          && waitAllNodes == other.waitAllNodes
          && licenses == other.licenses
          && retry == other.retry
          && dependency == other.dependency
          && warning == other.warning
          && array == other.array
          && Objects.equals(user, other.user)
          && Objects.equals(runAsUser, other.runAsUser)
          && Objects.equals(exclusive, other.exclusive)
          && Objects.equals(constraint, other.constraint)
          && Objects.equals(lease, other.lease)
          && Objects.equals(partitions, other.partitions)
          && Objects.equals(account, other.account)
          && Objects.equals(reservation, other.reservation)
          && Objects.equals(beginTime, other.beginTime);
    }
  }
}
