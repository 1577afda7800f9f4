package dev.muster.api;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a {@link JobSpec} and a {@link StepSpec} have in common. Immutable. */
public abstract class WorkSpec {
  /** The most tasks in a job or step. */
  static final int MAX_TASKS = 1 << 24;

  /** Its settings, which several specs may share. The fields below are not taken from it. */
  private final Builder<?> values;

  final Program program;
  final @Nullable String name;
  final Map<String, String> environment;
  final boolean abridged;

  /** Takes a builder that nobody else holds. */
  WorkSpec(Builder<?> values) {
    this(values, values.program, values.name, values.environment, values.abridged);
    values.program = Program.NONE;
    values.name = null;
    values.environment = Map.of();
  }

  /** Takes the builder of another spec, and what is no setting from a second builder. */
  WorkSpec(Builder<?> values, Builder<?> own) {
    this(values, own.program, own.name, own.environment, own.abridged);
  }

  /** Takes the builder of another spec. */
  WorkSpec(
      Builder<?> values,
      Program program,
      @Nullable String name,
      Map<String, String> environment,
      boolean abridged) {
    this.values = values;
    this.program = program;
    this.name = name;
    this.environment = environment;
    this.abridged = abridged;
  }

  /** Completes a copy of its settings. */
  final <B extends Builder<B>> B fillIn(Builder<B> copy) {
    copy.program = program;
    copy.name = name;
    copy.environment = environment;
    copy.abridged = abridged;
    return copy.self();
  }

  /** What runs. */
  public Program program() {
    return program;
  }

  /** The name given, else the last part of the program's name. */
  public String name() {
    if (name != null) {
      return name;
    }
    String path = program.name();
    return path.isEmpty() ? "allocation" : path.substring(path.lastIndexOf('/') + 1);
  }

  /** The fewest nodes, if given. */
  public OptionalInt minNodes() {
    return given(values.minNodes);
  }

  /** The most nodes, if given. */
  public OptionalInt maxNodes() {
    return given(values.maxNodes);
  }

  /** The number of tasks in all, if given. */
  public OptionalInt tasks() {
    return given(values.tasks);
  }

  /** The tasks on each node, if given; with {@link #tasks()}, the most on any node. */
  public OptionalInt tasksPerNode() {
    return given(values.tasksPerNode);
  }

  /** The CPUs for each task, if given. */
  public OptionalInt cpusPerTask() {
    return given(values.cpusPerTask);
  }

  /** Memory on each node in MiB, if given; 0 means all of it. */
  public OptionalLong memoryPerNodeMb() {
    return given(values.memoryPerNodeMb);
  }

  /** Memory for each CPU in MiB, if given. */
  public OptionalLong memoryPerCpuMb() {
    return given(values.memoryPerCpuMb);
  }

  /**
   * GPUs and other counted resources on each node. A step that asks for no GPUs in any way sees all
   * of its job's; one that does has them to itself, unless it overlaps. Steps divide only GPUs.
   */
  public List<Resource> resourcesPerNode() {
    return values.resourcesPerNode;
  }

  /** Counted resources for each task. A task sees only its own GPUs. */
  public List<Resource> resourcesPerTask() {
    return values.resourcesPerTask;
  }

  /** Counted resources in all, spread evenly over the nodes. */
  public List<Resource> resources() {
    return values.resources;
  }

  /** Whether a node may run more tasks than it has CPUs for. */
  public boolean overcommit() {
    return values.overcommit;
  }

  /** How ranks are dealt out, if given. */
  public Optional<Distribution> distribution() {
    return Optional.ofNullable(values.distribution);
  }

  /** How long it may run, if limited. */
  public Optional<Duration> timeLimit() {
    return Optional.ofNullable(values.timeLimit);
  }

  /** Nodes that must be among those used. */
  public HostList requiredNodes() {
    return values.requiredNodes;
  }

  /** Nodes that must not be used. */
  public HostList excludedNodes() {
    return values.excludedNodes;
  }

  /**
   * The variables that were set. A builder that has none yet takes this map without copying it.
   *
   * @throws IllegalStateException if the spec {@linkplain #isAbridged() is abridged}
   */
  public Map<String, String> environment() {
    if (abridged) {
      throw Program.leftOut("its environment");
    }
    return environment;
  }

  /**
   * Whether it lacks its environment, or its script or input, as in a {@linkplain Scheduler#jobs
   * listing}. Asking for those throws, and the spec is refused if it is submitted. The same holds
   * for a spec that is built from it, until its variables are removed and its program is replaced.
   */
  public boolean isAbridged() {
    return abridged || program.isAbridged();
  }

  /** Whether {@link #environment()} lies on top of the job's (a step) or the agent's (a job). */
  public boolean inheritsEnvironment() {
    return values.inheritsEnvironment;
  }

  /** The working directory on the node, if given. */
  public Optional<String> directory() {
    return Optional.ofNullable(values.directory);
  }

  /** The umask of its processes, under which its output files are made too, if given. */
  public OptionalInt umask() {
    return values.umask < 0 ? OptionalInt.empty() : OptionalInt.of(values.umask);
  }

  /** The soft limits that were set for its processes. A function has its JVM's. */
  public Map<ResourceLimit, Long> resourceLimits() {
    return values.resourceLimits;
  }

  /** Whether a step's {@link #resourceLimits()} lie on top of its job's, or only of the agent's. */
  public boolean inheritsResourceLimits() {
    return values.inheritsResourceLimits;
  }

  /** Standard input; empty unless given. */
  public Redirect input() {
    return values.input;
  }

  /**
   * Standard output. Unless given, a process's is inherited, and a function's is its job's
   * {@linkplain Redirect#result() result} or its step's stream.
   */
  public Redirect output() {
    if (values.output != null) {
      return values.output;
    }
    if (program().kind() != Program.Kind.FUNCTION) {
      return Redirect.inherit();
    }
    return this instanceof JobSpec ? Redirect.result() : Redirect.stream();
  }

  /** Standard error, if given. Otherwise it goes the same way as standard output. */
  public Optional<Redirect> error() {
    return Optional.ofNullable(values.error);
  }

  /** The process tracker's name, if given. Otherwise the node's first that runs this program. */
  public Optional<String> tracker() {
    return Optional.ofNullable(values.tracker);
  }

  /** The host's own labels, which plugins and queries see and Muster does not interpret. */
  public Map<String, String> attributes() {
    return values.attributes;
  }

  private static OptionalInt given(int value) {
    return value == 0 ? OptionalInt.empty() : OptionalInt.of(value);
  }

  private static OptionalLong given(long value) {
    return value < 0 ? OptionalLong.empty() : OptionalLong.of(value);
  }

  /**
   * Collects the settings; each is described at its getter. A bad value throws {@link
   * IllegalArgumentException} at once, and a bad combination when the spec is built.
   *
   * @param <B> the concrete builder
   */
  public abstract static class Builder<B extends Builder<B>> {
    private Program program;
    private @Nullable String name;
    private int minNodes;
    private int maxNodes;
    private int tasks;
    private int tasksPerNode;
    private int cpusPerTask;
    private long memoryPerNodeMb = -1;
    private long memoryPerCpuMb = -1;
    private List<Resource> resourcesPerNode = List.of();
    private List<Resource> resourcesPerTask = List.of();
    private List<Resource> resources = List.of();
    private boolean overcommit;
    private @Nullable Distribution distribution;
    private @Nullable Duration timeLimit;
    private HostList requiredNodes = HostList.empty();
    private HostList excludedNodes = HostList.empty();
    private Map<String, String> environment = Map.of();
    private boolean inheritsEnvironment = true;
    private boolean abridged;
    private @Nullable String directory;
    private int umask = -1;
    private Map<ResourceLimit, Long> resourceLimits = Map.of();
    private boolean inheritsResourceLimits = true;
    private Redirect input = Redirect.discard();
    private @Nullable Redirect output;
    private @Nullable Redirect error;
    private @Nullable String tracker;
    private Map<String, String> attributes = Map.of();

    Builder(Program program) {
      this.program = requireNonNull(program);
    }

    Builder(Builder<?> from) {
      program = from.program;
      name = from.name;
      minNodes = from.minNodes;
      maxNodes = from.maxNodes;
      tasks = from.tasks;
      tasksPerNode = from.tasksPerNode;
      cpusPerTask = from.cpusPerTask;
      memoryPerNodeMb = from.memoryPerNodeMb;
      memoryPerCpuMb = from.memoryPerCpuMb;
      resourcesPerNode = from.resourcesPerNode;
      resourcesPerTask = from.resourcesPerTask;
      resources = from.resources;
      overcommit = from.overcommit;
      distribution = from.distribution;
      timeLimit = from.timeLimit;
      requiredNodes = from.requiredNodes;
      excludedNodes = from.excludedNodes;
      environment = from.environment;
      inheritsEnvironment = from.inheritsEnvironment;
      abridged = from.abridged;
      directory = from.directory;
      umask = from.umask;
      resourceLimits = from.resourceLimits;
      inheritsResourceLimits = from.inheritsResourceLimits;
      input = from.input;
      output = from.output;
      error = from.error;
      tracker = from.tracker;
      attributes = from.attributes;
    }

    abstract B self();

    /**
     * Whether all is the same but the program, name and environment. It must be quick, and may
     * overlook that two collections are equal.
     */
    @SuppressWarnings("ReferenceEquality")
    final boolean hasWorkSettingsOf(Builder<?> other) {
      return minNodes == other.minNodes
          && maxNodes == other.maxNodes
          && tasks == other.tasks
          && tasksPerNode == other.tasksPerNode
          && cpusPerTask == other.cpusPerTask
          && memoryPerNodeMb == other.memoryPerNodeMb
          && memoryPerCpuMb == other.memoryPerCpuMb
          && overcommit == other.overcommit
          && inheritsEnvironment == other.inheritsEnvironment
          && umask == other.umask
          && inheritsResourceLimits == other.inheritsResourceLimits
          && resourcesPerNode == other.resourcesPerNode
          && resourcesPerTask == other.resourcesPerTask
          && resources == other.resources
          && requiredNodes == other.requiredNodes
          && excludedNodes == other.excludedNodes
          && resourceLimits == other.resourceLimits
          && Objects.equals(distribution, other.distribution)
          && Objects.equals(timeLimit, other.timeLimit)
          && Objects.equals(directory, other.directory)
          && Objects.equals(input, other.input)
          && Objects.equals(output, other.output)
          && Objects.equals(error, other.error)
          && Objects.equals(tracker, other.tracker)
          && attributes == other.attributes;
    }

    /** Replaces what runs. */
    public B program(Program program) {
      this.program = requireNonNull(program);
      return self();
    }

    /** A name for people to read. */
    public B name(String name) {
      this.name = Checks.text("the name", name, Checks.MAX_NAME);
      return self();
    }

    /** Exactly this many nodes. */
    public B nodes(int count) {
      return nodes(count, count);
    }

    /** As many nodes as are free, within these bounds. */
    public B nodes(int min, int max) {
      minNodes = Checks.range("the number of nodes", min, 1, HostList.MAX_SIZE);
      maxNodes = Checks.range("the most nodes", max, min, HostList.MAX_SIZE);
      return self();
    }

    /** The number of tasks in all, up to 16,777,216. */
    public B tasks(int tasks) {
      this.tasks = Checks.range("the number of tasks", tasks, 1, MAX_TASKS);
      return self();
    }

    /** The tasks on each node. */
    public B tasksPerNode(int tasks) {
      tasksPerNode = Checks.range("tasks per node", tasks, 1, MAX_TASKS);
      return self();
    }

    /** The CPUs for each task. */
    public B cpusPerTask(int cpus) {
      cpusPerTask = Checks.range("CPUs per task", cpus, 1, Checks.MAX_CPUS);
      return self();
    }

    /** Memory on each node in MiB; 0 means all of it. */
    public B memoryPerNodeMb(long mebibytes) {
      memoryPerNodeMb = Checks.range("memory per node", mebibytes, 0, Checks.MAX_MEMORY_MB);
      return self();
    }

    /** Memory for each CPU in MiB. */
    public B memoryPerCpuMb(long mebibytes) {
      memoryPerCpuMb = Checks.range("memory per CPU", mebibytes, 0, Checks.MAX_MEMORY_MB);
      return self();
    }

    /** Adds a counted resource on each node. */
    public B resourcePerNode(Resource resource) {
      resourcesPerNode = Resource.appended(resourcesPerNode, resource);
      return self();
    }

    /** Adds a counted resource for each task. */
    public B resourcePerTask(Resource resource) {
      resourcesPerTask = Resource.appended(resourcesPerTask, resource);
      return self();
    }

    /**
     * Adds a counted resource in all. Unless the nodes are given, it takes as few as can hold it.
     */
    public B resource(Resource resource) {
      resources = Resource.appended(resources, resource);
      return self();
    }

    /** Lets a node run more tasks than it has CPUs for. */
    public B overcommit(boolean overcommit) {
      this.overcommit = overcommit;
      return self();
    }

    /** How ranks are dealt out. A step follows its job unless told, and a job is block. */
    public B distribution(Distribution distribution) {
      this.distribution = requireNonNull(distribution);
      return self();
    }

    /** How long it may run. */
    public B timeLimit(Duration limit) {
      timeLimit = Checks.positive("the time limit", limit);
      return self();
    }

    /** A host list of nodes that must be among those used. */
    public B requireNodes(String hostList) {
      requiredNodes = HostList.parse(hostList);
      return self();
    }

    /** A host list of nodes that must not be used. */
    public B excludeNodes(String hostList) {
      excludedNodes = HostList.parse(hostList);
      return self();
    }

    /** Sets one variable. */
    public B environment(String name, String value) {
      return environment(Map.of(name, value));
    }

    /** Sets these variables. All together may have 4,194,304 characters, names included. */
    public B environment(Map<String, String> variables) {
      environment = Environment.merge(environment, variables);
      return self();
    }

    /** Removes the variables that were set so far. Those that are inherited stay. */
    public B removeVariables() {
      environment = Map.of();
      abridged = false;
      return self();
    }

    /** Starts from no variables at all: none set so far, and none inherited. */
    public B clearEnvironment() {
      inheritsEnvironment = false;
      return removeVariables();
    }

    /** The working directory. A step follows its job unless told, and a job its agent. */
    public B directory(String path) {
      directory = Checks.name("the working directory", path, 4096);
      return self();
    }

    /** The umask, such as {@code 0077}. A step follows its job unless told, and a job its agent. */
    public B umask(int mask) {
      umask = Checks.range("the umask", mask, 0, 0777);
      return self();
    }

    /**
     * Sets a soft limit, perhaps to {@link ResourceLimit#UNLIMITED}. A value above the node's hard
     * limit is lowered to that, with a warning on standard error.
     */
    public B resourceLimit(ResourceLimit limit, long value) {
      int least = limit == ResourceLimit.NOFILE ? 8 : 0;
      Map<ResourceLimit, Long> merged = new EnumMap<>(ResourceLimit.class);
      merged.putAll(resourceLimits);
      merged.put(limit, Checks.range("the limit " + limit, value, least, ResourceLimit.UNLIMITED));
      resourceLimits = Collections.unmodifiableMap(merged);
      return self();
    }

    /** Starts from the agent's resource limits: none set so far, and none of the job's. */
    public B clearResourceLimits() {
      resourceLimits = Map.of();
      inheritsResourceLimits = false;
      return self();
    }

    /** Standard input, which every task gets whole. */
    public B input(Redirect input) {
      if (input.kind() == Redirect.Kind.APPEND) {
        throw new IllegalArgumentException("standard input cannot be appended to");
      }
      this.input = input;
      return self();
    }

    /** Standard output. */
    public B output(Redirect output) {
      this.output = requireNonNull(output);
      return self();
    }

    /** Standard error. */
    public B error(Redirect error) {
      this.error = requireNonNull(error);
      return self();
    }

    /** The name of the process tracker that runs the tasks. */
    public B tracker(String name) {
      tracker = Checks.name("the tracker's name", name, Checks.MAX_NAME);
      return self();
    }

    /** Adds a label: at most 256 of them, with values of up to 64 KiB. */
    public B attribute(String key, String value) {
      attributes = Checks.withAttribute(attributes, key, value);
      return self();
    }

    final void removeTimeLimit() {
      timeLimit = null;
    }

    final boolean hasNoProgram() {
      return program.kind() == Program.Kind.NONE;
    }

    final void checkCombination(boolean ofJob) {
      boolean mayKeep = ofJob && program.kind() == Program.Kind.FUNCTION;
      if (input.isResult()
          || (error != null && error.isResult())
          || (output != null && output.isResult() && !mayKeep)) {
        throw new IllegalArgumentException("only a function job's standard output is a result");
      }
      if (memoryPerNodeMb >= 0 && memoryPerCpuMb >= 0) {
        throw new IllegalArgumentException("give memory per node or per CPU, not both");
      }
      if (tasks > 0 && minNodes > tasks) {
        throw new IllegalArgumentException(tasks + " tasks cannot use " + minNodes + " nodes");
      }
      if (tasksPerNode > 0 && maxNodes > 0 && (long) tasksPerNode * maxNodes < tasks) {
        throw new IllegalArgumentException(
            tasks + " tasks do not fit on " + maxNodes + " nodes at " + tasksPerNode + " per node");
      }
      if (!resourcesPerNode.isEmpty() || !resourcesPerTask.isEmpty()) {
        checkResources();
      }
      if (!requiredNodes.isEmpty()) {
        checkRequiredNodes(new HashSet<>(requiredNodes));
      }
    }

    private void checkResources() {
      Set<String> seen = new HashSet<>();
      for (List<Resource> scope : List.of(resourcesPerNode, resourcesPerTask, resources)) {
        for (String resource : scope.stream().map(Resource::name).distinct().toList()) {
          if (!seen.add(resource)) {
            throw new IllegalArgumentException(
                "give " + resource + " per node, per task or in all, not in two of these ways");
          }
        }
      }
    }

    private void checkRequiredNodes(Set<String> required) {
      int most =
          Math.min(
              maxNodes > 0 ? maxNodes : Integer.MAX_VALUE, tasks > 0 ? tasks : Integer.MAX_VALUE);
      if (required.size() > most) {
        throw new IllegalArgumentException(
            required.size() + " nodes are required by name, but at most " + most + " can be used");
      }
      for (String node : excludedNodes) {
        if (required.contains(node)) {
          throw new IllegalArgumentException(node + " is both required and excluded");
        }
      }
    }
  }
}
