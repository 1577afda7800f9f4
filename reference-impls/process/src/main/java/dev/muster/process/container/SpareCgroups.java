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
 * <p>A step's cgroup that is to serve again is made under a name that is no step's, and keeps it.
 * In version 1 it waits inside its job's, which is renamed: a job's further steps find that by its
 * name.
 */
public final class SpareCgroups implements AutoCloseable {
  private static final String PREFIX = "reused-";

  /** Spares are kept while at least so many steps end in each period. */
  public record Threshold(int ends, Duration period) {
    public static final Threshold DEFAULT = new Threshold(20, Duration.ofSeconds(1));
  }

  /** A hierarchy has at most so many. Any further cgroup is removed. */
  private static final int MAX_SPARES = 128;

  private final String prefix = PREFIX + Sessions.newTag() + "-";
  private final Threshold threshold;
  private final NativeRuntime runtime;

  /**
   * By their hierarchy's root, the oldest first. One of version 1 is given by its step's cgroup.
   */
  private final Map<Path, Deque<CgroupFiles>> spares = new HashMap<>();

  private Deadline periodEnd;
  private int ends;
  private long names;
  private boolean closed;
  private volatile boolean busy;

  /** It keeps spares below these roots only. */
  SpareCgroups(Collection<Path> roots, Threshold threshold, NativeRuntime runtime) {
    this.threshold = threshold;
    this.runtime = runtime;
    periodEnd = Deadline.after(threshold.period);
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

  /** Whether the steps below this root are to have cgroups that can serve again. */
  boolean areKeptBelow(Path root) {
    return busy && spares.containsKey(root);
  }

  /** A name for a new cgroup that can serve again. */
  synchronized String newName() {
    return prefix + ++names;
  }

  /**
   * The oldest spare below a root, unless it is unfit. The caller has it placed or discarded.
   *
   * @param waiting how many younger spares there must be
   * @param renew readies a spare, or says that it is unfit
   */
  Optional<CgroupFiles> take(Path root, int waiting, Predicate<CgroupFiles> renew) {
    CgroupFiles spare = oldest(root, waiting);
    if (spare == null) {
      return Optional.empty();
    }
    try {
      if (spare.hasChildren(0) && renew.test(spare)) {
        return Optional.of(spare);
      }
    } catch (OsException unfit) {
      // Whatever is wrong with it shows again if it is wrong with a new one too.
    }
    discard(spare);
    return Optional.empty();
  }

  /**
   * Takes the cgroups of a step that has ended by itself and left no process, and removes those
   * that it cannot keep.
   *
   * @return what offers them to other steps. It is to be run once no record names them, or a later
   *     agent would kill the next step for that record
   */
  Runnable keep(StepCgroups cgroups) {
    countEnd();
    List<CgroupFiles> kept = new ArrayList<>(3);
    for (Path cgroup : cgroups.paths().all()) {
      CgroupFiles files = cgroups.at(cgroup);
      if (isReusable(cgroup) && (cgroup.equals(cgroups.paths().tracking()) || leaveJob(files))) {
        kept.add(files);
      } else {
        files.close();
        CgroupPaths.remove(cgroup);
      }
    }
    return () -> kept.forEach(this::add);
  }

  private static boolean isReusable(Path cgroup) {
    return String.valueOf(cgroup.getFileName()).startsWith(PREFIX);
  }

  /** Takes the job's name from the cgroup above, unless another step is in that. */
  private boolean leaveJob(CgroupFiles step) {
    Path anonymous = parentOf(step.directory()).resolveSibling(newName());
    synchronized (CgroupPaths.JOBS) {
      return step.parent().hasChildren(1) && step.renameParentTo(anonymous);
    }
  }

  private synchronized @Nullable CgroupFiles oldest(Path root, int leaving) {
    Deque<CgroupFiles> queue = spares.get(root);
    return queue == null || queue.size() <= leaving ? null : queue.removeFirst();
  }

  private void add(CgroupFiles spare) {
    Path above = parentOf(spare.directory());
    Path root = isReusable(above) ? parentOf(above) : above;
    if (isReusable(above)) {
      spare.parent().hold(runtime.poller());
    }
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

  /** Removes a spare that has no job. */
  static void discard(CgroupFiles spare) {
    spare.close();
    Path cgroup = spare.directory();
    Cgroup.removeTree(cgroup);
    if (isReusable(parentOf(cgroup))) {
      Cgroup.removeTree(parentOf(cgroup));
    }
  }

  private synchronized void countEnd() {
    if (!busy && periodEnd.hasPassed()) {
      periodEnd = Deadline.after(threshold.period);
      ends = 0;
    }
    if (++ends >= threshold.ends && !busy && !closed) {
      busy = true;
      beginPeriod();
    }
  }

  private void beginPeriod() {
    ends = 0;
    CompletableFuture.delayedExecutor(
            threshold.period.toNanos(), TimeUnit.NANOSECONDS, runtime.workers())
        .execute(this::endPeriod);
  }

  private void endPeriod() {
    List<CgroupFiles> surplus;
    synchronized (this) {
      if (busy && ends >= threshold.ends) {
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
