package dev.muster.api;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * Tasks to run within a job.
 *
 * <p>With no size given, a step runs the tasks that its job asked for, else one on each node. It
 * takes all the job's CPUs on its nodes unless it is {@linkplain #exact() exact}, and waits until
 * they are free unless it {@linkplain #overlap() overlaps} or overcommits. It takes memory from
 * other steps only if it asks for some.
 */
public final class StepSpec extends WorkSpec {
  private final Builder values;

  private StepSpec(Builder values) {
    super(values);
    this.values = values;
  }

  private StepSpec(StepSpec like, Program program) {
    super(like.values, program, like.name, like.environment, like.abridged);
    this.values = like.values;
  }

  /** A step whose tasks run an executable. No shell is involved. */
  public static Builder command(String executable, String... arguments) {
    return of(Program.command(executable, List.of(arguments)));
  }

  /** A step whose tasks call a Java function; their results are the step's output. */
  public static Builder function(String name, byte[] input) {
    return of(Program.function(name, input));
  }

  /** A step whose tasks run this program. */
  public static Builder of(Program program) {
    return new Builder(program);
  }

  /** A builder that starts from this spec. */
  public Builder toBuilder() {
    return fillIn(new Builder(values));
  }

  /** This spec with another program. The copy shares the memory of all other settings. */
  public StepSpec withProgram(Program other) {
    return other.kind() == program.kind() && !other.isAbridged()
        ? new StepSpec(this, other)
        : toBuilder().program(other).build();
  }

  /**
   * Whether it takes only the CPUs that its tasks need. Giving CPUs per task or GPUs implies it.
   */
  public boolean exact() {
    return values.exact
        || cpusPerTask().isPresent()
        || asksForGpus(resourcesPerNode())
        || asksForGpus(resourcesPerTask())
        || asksForGpus(resources());
  }

  private static boolean asksForGpus(List<Resource> resources) {
    return !resources.isEmpty()
        && resources.stream()
            .anyMatch(asked -> asked.name().equals(Resource.GPU) && asked.count() > 0);
  }

  /** Whether it shares CPUs and memory with every other step, and so never waits. */
  public boolean overlap() {
    return values.overlap;
  }

  /**
   * Whether one failed task ends the rest, if given; else {@link ClusterConfig#killOnBadExit()}.
   */
  public Optional<Boolean> killOnBadExit() {
    return Optional.ofNullable(values.killOnBadExit);
  }

  /** Which of its CPUs each task is bound to. */
  public CpuBinding cpuBinding() {
    return values.cpuBinding;
  }

  /**
   * Whether its processes are served PMI, by which the ranks of an MPI program find each other, if
   * given. Otherwise they are if it has several tasks.
   */
  public Optional<Boolean> pmi() {
    return Optional.ofNullable(values.pmi);
  }

  /** How many of the job's first nodes it leaves out. */
  public int skippedNodes() {
    return values.skippedNodes;
  }

  /** How long it may wait for CPUs before it is cancelled, if limited. */
  public Optional<Duration> maxWait() {
    return Optional.ofNullable(values.maxWait);
  }

  /** The one rank that gets standard input, if not all do. */
  public OptionalInt inputRank() {
    return values.inputRank < 0 ? OptionalInt.empty() : OptionalInt.of(values.inputRank);
  }

  /** The first size of task 0's terminal, if it has one. */
  public Optional<TerminalSize> terminal() {
    return Optional.ofNullable(values.terminal);
  }

  /** The attempt that it is meant for, as {@link JobInfo#restarts()} counts them; else any. */
  public OptionalInt requiredRestarts() {
    return values.restarts < 0 ? OptionalInt.empty() : OptionalInt.of(values.restarts);
  }

  /** The caller's own name for this step, if given. */
  public Optional<String> key() {
    return Optional.ofNullable(values.key);
  }

  @Override
  public String toString() {
    return "StepSpec[" + name() + "]";
  }

  /** Collects a step's settings. */
  public static final class Builder extends WorkSpec.Builder<Builder> {
    private boolean exact;
    private boolean overlap;
    private @Nullable Boolean killOnBadExit;
    private CpuBinding cpuBinding = CpuBinding.AUTOMATIC;
    private @Nullable Boolean pmi;
    private int skippedNodes;
    private @Nullable Duration maxWait;
    private int inputRank = -1;
    private @Nullable TerminalSize terminal;
    private int restarts = -1;
    private @Nullable String key;

    private Builder(Program program) {
      super(program);
    }

    private Builder(Builder from) {
      super(from);
      exact = from.exact;
      overlap = from.overlap;
      killOnBadExit = from.killOnBadExit;
      cpuBinding = from.cpuBinding;
      pmi = from.pmi;
      skippedNodes = from.skippedNodes;
      maxWait = from.maxWait;
      inputRank = from.inputRank;
      terminal = from.terminal;
      restarts = from.restarts;
      key = from.key;
    }

    @Override
    Builder self() {
      return this;
    }

    /** Takes only the CPUs that its tasks need, so that steps can run side by side. */
    public Builder exact(boolean exact) {
      this.exact = exact;
      return this;
    }

    /** Shares CPUs and memory with every other step. */
    public Builder overlap(boolean overlap) {
      this.overlap = overlap;
      return this;
    }

    /** Ends all tasks when one fails. */
    public Builder killOnBadExit(boolean kill) {
      killOnBadExit = kill;
      return this;
    }

    /** Says which of its CPUs each task is bound to. */
    public Builder cpuBinding(CpuBinding binding) {
      cpuBinding = requireNonNull(binding);
      return this;
    }

    /** Serves PMI to its processes, or does not. */
    public Builder pmi(boolean served) {
      pmi = served;
      return this;
    }

    /** Leaves out this many of the job's first nodes. */
    public Builder skipNodes(int count) {
      skippedNodes = Checks.range("the nodes to skip", count, 0, HostList.MAX_SIZE);
      return this;
    }

    /** Gives up if CPUs are not free within this time. */
    public Builder maxWait(Duration wait) {
      maxWait = Checks.notNegative("the longest wait", wait);
      return this;
    }

    /** Gives standard input to this rank alone; the others get an empty one. */
    public Builder inputRank(int rank) {
      inputRank = Checks.range("the rank for input", rank, 0, MAX_TASKS - 1);
      return this;
    }

    /**
     * Gives task 0 a pseudo-terminal as its controlling terminal, and makes the input and output
     * streams. What is written to the {@link TaskInput} is typed on it, and closing that hangs up.
     * All that it shows is task 0's standard output. The other tasks have no terminal and no input.
     * The step fails with code 126 under a tracker that cannot give one.
     */
    public Builder terminal(TerminalSize size) {
      terminal = requireNonNull(size);
      return input(Redirect.stream()).output(Redirect.stream()).inputRank(0);
    }

    /**
     * Refuses the step unless its job has been requeued exactly this often. A program inside a job
     * says so, because on a node that is cut off it can outlive its attempt.
     */
    public Builder requireRestarts(int count) {
      restarts = Checks.range("the restarts", count, 0, Integer.MAX_VALUE - 1);
      return this;
    }

    /**
     * Makes the start safe to repeat after a lost answer: while the job's attempt remembers a step
     * with this key, starting gives that step. It remembers those that have not ended, and at least
     * the last 10,000 that have. For a job that can be requeued, give {@link #requireRestarts} too.
     */
    public Builder key(String key) {
      this.key = Checks.name("the key", key, 256);
      return this;
    }

    /** The spec. */
    public StepSpec build() {
      checkCombination(false);
      StepSpec spec = new StepSpec(new Builder(this));
      if (spec.isAbridged()) {
        throw new IllegalArgumentException("a program from a listing lacks its script or input");
      }
      if (terminal != null
          && (inputRank != 0
              || !spec.input().equals(Redirect.stream())
              || !spec.output().equals(Redirect.stream()))) {
        throw new IllegalArgumentException("a terminal needs task 0's input and output as streams");
      }
      return spec;
    }
  }
}
