package dev.muster.slurm;

import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.Program;
import dev.muster.api.Redirect;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulerException;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.ProgramRequest;
import dev.muster.api.spi.ReadRequest;
import dev.muster.api.spi.StepContext;
import dev.muster.api.spi.TaskDraft;
import dev.muster.api.spi.TaskSetup;
import dev.muster.slurm.srun.Home;
import dev.muster.slurm.srun.Receptions;
import dev.muster.slurm.srun.SrunService;
import dev.muster.slurm.task.FilePattern;
import dev.muster.slurm.task.HeldAllocation;
import dev.muster.slurm.task.Preambles;
import dev.muster.slurm.task.TaskProlog;
import dev.muster.slurm.task.Variables;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives tasks what they would have under Slurm: the {@code SLURM_*} variables, {@code %j} and the
 * like in file names, and {@code srun} and Slurm's other commands on the {@code PATH}. Several
 * agents may share one.
 *
 * <pre>{@code
 * try (SlurmTasks slurm = new SlurmTasks();
 *     LocalCluster cluster = LocalCluster.builder().nodes(...).taskSetup(slurm).start()) {
 *   slurm.connect(cluster.scheduler());
 * }
 * }</pre>
 *
 * <p>A job that calls one of these commands gets a private directory on that node, which goes when
 * the job leaves the node. It needs Linux's {@code /proc}, {@code /bin/sh}, {@code mkfifo}, {@code
 * cat}, {@code head} and {@code dd}.
 */
public final class SlurmTasks implements TaskSetup, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SlurmTasks.class);

  private static final Duration PATIENCE = Duration.ofMinutes(15);

  private record Key(JobId job, int restarts, String node) {
    static Key of(JobContext job) {
      return new Key(job.id(), job.restarts(), job.node().name());
    }

    // A record's own methods are slow until the optimizing compiler has them, and agents have none.
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Key key
          && job.equals(key.job)
          && restarts == key.restarts
          && node.equals(key.node);
    }

    @Override
    public int hashCode() {
      return job.hashCode() + 31 * restarts + node.hashCode();
    }
  }

  private final Home home;
  private final Receptions receptions;
  private final CompletableFuture<Scheduler> scheduler = new CompletableFuture<>();
  private final Map<Key, SrunService> services = new ConcurrentHashMap<>();

  /** The attempts whose files an earlier agent has left, and that nothing serves yet. */
  private final Set<Home.Attempt> inherited = ConcurrentHashMap.newKeySet();

  private boolean closed;
  private volatile Optional<String> taskProlog = Optional.empty();
  private volatile Optional<String> taskEpilog = Optional.empty();

  /** Keeps the jobs' directories in {@code java.io.tmpdir}. */
  public SlurmTasks() {
    this(Path.of(System.getProperty("java.io.tmpdir")));
  }

  /** Keeps the jobs' directories in this one, which must be local and allow programs to run. */
  public SlurmTasks(Path directory) {
    this(Home.temporary(directory.toAbsolutePath(), PATIENCE));
  }

  private SlurmTasks(Home home) {
    this.home = home;
    receptions = new Receptions(home);
  }

  /** As {@link #durable(Path, Duration)}, with 15 minutes. */
  public static SlurmTasks durable(Path directory) throws IOException {
    return durable(directory, PATIENCE);
  }

  /**
   * For one agent whose tasks outlive it, and run as their job's user if it is root. An {@code
   * srun} goes on with the next agent that has this directory, and closing leaves it to that agent.
   *
   * @param directory is made if need be. It must be local, allow programs to run, and be one that
   *     the jobs' users can reach
   * @param patience how long an {@code srun} waits for its agent, or for the controller to take its
   *     step: from 1 s to 1 day
   * @throws IOException if another user could change what is in the directory
   */
  public static SlurmTasks durable(Path directory, Duration patience) throws IOException {
    return durable(directory, directory, patience);
  }

  /** As {@link #durable(Path, Path, Duration)}, with 15 minutes. */
  public static SlurmTasks durable(Path directory, Path fallback) throws IOException {
    return durable(directory, fallback, PATIENCE);
  }

  /**
   * As {@link #durable(Path, Duration)}, but what empties the directory does not also remove the
   * {@code srun} that stands in for a job's own until that is made again.
   *
   * @param fallback where to keep that one. It has the same needs as the other directory, and is
   *     this agent's alone
   */
  public static SlurmTasks durable(Path directory, Path fallback, Duration patience)
      throws IOException {
    if (patience.toSeconds() < 1 || patience.compareTo(Duration.ofDays(1)) > 0) {
      throw new IllegalArgumentException(
          "srun's patience must be from 1 s to 1 day, not " + patience);
    }
    SlurmTasks tasks = new SlurmTasks(Home.durable(directory, fallback, patience));
    try {
      tasks.inherited.addAll(tasks.home.attempts());
      return tasks;
    } catch (IOException e) {
      tasks.close();
      throw e;
    }
  }

  /**
   * Gives the tasks that start from now on what a configuration has for them: its {@code
   * TaskProlog}, which needs {@code /bin/bash}, its {@code TaskEpilog}, and the limits that {@code
   * srun} passes on.
   */
  public void configure(SlurmConf conf) {
    taskProlog = conf.taskProlog();
    taskEpilog = conf.taskEpilog();
    receptions.configure(conf);
  }

  /** Says, once, where {@code srun} starts its steps. An {@code srun} waits 30 s for this. */
  public void connect(Scheduler scheduler) {
    if (!this.scheduler.complete(scheduler.forJobs())) {
      throw new IllegalStateException("already connected to a scheduler");
    }
    if (home.durable()) {
      takeOverDoors();
      sweep(scheduler);
    }
  }

  private void takeOverDoors() {
    try {
      receptions.takeOverDoors();
    } catch (IOException e) {
      LOG.warn("Cannot answer at the doors in {}: {}", home.path(), e.toString());
    }
  }

  /**
   * The environment for a command on this machine that holds an allocation, as under {@code
   * salloc}: the given one, with the {@code SLURM_*} variables and with {@code srun} on its {@code
   * PATH}. That {@code srun} works until this is closed.
   *
   * @param allocation as {@link dev.muster.api.Job#started()} gives it
   */
  public Map<String, String> allocationEnvironment(
      JobInfo allocation, String clusterName, Map<String, String> environment) throws IOException {
    JobContext job = HeldAllocation.of(allocation, clusterName);
    Map<String, String> all = new LinkedHashMap<>(environment);
    Variables.setFor(job, all);
    serviceFor(job).offerTo(all);
    return all;
  }

  @Override
  public void prepare(TaskDraft task) throws IOException {
    Variables.setFor(task);
    task.input(expand(task.input(), task));
    task.output(expand(task.output(), task));
    task.error(expand(task.error(), task));
    if (task.step().spec().program().kind() != Program.Kind.FUNCTION) {
      serviceFor(task.step().job()).offerTo(task);
    }
  }

  @Override
  public Redirect outputFile(ReadRequest request) {
    return FilePattern.expand(request);
  }

  @Override
  public Program program(ProgramRequest request) throws IOException {
    StepContext step = request.step();
    Program program = request.program();
    Optional<String> prolog = taskProlog;
    boolean script = program.kind() == Program.Kind.SCRIPT;
    // A prolog may choose another TMPDIR, which must then be made too.
    if ((!script && program.kind() != Program.Kind.COMMAND)
        || (prolog.isEmpty() && !Preambles.areNeeded(step, program))) {
      return program;
    }
    if (script) {
      String file = serviceFor(step.job()).keep(step.id(), program.bytes());
      program = Preambles.command(program, file);
    }
    Program prepared = Preambles.before(program, step);
    return prolog.map(path -> TaskProlog.before(prepared, path)).orElse(prepared);
  }

  @Override
  public Optional<Program> epilog(StepContext step) {
    return taskEpilog
        .filter(unused -> step.spec().program().kind() != Program.Kind.FUNCTION)
        .map(path -> Program.command(path, List.of()));
  }

  @Override
  public void prepareEpilog(TaskDraft task) {
    Variables.setFor(task);
    task.environment().put("SLURM_SCRIPT_CONTEXT", "epilog_task");
  }

  @Override
  public void adopt(StepContext step) throws IOException {
    if (home.durable() && step.spec().program().kind() != Program.Kind.FUNCTION) {
      serviceFor(step.job());
    }
  }

  @Override
  public boolean tryRelease(JobContext job) {
    Key key = Key.of(job);
    SrunService service = services.get(key);
    return service == null
        ? !inherited.contains(Home.Attempt.of(job))
        : service.tryClose() && services.remove(key, service);
  }

  @Override
  public void release(JobContext job) throws IOException {
    SrunService service = services.remove(Key.of(job));
    inherited.remove(Home.Attempt.of(job));
    if (service != null) {
      service.close();
    } else if (home.durable()) {
      home.remove(Home.Attempt.of(job));
    }
  }

  /**
   * Cancels the steps of any {@code srun} that still runs, and removes directories and threads. A
   * {@linkplain #durable durable} one only ends its threads.
   */
  @Override
  public void close() {
    List<SrunService> remaining;
    synchronized (this) {
      closed = true;
      remaining = List.copyOf(services.values());
      services.clear();
    }
    receptions.close();
    for (SrunService service : remaining) {
      try {
        if (home.durable()) {
          service.leave();
        } else {
          service.close();
        }
      } catch (IOException e) {
        LOG.warn("Cannot remove a job's directory", e);
      }
    }
    try {
      if (!home.durable()) {
        home.delete();
      }
    } catch (IOException e) {
      LOG.warn("Cannot remove " + home.path(), e);
    }
  }

  /** Removes the directories of jobs that no agent will release, as after a reboot. */
  private void sweep(Scheduler controller) {
    for (Home.Attempt left : List.copyOf(inherited)) {
      var unused =
          controller
              .job(left.job())
              .whenComplete(
                  (job, failure) -> {
                    if (job == null
                        ? isNotFound(failure)
                        : job.state().isEnded() || job.restarts() != left.restarts()) {
                      removeUnlessServed(left);
                    }
                  });
    }
  }

  private static boolean isNotFound(@Nullable Throwable failure) {
    return failure instanceof SchedulerException refusal
        ? refusal.code() == SchedulerException.Code.NOT_FOUND
        : failure != null && isNotFound(failure.getCause());
  }

  private synchronized void removeUnlessServed(Home.Attempt left) {
    try {
      if (!closed
          && services.keySet().stream()
              .noneMatch(key -> key.job.equals(left.job()) && key.restarts == left.restarts())) {
        inherited.remove(left);
        home.remove(left);
      }
    } catch (IOException e) {
      LOG.warn("Cannot remove a job's directory", e);
    }
  }

  private SrunService serviceFor(JobContext job) throws IOException {
    SrunService service = services.get(Key.of(job));
    if (service == null) {
      service = register(Key.of(job), new SrunService(receptions, job, scheduler));
      service.takeOver(inherited.remove(Home.Attempt.of(job)));
    }
    return service;
  }

  private synchronized SrunService register(Key key, SrunService service) {
    if (closed) {
      throw new IllegalStateException("the Slurm task setup is closed");
    }
    return services.computeIfAbsent(key, unused -> service);
  }

  private static Redirect expand(Redirect redirect, TaskDraft task) {
    StepContext step = task.step();
    return FilePattern.expand(redirect, step.job(), step.id(), step.nodeRank(), task.rank());
  }
}
