package dev.muster.slurm.task;

import dev.muster.api.Distribution;
import dev.muster.api.ExitStatus;
import dev.muster.api.JobArray;
import dev.muster.api.JobSpec;
import dev.muster.api.Resource;
import dev.muster.api.Signal;
import dev.muster.api.StepId;
import dev.muster.api.WorkSpec;
import dev.muster.api.spi.HookRequest;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import dev.muster.api.spi.TaskDraft;
import dev.muster.slurm.text.PartitionNames;
import dev.muster.slurm.text.Units;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Sets the {@code SLURM_*} variables in an environment, and unsets those that do not apply. */
public final class Variables {
  /** For those who were given no {@code PATH}. */
  public static final String DEFAULT_PATH =
      "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

  private static final Resource ANY_GPU = Resource.gpus(0);
  private static final String CUDA_DEVICES = "CUDA_VISIBLE_DEVICES";
  private static final String GPU_VARIABLES =
      CUDA_DEVICES + ",ROCR_VISIBLE_DEVICES,GPU_DEVICE_ORDINAL";

  /**
   * When a job with no time limit is said to end. Scripts subtract from that to plan their work.
   */
  private static final Duration UNLIMITED = Duration.ofDays(365);

  private static final List<String> OF_OUTER_JOB =
      System.getenv("SLURM_JOB_ID") == null
          ? List.of()
          : System.getenv().keySet().stream().filter(Variables::isSlurms).toList();

  /** Like jobs and the steps of one job have the very same spec. */
  private static volatile @Nullable OfSpec last;

  private final Map<String, String> environment;

  /** What follows from a job's spec alone. A null value unsets its variable. */
  private record OfSpec(
      JobSpec spec, Map<String, @Nullable String> job, Map<String, @Nullable String> request) {}

  private Variables(Map<String, String> environment) {
    this.environment = environment;
  }

  /** Gives a task its variables. */
  public static void setFor(TaskDraft task) {
    StepContext step = task.step();
    Map<String, String> environment = task.environment();
    if (!step.spec().attributes().containsKey(Attributes.FROM_SRUN)
        && environment.containsKey("SLURM_JOB_ID")) {
      environment.keySet().removeIf(Variables::isSlurms);
    }
    if (environment.containsKey("PMI_FD")) {
      // The caller of srun or sbatch was a rank, and its socket is not this task's.
      environment.keySet().removeIf(name -> name.matches("PMI_(FD|RANK|SIZE|JOBID|SPAWNED)"));
      environment.remove("PMIX_SECURITY_MODE", "^use-mpirun");
    }
    Variables variables = new Variables(environment);
    variables.describeJob(step.job());
    variables.describeTask(task);
    // The pid is the caller's, and a preamble sets the task's own where that is wanted.
    environment.remove("SLURM_TASK_PID");
    if (environment.getOrDefault("TMPDIR", inherited(step.spec(), "TMPDIR")).isEmpty()
        && !Preambles.logsIn(step)) {
      environment.put("TMPDIR", Preambles.DEFAULT_TMPDIR);
    }
    variables.describeGpus(step, task.localRank());
    if (step.id().isBatch()) {
      variables.describeBatchStep(step.job());
      // Otherwise a script's own umask command would not reach its steps.
      environment.remove("SLURM_UMASK");
    } else {
      step.spec()
          .umask()
          .ifPresent(
              mask ->
                  variables.set("SLURM_UMASK", Integer.toOctalString(010000 | mask).substring(1)));
      variables.describeNumberedStep(step);
      CpuVariables.setFor(task);
    }
    if (step.spec().inheritsEnvironment()) {
      // The agent's own variables cannot be removed from beneath a task's, only covered.
      OF_OUTER_JOB.forEach(name -> environment.putIfAbsent(name, ""));
    }
  }

  /** Gives a command that holds an allocation, and runs outside it, its variables. */
  public static void setFor(JobContext allocation, Map<String, String> environment) {
    boolean inJob = environment.containsKey("SLURM_JOB_ID");
    environment.keySet().removeIf(name -> inJob && isSlurms(name));
    Variables variables = new Variables(environment);
    variables.describeJob(allocation);
    variables.describeRequest(allocation);
    variables.describeBatchStep(allocation);
    environment.remove("SLURMD_NODENAME");
    environment.remove("SLURM_CPUS_ON_NODE");
  }

  /** The whole environment of a hook's script. */
  public static Map<String, String> of(HookRequest request) {
    Variables variables = new Variables(new TreeMap<>());
    variables.set("PATH", DEFAULT_PATH);
    variables.set("SLURMD_NODENAME", request.node().name());
    variables.set(
        "SLURM_SCRIPT_CONTEXT", request.point().name().toLowerCase(Locale.ROOT) + "_slurmd");
    request.job().ifPresent(variables::describeJobToHook);
    request.step().ifPresent(variables::nameStep);
    request.exitStatus().ifPresent(variables::describeExit);
    if (!request.survivors().isEmpty()) {
      variables.set(
          "MUSTER_UNKILLABLE_PIDS",
          request.survivors().stream().map(ProcessInfo::id).collect(Collectors.joining(" ")));
    }
    return variables.environment;
  }

  /** The agent's variable that lies beneath a step's own; empty if there is none. */
  static String inherited(WorkSpec step, String name) {
    return step.inheritsEnvironment() ? System.getenv().getOrDefault(name, "") : "";
  }

  static String user(JobSpec job) {
    return job.user().orElse(ThisMachine.USER);
  }

  /** Slurm's short form of a count for each node, such as {@code 4(x2),1}. */
  static String counts(List<Integer> perNode) {
    if (perNode.size() == 1) {
      return perNode.get(0).toString();
    }
    StringJoiner runs = new StringJoiner(",");
    int start = 0;
    for (int end = 1; end <= perNode.size(); end++) {
      if (end == perNode.size() || !perNode.get(end).equals(perNode.get(start))) {
        runs.add(perNode.get(start) + (end - start > 1 ? "(x" + (end - start) + ")" : ""));
        start = end;
      }
    }
    return runs.toString();
  }

  private static Optional<Account> accountOf(JobContext job) {
    try {
      return Account.of(job);
    } catch (IOException e) {
      throw new UncheckedIOException(
          "cannot look up user " + user(job.spec()) + ": " + e.getMessage(), e);
    }
  }

  private static boolean isSlurms(String name) {
    return name.startsWith("SLURM_") || name.startsWith("SLURMD_");
  }

  private void describeJob(JobContext job) {
    Optional<Account> account = accountOf(job);
    set("SLURM_CLUSTER_NAME", job.clusterName());
    set("SLURMD_NODENAME", job.node().name());
    set("SLURM_JOB_ID", "SLURM_JOBID", job.id().value());
    ofSpec(job.spec()).job.forEach(this::set);
    set("SLURM_JOB_UID", account.map(Account::uid).orElse(null));
    set("SLURM_JOB_GID", account.map(Account::gid).orElse(null));
    set("SLURM_JOB_GPUS", joined(job.gpus()));
    if (job.spec().array().isPresent()) {
      set("SLURM_ARRAY_JOB_ID", job.id().array().orElseThrow());
      set("SLURM_ARRAY_TASK_ID", job.id().index().orElseThrow());
    }
    List<Integer> cpus = job.cpusPerNode();
    set("SLURM_JOB_NODELIST", "SLURM_NODELIST", cpus.size() == 1 ? job.node().name() : job.nodes());
    set("SLURM_JOB_NUM_NODES", cpus.size());
    Duration limit = job.spec().timeLimit().orElse(UNLIMITED);
    Instant start = job.startTime().orElse(null);
    set("SLURM_JOB_START_TIME", start == null ? null : start.getEpochSecond());
    set("SLURM_JOB_END_TIME", start == null ? null : start.plus(limit).getEpochSecond());
    set("SLURM_JOB_CPUS_PER_NODE", counts(cpus));
  }

  @SuppressWarnings("ReferenceEquality") // It only saves describing the same object again.
  private static OfSpec ofSpec(JobSpec spec) {
    OfSpec known = last;
    if (known != null && known.spec == spec) {
      return known;
    }
    Map<String, @Nullable String> job = new LinkedHashMap<>();
    job.put("SLURM_JOB_NAME", spec.name());
    job.put("SLURM_JOB_USER", user(spec));
    job.put("SLURM_JOB_PARTITION", PartitionNames.of(spec).get(0));
    job.put("SLURM_JOB_ACCOUNT", spec.account().orElse(null));
    job.put("SLURM_JOB_RESERVATION", spec.reservation().orElse(null));
    job.put("SLURM_JOB_LICENSES", joined(spec.licenses()));
    spec.array().ifPresent(array -> describeArray(array, job));
    Map<String, @Nullable String> request = new LinkedHashMap<>();
    request.put("SLURM_SUBMIT_DIR", spec.attributes().get(Attributes.SUBMIT_DIRECTORY));
    request.put("SLURM_SUBMIT_HOST", spec.attributes().get(Attributes.SUBMIT_HOST));
    request.put("SLURM_MEM_PER_NODE", null);
    request.put("SLURM_MEM_PER_CPU", null);
    request.putAll(RequestVariables.of(spec));
    known = new OfSpec(spec, job, request);
    last = known;
    return known;
  }

  private static void describeArray(JobArray array, Map<String, @Nullable String> to) {
    int first = array.index(0);
    to.put("SLURM_ARRAY_TASK_COUNT", Integer.toString(array.size()));
    to.put("SLURM_ARRAY_TASK_MIN", Integer.toString(first));
    to.put("SLURM_ARRAY_TASK_MAX", Integer.toString(array.index(array.size() - 1)));
    // The notation has a stride, and no comma, exactly when all the indexes are evenly spaced.
    boolean even = array.size() == 2 || (array.size() > 2 && !array.toString().contains(","));
    to.put("SLURM_ARRAY_TASK_STEP", Integer.toString(even ? array.index(1) - first : 1));
  }

  /** The core has set CUDA's variable for the task, if the node has GPUs. */
  private void describeGpus(StepContext step, int localRank) {
    List<Resource> offered = step.job().node().resources();
    if (!offered.isEmpty() && offered.stream().anyMatch(ANY_GPU::includes)) {
      String binding = step.spec().attributes().get(Attributes.GPU_BINDING);
      String visible =
          binding == null
              ? environment.getOrDefault(CUDA_DEVICES, "")
              : Objects.toString(
                  joined(GpuBinding.parse(binding).choose(step.gpus(), localRank)), "");
      showDevices(step.job(), visible);
      set("SLURM_STEP_GPUS", step.id().isBatch() || visible.isEmpty() ? null : visible);
    }
    set("SLURM_GPUS_ON_NODE", step.gpus().isEmpty() ? null : step.gpus().size());
  }

  private void showDevices(JobContext job, @Nullable String indexes) {
    environment.remove(CUDA_DEVICES);
    Units.list(job.node().attributes().getOrDefault(Attributes.GPU_VARIABLES, GPU_VARIABLES))
        .forEach(name -> set(name, indexes));
  }

  private void describeRequest(JobContext job) {
    ofSpec(job.spec()).request.forEach(this::set);
    set("SLURM_RESTART_COUNT", job.restarts() == 0 ? null : job.restarts());
  }

  private void describeTask(TaskDraft task) {
    StepContext step = task.step();
    JobContext job = step.job();
    describeRequest(job);
    set("SLURM_PROCID", task.rank());
    set("SLURM_LOCALID", task.localRank());
    set("SLURM_NODEID", step.nodeRank());
    set("SLURM_GTIDS", joined(step.ranks()));
    set("SLURM_PRIO_PROCESS", 0);
    set("SLURM_TOPOLOGY_ADDR", job.node().name());
    set("SLURM_TOPOLOGY_ADDR_PATTERN", "node");
  }

  private void describeBatchStep(JobContext job) {
    JobSpec spec = job.spec();
    boolean counted = spec.tasks().isPresent() || spec.tasksPerNode().isPresent();
    int cpusPerTask = spec.cpusPerTask().orElse(1);
    List<Integer> tasksPerNode = new ArrayList<>(counted ? job.tasksPerNode() : job.cpusPerNode());
    if (!counted) {
      tasksPerNode.replaceAll(cpus -> Math.max(1, cpus / cpusPerTask));
    }
    set("SLURM_NNODES", tasksPerNode.size());
    set("SLURM_NTASKS", "SLURM_NPROCS", counted ? spec.tasks().orElse(sum(tasksPerNode)) : null);
    set("SLURM_TASKS_PER_NODE", counts(tasksPerNode));
    set("SLURM_CPUS_ON_NODE", job.cpusPerNode().get(job.nodeRank()));
    set("SLURM_OVERCOMMIT", spec.overcommit() ? 1 : null);
    describeShape(spec);
  }

  private void describeNumberedStep(StepContext step) {
    nameStep(step.id());
    set("SLURM_STEP_NODELIST", step.nodes());
    set("SLURM_STEP_NUM_NODES", "SLURM_NNODES", step.tasksPerNode().size());
    int tasks = sum(step.tasksPerNode());
    set("SLURM_STEP_NUM_TASKS", tasks);
    set("SLURM_NTASKS", "SLURM_NPROCS", tasks);
    set("SLURM_STEP_TASKS_PER_NODE", "SLURM_TASKS_PER_NODE", counts(step.tasksPerNode()));
    set("SLURM_CPUS_ON_NODE", step.cpus());
    set("SLURM_JOB_NODES", step.job().cpusPerNode().size());
    describeShape(step.spec());
  }

  private void describeShape(WorkSpec spec) {
    set("SLURM_NTASKS_PER_NODE", boxed(spec.tasksPerNode()));
    set("SLURM_CPUS_PER_TASK", boxed(spec.cpusPerTask()));
    set("SLURM_DISTRIBUTION", spec.distribution().orElse(null));
    set(
        "SLURM_DIST_PLANESIZE",
        spec.distribution()
            .filter(way -> way.toString().startsWith("plane"))
            .map(Distribution::ranksPerTurn)
            .orElse(null));
  }

  private void describeJobToHook(JobContext job) {
    JobSpec spec = job.spec();
    describeJob(job);
    set("SLURM_UID", environment.get("SLURM_JOB_UID"));
    showDevices(job, joined(job.gpus()));
    set("SLURM_JOB_COMMENT", spec.attributes().get(Attributes.COMMENT));
    set("SLURM_JOB_CONSTRAINTS", spec.constraint().features().isEmpty() ? null : spec.constraint());
    set("SLURM_JOB_NTASKS", spec.tasks().orElse(sum(job.tasksPerNode())));
    set("SLURM_JOB_RESTART_COUNT", job.restarts());
    set("SLURM_JOB_WORK_DIR", spec.directory().orElse(null));
  }

  private void nameStep(StepId step) {
    // Slurm numbers its batch and extern steps from the top of 32 bits.
    String special = step.isBatch() ? "4294967291" : "4294967292";
    set("SLURM_STEP_ID", "SLURM_STEPID", step.number().isPresent() ? step.name() : special);
  }

  private void describeExit(ExitStatus status) {
    int signal = status.signal().map(Signal::number).orElse(0);
    set("SLURM_JOB_EXIT_CODE", (status.code() << 8) | signal);
    set("SLURM_JOB_EXIT_CODE2", status.code() + ":" + signal);
  }

  private void set(String name, String olderName, @Nullable Object value) {
    set(name, value);
    set(olderName, value);
  }

  private void set(String name, @Nullable Object value) {
    if (value == null) {
      environment.remove(name);
    } else {
      environment.put(name, value.toString());
    }
  }

  private static @Nullable String joined(List<?> items) {
    if (items.size() < 2) {
      return items.isEmpty() ? null : String.valueOf(items.get(0));
    }
    StringJoiner list = new StringJoiner(",");
    items.forEach(item -> list.add(String.valueOf(item)));
    return list.toString();
  }

  private static @Nullable Integer boxed(OptionalInt value) {
    return value.isPresent() ? value.getAsInt() : null;
  }

  private static int sum(List<Integer> counts) {
    int sum = 0;
    for (int count : counts) {
      sum += count;
    }
    return sum;
  }
}
