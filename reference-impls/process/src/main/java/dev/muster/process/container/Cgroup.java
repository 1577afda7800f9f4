package dev.muster.process.container;

import dev.muster.api.Signal;
import dev.muster.process.keeper.CgroupMove;
import dev.muster.process.keeper.Keeper;
import dev.muster.process.keeper.TaskGroup;
import dev.muster.process.launch.Binding;
import dev.muster.process.launch.Grant;
import dev.muster.process.launch.Launch;
import dev.muster.process.launch.Placement;
import dev.muster.process.linux.Descriptor;
import dev.muster.process.linux.Fds;
import dev.muster.process.linux.NativeRuntime;
import dev.muster.process.linux.OsException;
import dev.muster.process.procfs.ProcStat;
import dev.muster.process.threads.Stages;
import dev.muster.spi.proctrack.Measurement;
import dev.muster.spi.proctrack.TaskListener;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A boundary that the kernel keeps: a cgroup, with any that its tasks make below it.
 *
 * <p>The files that end it are opened before anything runs in it. When descriptors have run out,
 * ending containers is what frees some, so that must not need any. Version 1 has neither file, and
 * version 2 lacks {@code cgroup.kill} before Linux 5.14.
 */
public final class Cgroup implements Boundary {
  private static final Logger LOG = LoggerFactory.getLogger(Cgroup.class);
  private static final String IDLE = "populated 0\nfrozen 0\n";
  private static final long FIRST_PAUSE_NANOS = 1_000_000;
  private static final long LONGEST_PAUSE_NANOS = 200_000_000;

  private final String name;
  private final StepCgroups cgroups;
  private final CgroupPaths paths;
  private final Optional<Grant> grant;
  private final Path directory;
  private final Executor workers;
  private final Optional<Descriptor> killFile;
  private final Optional<Descriptor> events;
  private final long jobOomsBefore;
  private final UnaryOperator<Launch> fenced;

  /** Takes its cgroups in the end. It is empty if they are not to serve again. */
  private volatile Optional<SpareCgroups> spares;

  /** False if each task gets all of the cpuset. It is then bound at its gate, for fewer calls. */
  private volatile boolean dividesCpus = true;

  /** Whether the keeper has this JVM's rights, so that its own last kill of the groups will do. */
  private volatile boolean placed;

  private volatile boolean released;
  private volatile @Nullable CompletableFuture<Void> awaited;

  /** Opens the cgroups of an earlier agent. Throws {@link OsException}. */
  public Cgroup(String name, CgroupPaths paths, Optional<Grant> grant, NativeRuntime runtime) {
    this(
        name,
        new StepCgroups(paths),
        grant,
        runtime,
        0,
        UnaryOperator.identity(),
        Optional.empty());
  }

  Cgroup(
      String name,
      StepCgroups cgroups,
      Optional<Grant> grant,
      NativeRuntime runtime,
      long jobOomsBefore,
      UnaryOperator<Launch> fenced,
      Optional<SpareCgroups> spares) {
    this.name = name;
    this.spares = spares;
    this.fenced = fenced;
    this.cgroups = cgroups;
    this.grant = grant;
    this.jobOomsBefore = jobOomsBefore;
    paths = cgroups.paths();
    directory = paths.tracking();
    workers = runtime.workers();
    try {
      killFile = cgroups.tracking().keepOpen("cgroup.kill", Fds.O_WRONLY, runtime.poller());
      events = cgroups.tracking().keepOpen("cgroup.events", Fds.O_RDONLY, runtime.poller());
    } catch (OsException e) {
      cgroups.release();
      throw e;
    }
  }

  @Override
  public String handle() {
    return directory.endsWith(name) ? directory.toString() : directory + "=" + name;
  }

  @Override
  public TaskGroup enclose(Keeper keeper, Launch launch, TaskListener listener) {
    Launch inside = fenced.apply(launch);
    if (grant.isEmpty() || !inside.settings().denied().isEmpty()) {
      spares = Optional.empty(); // A fence around GPUs lasts as long as its cgroup.
    }
    // A task can be born only in version 2. One on its way in could be missed if its keeper died.
    if (events.isPresent() && keeper.placesTasks()) {
      placed = true;
      Placement placement = OomScore.placement(paths.all(), grant);
      return keeper.keep(
          inside.with(inside.settings().with(placement)), Optional.empty(), inform(listener));
    }
    Collection<BitSet> ofTasks = launch.settings().binding().byRank().values();
    if (hasCpuset()
        && !ofTasks.isEmpty()
        && ofTasks.stream().allMatch(grant.orElseThrow().cpus()::equals)) {
      dividesCpus = false;
      inside = inside.with(inside.settings().with(Binding.NONE));
    }
    return keeper.keep(inside, Optional.of(this::moveIn), inform(listener));
  }

  private boolean hasCpuset() {
    return paths.of(CgroupController.CPUSET).isPresent();
  }

  @Override
  public void moveIn(int pid) {
    Placement placement = OomScore.placement(paths.all(), grant);
    if (!hasCpuset()) {
      CgroupMove.place(pid, placement);
    } else if (dividesCpus) {
      CgroupMove.placeKeepingAffinity(pid, placement);
    } else {
      CgroupMove.placeAndBind(pid, placement, grant.orElseThrow().cpus());
    }
  }

  @Override
  public TaskListener inform(TaskListener listener) {
    Path memory = paths.controllers().get(CgroupController.MEMORY);
    if (memory == null || grant.isEmpty()) {
      return listener;
    }
    boolean unified = events.isPresent() && memory.equals(directory);
    return new MemoryWatch(
        listener, new MemoryCgroup(cgroups.at(memory), unified), grant.get(), jobOomsBefore);
  }

  @Override
  public List<ProcStat> members() {
    List<ProcStat> members = CgroupProcesses.living(directory);
    return released ? List.of() : members; // Those may be the next step's.
  }

  @Override
  public Measurement measure() {
    Measurement counted = CgroupUsage.read(cgroups, events.isPresent());
    return released ? Measurement.NONE : counted;
  }

  @Override
  public void killEscaped(TaskGroup tasks) {
    if (!placed) {
      tasks.signalGroups(Signal.KILL); // A privileged process may have moved itself out.
    }
  }

  @Override
  public void kill(TaskGroup tasks) {
    tasks.signalGroups(Signal.KILL);
    try {
      killFile.ifPresentOrElse(this::killUnlessReleased, () -> CgroupProcesses.killEach(directory));
    } catch (OsException e) {
      if (Files.exists(directory)) {
        throw e;
      }
    }
  }

  private synchronized void killUnlessReleased(Descriptor file) {
    if (!released) {
      file.writeControl("1");
    }
  }

  @Override
  public boolean isEmptyWhateverItsTasks() {
    return placed && events.orElseThrow().readControl().contains("populated 0");
  }

  @Override
  public CompletionStage<Boolean> isEmpty() {
    if (events.isEmpty()) {
      return CompletableFuture.supplyAsync(
          () -> CgroupProcesses.pids(directory).isEmpty(), workers);
    }
    boolean empty = events.get().readControl().contains("populated 0");
    CompletableFuture<Void> waiting = awaited;
    if (empty && waiting != null) {
      waiting.complete(null); // Reading the file has used up the event that it waits for.
    }
    return CompletableFuture.completedStage(empty);
  }

  @Override
  public synchronized CompletionStage<Void> awaitEmpty() {
    if (released || !Files.exists(directory)) {
      return Stages.DONE; // Only an empty cgroup can be removed.
    }
    CompletableFuture<Void> empty = new CompletableFuture<>();
    awaited = empty;
    events.ifPresentOrElse(file -> check(file, empty), () -> workers.execute(() -> poll(empty)));
    return empty;
  }

  private static void check(Descriptor events, CompletableFuture<Void> empty) {
    try {
      if (events.readControl().contains("populated 1")) {
        events.whenChanged(() -> check(events, empty));
      } else {
        empty.complete(null);
      }
    } catch (OsException e) {
      empty.completeExceptionally(e);
    }
  }

  /** Polls, because version 1 raises no event. As a rule the cgroup is empty at the first look. */
  private void poll(CompletableFuture<Void> empty) {
    try {
      long pause = FIRST_PAUSE_NANOS;
      while (!CgroupProcesses.pids(directory).isEmpty()) {
        LockSupport.parkNanos(pause);
        pause = Math.min(2 * pause, LONGEST_PAUSE_NANOS);
        if (released || Thread.currentThread().isInterrupted()) {
          return;
        }
      }
      empty.complete(null);
    } catch (RuntimeException e) {
      empty.completeExceptionally(e);
    }
  }

  @Override
  public void release() {
    released = true;
    cgroups.release();
  }

  @Override
  public void remove() {
    release();
    paths.remove();
  }

  @Override
  public Runnable recycle() {
    SpareCgroups pool = spares.orElse(null);
    if (pool == null || !letGo()) {
      return Boundary.super.recycle();
    }
    return pool.keep(cgroups);
  }

  /**
   * Returns false if the next step could be disturbed: by a kill that goes by path, by a wait that
   * is still armed, or because a task has frozen its cgroup.
   */
  private synchronized boolean letGo() {
    released =
        killFile.isPresent()
            && awaited == null
            && events.orElseThrow().readControl().startsWith(IDLE);
    return released;
  }

  static void removeTree(Path top) {
    if (Fds.removeDirectory(top)) {
      return; // As a rule there is nothing below it.
    }
    try {
      for (Path cgroup : CgroupProcesses.deepestFirst(top)) {
        Files.deleteIfExists(cgroup);
      }
    } catch (IOException e) {
      LOG.warn("Cannot remove the cgroup {}: {}", top, e.toString());
    }
  }
}
