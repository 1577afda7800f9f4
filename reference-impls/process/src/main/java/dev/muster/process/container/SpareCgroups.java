package dev.muster.process.container;

import static java.util.Objects.requireNonNull;

import dev.muster.process.linux.NativeRuntime;
import dev.muster.process.linux.OsException;
import dev.muster.process.threads.Deadline;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the cgroups of ended steps for the next ones, while steps end in quick succession. To make
 * and remove them costs a short job about as much as its process. Thread-safe.
 *
 * <p>In version 1 a spare is a job's cgroup with one step's in it, and both are renamed for their
 * next job. Version 2 cannot rename, so a tracking cgroup that is to serve again is made under a
 * name that is no step's.
 */
public final class SpareCgroups implements AutoCloseable {
  private static final String PREFIX = "reused-";

  /** Spares are kept while at least so many steps end in each {@link #PERIOD}. */
  private static final int BUSY_ENDS = 20;

  private static final Duration PERIOD = Duration.ofSeconds(1);

  /** A hierarchy has at most so many. Any further cgroup is removed. */
  private static final int MAX_SPARES = 128;

  /**
   * The kernel divides a cgroup's CPU time into user and system time over its whole life, so this
   * bounds how much of a step's can be put down to the wrong one.
   */
  private static final long MAX_CPU_MICROS = 250_000;

  private final String prefix = PREFIX + Sessions.newTag() + "-";
  private final NativeRuntime runtime;

  /**
   * By their hierarchy's root, the oldest first. One of version 1 is given by its step's cgroup.
   */
  private final Map<Path, Deque<CgroupFiles>> spares = new HashMap<>();

  private Deadline periodEnd = Deadline.after(PERIOD);
  private int ends;
  private long names;
  private boolean closed;
  private volatile boolean busy;

  /** It keeps spares below these roots only. */
  SpareCgroups(Collection<Path> roots, NativeRuntime runtime) {
    this.runtime = runtime;
    roots.forEach(root -> spares.put(root, new ArrayDeque<>()));
  }

  /** Removes the spares that an earlier agent has left below a root, but for those in use. */
  public static void sweep(Path root, Set<Path> inUse) {
    try (DirectoryStream<Path> left = Files.newDirectoryStream(root, PREFIX + "*")) {
      for (Path cgroup : left) {
        if (!inUse.contains(cgroup)) {
          Cgroup.removeTree(cgroup);
        }
      }
    } catch (IOException gone) {
      // systemd removes a scope and all below it.
    }
  }

  /**
   * Gives a step a tracking cgroup that has served before or can serve again, if steps are short.
   */
  StepCgroups withTracking(CgroupPaths planned) {
    Path root = parentOf(planned.tracking());
    if (!busy || !spares.containsKey(root)) {
      return new StepCgroups(planned);
    }
    CgroupFiles spare = take(root, 0);
    if (spare != null) {
      Optional<CpuMicros> spent = CgroupUsage.cpuOf(spare);
      if (spent.isPresent() && spent.get().total() <= MAX_CPU_MICROS && spare.hasChildren(0)) {
        StepCgroups cgroups =
            new StepCgroups(new CgroupPaths(spare.directory(), planned.controllers(), spent.get()));
        cgroups.adopt(spare);
        return cgroups;
      }
      discard(spare);
    }
    return new StepCgroups(new CgroupPaths(newName(root), planned.controllers()));
  }

  /**
   * Has a spare of version 1 become a step's cgroup and its job's. Empty if they are yet to be
   * made.
   *
   * @param waiting how many younger spares there must be
   * @param renew readies a spare, or says that it is unfit
   */
  Optional<CgroupFiles> renameTo(Path step, int waiting, Predicate<CgroupFiles> renew) {
    Path job = parentOf(step);
    CgroupFiles spare = busy ? take(parentOf(job), waiting) : null;
    if (spare == null) {
      return Optional.empty();
    }
    try {
      if (renew.test(spare)
          && spare.renameTo(spare.directory().resolveSibling(step.getFileName()))) {
        synchronized (CgroupPaths.JOBS) {
          if (spare.renameParentTo(job)) { // It fails if another step has made the job's.
            return Optional.of(spare);
          }
        }
      }
    } catch (OsException unfit) {
      // Whatever is wrong with it shows again if it is wrong with a new one too.
    }
    discard(spare);
    return Optional.empty();
  }

  /**
   * Takes the cgroups of a step that has ended by itself and left no process, and removes those
   * that it cannot keep. The tracking one stays until {@link #free}.
   */
  void keep(StepCgroups cgroups) {
    countEnd();
    for (Path cgroup : cgroups.paths().all()) {
      CgroupFiles files = cgroups.at(cgroup);
      if (!(cgroup.equals(cgroups.paths().tracking()) ? isReusable(cgroup) : park(files))) {
        files.close();
        CgroupPaths.remove(cgroup);
      }
    }
  }

  /**
   * Follows {@link #keep} once no record names the step's cgroups. A later agent would otherwise
   * kill the next step for it.
   */
  void free(StepCgroups cgroups) {
    Path tracking = cgroups.paths().tracking();
    if (isReusable(tracking)) {
      add(parentOf(tracking), cgroups.tracking());
    }
  }

  private static boolean isReusable(Path cgroup) {
    return String.valueOf(cgroup.getFileName()).startsWith(PREFIX);
  }

  private boolean park(CgroupFiles step) {
    Path root = parentOf(parentOf(step.directory()));
    if (!busy || !spares.containsKey(root) || !step.hasChildren(0)) {
      return false;
    }
    Path parked = newName(root);
    synchronized (CgroupPaths.JOBS) {
      if (!step.parent().hasChildren(1) || !step.renameParentTo(parked)) {
        return false;
      }
    }
    step.parent().hold(runtime.poller());
    add(root, step);
    return true;
  }

  private synchronized Path newName(Path root) {
    return root.resolve(prefix + ++names);
  }

  private synchronized @Nullable CgroupFiles take(Path root, int leaving) {
    Deque<CgroupFiles> queue = spares.get(root);
    return queue == null || queue.size() <= leaving ? null : queue.removeFirst();
  }

  private void add(Path root, CgroupFiles spare) {
    spare.hold(runtime.poller());
    synchronized (this) {
      Deque<CgroupFiles> queue = requireNonNull(spares.get(root));
      if (busy && queue.size() < MAX_SPARES) {
        queue.add(spare);
        return;
      }
    }
    discard(spare);
  }

  private static void discard(CgroupFiles spare) {
    spare.close();
    Path cgroup = spare.directory();
    Cgroup.removeTree(cgroup); if (!isReusable(cgroup)) { Cgroup.removeTree(parentOf(cgroup)); }
  }

  private synchronized void countEnd() {
    if (!busy && periodEnd.hasPassed()) {
      periodEnd = Deadline.after(PERIOD);
      ends = 0;
    }
    if (++ends >= BUSY_ENDS && !busy && !closed) {
      busy = true;
      beginPeriod();
    }
  }

  private void beginPeriod() {
    ends = 0;
    CompletableFuture.delayedExecutor(PERIOD.toNanos(), TimeUnit.NANOSECONDS, runtime.workers())
        .execute(this::endPeriod);
  }

  private void endPeriod() {
    List<CgroupFiles> surplus;
    synchronized (this) {
      if (busy && ends >= BUSY_ENDS) {
        beginPeriod();
        return;
      }
      surplus = takeAll();
    }
    surplus.forEach(SpareCgroups::discard);
  }

  /** Stops keeping any. */
  private synchronized List<CgroupFiles> takeAll() {
    busy = false;
    List<CgroupFiles> all = new ArrayList<>();
    spares.values().forEach(all::addAll);
    spares.values().forEach(Deque::clear);
    return all;
  }

  private static Path parentOf(Path cgroup) {
    return requireNonNull(cgroup.getParent());
  }

  @Override
  public void close() {
    synchronized (this) {
      closed = true;
    }
    takeAll().forEach(SpareCgroups::discard);
  }
}
