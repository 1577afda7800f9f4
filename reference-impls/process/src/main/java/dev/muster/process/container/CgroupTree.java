package dev.muster.process.container;

import static java.util.Objects.requireNonNull;

import dev.muster.process.launch.Caveat;
import dev.muster.process.launch.Grant;
import dev.muster.process.linux.NativeRuntime;
import dev.muster.process.linux.OsException;
import dev.muster.spi.proctrack.StartException;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * A tracker's own cgroup in each hierarchy, below the JVM's. It holds one cgroup for each
 * container. Where a limit applies there is one for the job in between, since its steps share its
 * grant.
 */
public final class CgroupTree implements Boundary.Factory {
  private final Delegation delegation;
  private final NativeRuntime runtime;
  private final List<Caveat> caveats = new ArrayList<>();
  private final CgroupPaths roots;
  private final EarlierTrees earlier;

  /**
   * Makes the tree, or takes it over.
   *
   * @param beforeMaking is told of each root before it exists
   * @param found the containers that earlier agents have left
   */
  public CgroupTree(
      String name,
      Limits limits,
      Delegation delegation,
      NativeRuntime runtime,
      Consumer<Path> beforeMaking,
      List<CgroupPaths> found) {
    this.delegation = delegation;
    this.runtime = runtime;
    Path root = delegation.tracking().resolve(name);
    beforeMaking.accept(root);
    make(root);
    roots =
        new CgroupPaths(
            root,
            rootFor(CgroupController.CPU, limits, root, beforeMaking),
            rootFor(CgroupController.MEMORY, limits, root, beforeMaking));
    earlier = new EarlierTrees(found, roots, delegation.isUnified());
    caveats.addAll(earlier.caveats());
  }

  private Optional<Path> rootFor(
      CgroupController controller, Limits limits, Path tracking, Consumer<Path> beforeMaking) {
    String unenforced = controller.limits + " are not enforced: ";
    if (!limits.includes(controller)) {
      caveats.add(new Caveat(unenforced + "they are not switched on", true));
      return Optional.empty();
    }
    Optional<Path> made = Optional.empty();
    try {
      Path root = delegation.enable(controller).resolve(tracking.getFileName());
      if (!root.equals(tracking)) {
        beforeMaking.accept(root);
        make(root);
        made = Optional.of(root);
      }
      prepare(controller, root, delegation.isUnified() && root.equals(tracking));
      return Optional.of(root);
    } catch (IOException | OsException | StartException e) {
      made.ifPresent(root -> root.toFile().delete());
      caveats.add(new Caveat(unenforced + e.getMessage(), false));
      return Optional.empty();
    }
  }

  private void prepare(CgroupController controller, Path root, boolean unified) throws IOException {
    if (controller == CgroupController.MEMORY) {
      MemoryCgroup memory = new MemoryCgroup(root, unified);
      memory.includeChildren();
      if (!memory.canLimitSwap() && hasSwap()) {
        caveats.add(new Caveat("Swap is not limited: the kernel does not account for it", false));
      }
    } else if (!new CpuCgroup(root, unified).canLimit()) {
      throw new IOException("the kernel has no CPU quotas");
    }
    if (unified) {
      Delegation.passDown(root, List.of(controller));
    }
  }

  private static boolean hasSwap() throws IOException {
    Path areas = Path.of("/proc/swaps");
    return Files.exists(areas) && Files.readAllLines(areas).size() > 1; // The first is a heading.
  }

  @Override
  public List<Caveat> caveats() {
    return List.copyOf(caveats);
  }

  /** Removes those empty trees beside this one, in each hierarchy, that pass a test. */
  public void removeBeside(Predicate<Path> which) throws IOException {
    for (Path root : roots.all()) {
      try (Stream<Path> trees = Files.list(requireNonNull(root.getParent()))) {
        trees.filter(which).forEach(Cgroup::removeTree);
      }
    }
  }

  /** Removes those empty trees that pass a test, wherever this JVM would make one of its own. */
  public static void removeAll(Delegation delegation, Predicate<Path> which) throws IOException {
    List<Path> parents = new ArrayList<>(List.of(delegation.tracking()));
    for (CgroupController controller : CgroupController.values()) {
      delegation.v1(controller.kernelName).ifPresent(parents::add);
    }
    for (Path parent : parents) {
      try (Stream<Path> trees = Files.list(parent)) {
        trees.filter(which).forEach(Cgroup::removeTree);
      }
    }
  }

  /** Chooses the paths of a container's cgroups, and makes nothing yet. */
  public CgroupPaths plan(String name, Optional<Grant> grant) {
    if (grant.isEmpty()) {
      return new CgroupPaths(roots.tracking().resolve(name), Optional.empty(), Optional.empty());
    }
    String job = CgroupPaths.JOB_PREFIX + grant.get().job();
    String inJob = job + "/" + name;
    CgroupPaths base = earlier.rootsOf(job);
    return new CgroupPaths(
        base.tracking().resolve(sharingHierarchy(base).isEmpty() ? name : inJob),
        base.cpu().map(root -> root.resolve(inJob)),
        base.memory().map(root -> root.resolve(inJob)));
  }

  /** The controllers that are in the tracking hierarchy. */
  private static List<CgroupController> sharingHierarchy(CgroupPaths paths) {
    return Stream.of(CgroupController.values())
        .filter(controller -> paths.of(controller).equals(Optional.of(paths.tracking())))
        .toList();
  }

  @Override
  public Boundary create(String name, Optional<Grant> grant) {
    return create(plan(name, grant), grant);
  }

  /** Makes what was planned, or throws {@link StartException} and leaves nothing. */
  public Boundary create(CgroupPaths paths, Optional<Grant> grant) {
    try {
      paths.all().forEach(CgroupTree::makeInJob);
      if (delegation.isUnified()) {
        Delegation.passDown(requireNonNull(paths.tracking().getParent()), sharingHierarchy(paths));
      }
      long jobOoms = 0;
      if (paths.cpu().isPresent()) {
        limitCpus(paths.cpu().get(), isUnified(paths.cpu().get(), paths), grant.orElseThrow());
      }
      if (paths.memory().isPresent()) {
        MemoryCgroup step =
            new MemoryCgroup(paths.memory().get(), isUnified(paths.memory().get(), paths));
        limitMemory(step, grant.orElseThrow());
        jobOoms = step.parent().ooms();
      }
      return new Cgroup(paths, grant, runtime, jobOoms);
    } catch (IOException | OsException e) {
      paths.remove();
      throw StartException.nodeFault(
          "cannot set up the cgroup " + paths.tracking() + ": " + e.getMessage());
    } catch (RuntimeException e) {
      paths.remove();
      throw e;
    }
  }

  private boolean isUnified(Path step, CgroupPaths paths) {
    return delegation.isUnified() && step.equals(paths.tracking());
  }

  private static void makeInJob(Path step) {
    Path parent = requireNonNull(step.getParent());
    if (!String.valueOf(parent.getFileName()).startsWith(CgroupPaths.JOB_PREFIX)) {
      make(step);
      return;
    }
    synchronized (CgroupPaths.JOBS) {
      make(parent);
      make(step);
    }
  }

  /** Every step sets its job's limit, as the one that made the job's cgroup may not have yet. */
  private static void limitCpus(Path step, boolean unified, Grant grant) {
    int ofJob = grant.ofJob().cpus();
    if (ofJob > 0) {
      new CpuCgroup(requireNonNull(step.getParent()), unified).limit(ofJob);
    }
    if (isOwnLimit(grant.ofStep().cpus(), ofJob)) {
      new CpuCgroup(step, unified).limit(grant.ofStep().cpus());
    }
  }

  /** The first of a job's steps on the node sets the job's limit. */
  private static void limitMemory(MemoryCgroup step, Grant grant) throws IOException {
    long ofJob = grant.ofJob().memoryMb();
    if (ofJob > 0 && step.parent().limitMb().isEmpty()) {
      step.parent().limit(ofJob);
    }
    if (isOwnLimit(grant.ofStep().memoryMb(), ofJob)) {
      step.limit(grant.ofStep().memoryMb());
    }
  }

  private static boolean isOwnLimit(long ofStep, long ofJob) {
    return ofStep > 0 && (ofJob == 0 || ofStep < ofJob);
  }

  private static void make(Path cgroup) {
    try {
      Files.createDirectory(cgroup);
    } catch (FileAlreadyExistsException shared) {
      // A job's cgroup serves all its steps, and a spool's tree all its agents.
    } catch (IOException e) {
      throw StartException.nodeFault("cannot make a cgroup: " + e);
    }
  }

  /** Frees what this JVM holds of it, and leaves the cgroups to the next agent. */
  public void release() {
    earlier.close();
  }

  @Override
  public void close() {
    release();
    remove();
  }

  /** Removes its cgroups, if no process is in them. */
  public void remove() {
    roots.all().forEach(Cgroup::removeTree);
  }
}
