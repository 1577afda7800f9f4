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
  private static final long FIRST_PAUSE_NANOS = 1_000_000;
  private static final long LONGEST_PAUSE_NANOS = 200_000_000;

  private final CgroupPaths paths;
  private final Optional<Grant> grant;
  private final Path directory;
  private final Executor workers;
  private final Optional<Descriptor> killFile;
  private final Optional<Descriptor> events;
  private final long jobOomsBefore;
  private final UnaryOperator<Launch> fenced;

  /** False if each task gets all of the cpuset. It is then bound at its gate, for fewer calls. */
  private volatile boolean dividesCpus = true;

  /** Whether the keeper has this JVM's rights, so that its own last kill of the groups will do. */
  private volatile boolean placed;

  private volatile boolean released;
  private volatile @Nullable CompletableFuture<Void> awaited;

  /** Opens the cgroups of an earlier agent. Throws {@link OsException}. */
  public Cgroup(CgroupPaths paths, Optional<Grant> grant, NativeRuntime runtime) {
    this(paths, grant, runtime, 0, UnaryOperator.identity());
  }

  Cgroup(
      CgroupPaths paths,
      Optional<Grant> grant,
      NativeRuntime runtime,
      long jobOomsBefore,
      UnaryOperator<Launch> fenced) {
    this.fenced = fenced;
    this.paths = paths;
    this.grant = grant;
    this.jobOomsBefore = jobOomsBefore;
    directory = paths.tracking();
    workers = runtime.workers();
    killFile = openIfPresent("cgroup.kill", Fds.O_WRONLY, runtime);
    try {
      events = openIfPresent("cgroup.events", Fds.O_RDONLY, runtime);
    } catch (OsException e) {
      killFile.ifPresent(Descriptor::close);
      throw e;
    }
  }

  private Optional<Descriptor> openIfPresent(String file, int flags, NativeRuntime runtime) {
    try {
      return Optional.of(runtime.poller().own(Fds.open(directory.resolve(file), flags)));
    } catch (OsException e) {
      if (e.errno() != OsException.ENOENT) {
        throw e;
      }
      return Optional.empty();
    }
  }

  @Override
  public String handle() {
    return directory.toString();
  }

  @Override
  public TaskGroup enclose(Keeper keeper, Launch launch, TaskListener listener) {
    Launch inside = fenced.apply(launch);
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
    return new MemoryWatch(listener, new MemoryCgroup(memory, unified), grant.get(), jobOomsBefore);
  }

  @Override
  public List<ProcStat> members() {
    return CgroupProcesses.living(directory);
  }

  @Override
  public Measurement measure() {
    return CgroupUsage.read(paths, events.isPresent());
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
      killFile.ifPresentOrElse(
          file -> file.writeControl("1"), () -> CgroupProcesses.killEach(directory));
    } catch (OsException e) {
      if (Files.exists(directory)) {
        throw e;
      }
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
  public CompletionStage<Void> awaitEmpty() {
    if (!Files.exists(directory)) {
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
    killFile.ifPresent(Descriptor::close);
    events.ifPresent(Descriptor::close);
  }

  @Override
  public void remove() {
    release();
    paths.remove();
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
