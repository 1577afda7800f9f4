package dev.muster.process.container;

import static java.util.Objects.requireNonNull;

import dev.muster.process.container.CgroupController.Trait;
import dev.muster.process.launch.Caveat;
import dev.muster.process.launch.Grant;
import dev.muster.process.launch.Launch;
import dev.muster.process.linux.NativeRuntime;
import dev.muster.process.linux.OsException;
import dev.muster.spi.proctrack.StartException;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A tracker's own cgroup in each hierarchy, below the JVM's. It holds one cgroup for each
 * container. Where CPU time or memory is limited or counted there is one for the job in between,
 * since its steps share its grant.
 */
public final class CgroupTree implements Boundary.Factory {
  private static final Logger LOG = LoggerFactory.getLogger(CgroupTree.class);

  private static final Grant.Share NO_LIMITS = new Grant.Share(0, 0);

  private final Delegation delegation;
  private final NativeRuntime runtime;
  private final List<Caveat> caveats = new ArrayList<>();
  private final CgroupPaths roots;

  /** Those of the roots' controllers that are to limit, and not only to count. */
  private final Set<CgroupController> enforcing;

  private final EarlierTrees earlier;
  private final SpareCgroups spares;
  private Optional<String> whyNoCpusets = Optional.empty();

  /** Empty if GPUs are not fenced off. */
  private final Optional<GpuFence> gpus;

  /**
   * Makes the tree, or takes it over.
   *
   * @param beforeMaking is told of each root before it exists
   * @param found the containers that earlier agents have left
   */
  public CgroupTree(
      String name,
      Limits limits,
      SpareCgroups.Threshold reuse,
      Delegation delegation,
      NativeRuntime runtime,
      Consumer<Path> beforeMaking,
      List<CgroupPaths> found) {
    this.delegation = delegation;
    this.runtime = runtime;
    Path root = delegation.tracking().resolve(name);
    beforeMaking.accept(root);
    make(root);
    CgroupPaths limiting = CgroupPaths.of(root, each -> rootFor(each, limits, root, beforeMaking));
    enforcing = limiting.controllers().keySet();
    roots =
        CgroupPaths.of(
            root, each -> limiting.of(each).or(() -> rootForUsage(each, root, beforeMaking)));
    gpus = limits.gpus().filter(unused -> canFence()).map(GpuFence::new);
    earlier = new EarlierTrees(found, roots, delegation.isUnified());
    caveats.addAll(earlier.caveats());
    spares =
        new SpareCgroups(roots.all().stream().filter(this::canReuseBelow).toList(), reuse, runtime);
  }

  /**
   * A controller of version 2 has counters that cannot be reset, and without that version CPU time
   * is one of them. Of two controllers in one hierarchy a step may need only one, and would be held
   * to an earlier step's limit by the other.
   */
  private boolean canReuseBelow(Path root) {
    List<CgroupController> there = controllersAt(root, roots);
    return delegation.isUnified()
        && (root.equals(roots.tracking())
            ? there.isEmpty()
            : there.size() == 1 && there.get(0).is(Trait.PER_JOB));
  }

  private Optional<Path> rootFor(
      CgroupController controller, Limits limits, Path tracking, Consumer<Path> beforeMaking) {
    if (controller.is(Trait.VERSION_1_ONLY)
        && (!limits.includes(controller) || delegation.isUnified())) {
      return Optional.empty(); // No limit is lost without it, so there is no caveat.
    }
    if (!limits.includes(controller)) {
      lack(controller, "they are not switched on", true);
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
      boolean unified = delegation.isUnified() && root.equals(tracking);
      controller.prepare(root, unified, caveats);
      if (unified) {
        Delegation.passDown(root, List.of(controller));
      }
      return Optional.of(root);
    } catch (IOException | OsException | StartException e) {
      made.ifPresent(root -> root.toFile().delete());
      lack(controller, String.valueOf(e.getMessage()), false);
      return Optional.empty();
    }
  }

  /** Memory and CPU time are counted also where they are not limited, if that can be had. */
  private Optional<Path> rootForUsage(
      CgroupController controller, Path tracking, Consumer<Path> beforeMaking) {
    if (!controller.is(Trait.COUNTS)
        || (controller.is(Trait.VERSION_1_ONLY) && delegation.isUnified())) {
      return Optional.empty();
    }
    try {
      Path root = delegation.enable(controller, false).resolve(tracking.getFileName());
      if (!root.equals(tracking)) {
        beforeMaking.accept(root);
        make(root);
        new MemoryCgroup(new CgroupFiles(root), false).includeChildren();
      } else if (delegation.isUnified()) {
        Delegation.passDown(root, List.of(controller));
      }
      return Optional.of(root);
    } catch (IOException | OsException | StartException e) {
      LOG.debug("No {} cgroup counts usage: {}", controller.kernelName, e.getMessage());
      return Optional.empty();
    }
  }

  /** Only a node that binds its jobs misses cpusets, so that is left for it to say. */
  private void lack(CgroupController controller, String why, boolean chosen) {
    if (controller == CgroupController.CPUSET) {
      whyNoCpusets = Optional.of(chosen ? "CPU limits are not switched on" : why);
    } else {
      caveats.add(new Caveat(controller.limits + " are not enforced: " + why, chosen));
    }
  }

  @Override
  public Optional<String> whyNoCpusets() {
    return whyNoCpusets;
  }

  private boolean canFence() {
    Optional<Path> root = forDevices(roots);
    try {
      if (root.isPresent()) {
        GpuFence.tryBelow(root.get(), delegation.isUnified());
      }
      return root.isPresent();
    } catch (IOException | OsException e) {
      lack(CgroupController.DEVICES, "setting device rules fails: " + e.getMessage(), false);
      return false;
    }
  }

  private Optional<Path> forDevices(CgroupPaths paths) {
    return delegation.isUnified()
        ? Optional.of(paths.tracking())
        : paths.of(CgroupController.DEVICES);
  }

  private UnaryOperator<Launch> fence(CgroupPaths paths, Optional<Grant> grant) throws IOException {
    return gpus.isEmpty() || grant.isEmpty()
        ? UnaryOperator.identity()
        : gpus.get()
            .around(forDevices(paths).orElseThrow(), delegation.isUnified(), grant.get().gpus());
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

  /**
   * Chooses the paths of a container's cgroups, and makes nothing yet. The caller creates or
   * removes them.
   */
  public StepCgroups plan(String name, Optional<Grant> grant) {
    if (grant.isEmpty()) {
      return new StepCgroups(new CgroupPaths(roots.tracking().resolve(name), Map.of()));
    }
    String job = CgroupPaths.JOB_PREFIX + grant.get().job();
    String inJob = job + "/" + name;
    CgroupPaths base = earlier.rootsOf(job);
    boolean bound = !grant.get().cpus().isEmpty() && base.of(CgroupController.CPUSET).isPresent();
    CgroupPaths paths =
        CgroupPaths.of(
            base.tracking().resolve(sharingHierarchy(base).isEmpty() ? name : inJob),
            controller ->
                base.of(controller)
                    .filter(root -> controller.isNeeded(root.equals(base.tracking()), bound))
                    .map(root -> root.resolve(isSharedByJob(root, base) ? inJob : name)));
    return withSpares(paths, grant.get());
  }

  /** Changes a plan to cgroups that have served before or can serve again, if steps are short. */
  private StepCgroups withSpares(CgroupPaths planned, Grant grant) {
    Map<Path, CgroupFiles> taken = new HashMap<>(4);
    Map<CgroupController, Path> places = new EnumMap<>(CgroupController.class);
    places.putAll(planned.controllers());
    for (Path step : planned.all()) {
      Path root = requireNonNull(step.getParent()).getParent();
      if (root != null && !step.equals(planned.tracking()) && spares.areKeptBelow(root)) {
        List<CgroupController> there = controllersAt(step, planned);
        int waiting = there.contains(CgroupController.MEMORY) ? MemoryCgroup.UNCHARGED_AFTER : 0;
        Path place =
            beside(step, spares.take(root, waiting, spare -> renew(spare, there, grant)), taken);
        there.forEach(controller -> places.put(controller, place));
      }
    }
    Path tracking = planned.tracking();
    Path root = requireNonNull(tracking.getParent());
    CpuMicros spent = CpuMicros.NONE;
    if (spares.areKeptBelow(root)) {
      Optional<CgroupFiles> spare = spares.take(root, 0, any -> true);
      Optional<CpuMicros> counted =
          spare.flatMap(CgroupUsage::cpuOf).filter(CpuMicros::allowsReuse);
      if (counted.isEmpty()) {
        spare.ifPresent(SpareCgroups::discard);
      }
      tracking = beside(tracking, counted.isEmpty() ? Optional.empty() : spare, taken);
      spent = counted.orElse(CpuMicros.NONE);
    }
    return new StepCgroups(new CgroupPaths(tracking, places, spent), taken);
  }

  /** The place that a spare is to take, or else a new cgroup that can become one. */
  private Path beside(Path planned, Optional<CgroupFiles> spare, Map<Path, CgroupFiles> taken) {
    if (spare.isEmpty()) {
      return planned.resolveSibling(spares.newName());
    }
    Path place = planned.resolveSibling(spare.get().directory().getFileName());
    taken.put(place, spare.get());
    return place;
  }

  private static boolean isSharedByJob(Path root, CgroupPaths roots) {
    return root.equals(roots.tracking())
        || controllersAt(root, roots).stream().anyMatch(each -> each.is(Trait.PER_JOB));
  }

  /** The controllers that are in the tracking hierarchy. */
  private static List<CgroupController> sharingHierarchy(CgroupPaths paths) {
    return controllersAt(paths.tracking(), paths);
  }

  private static List<CgroupController> controllersAt(Path place, CgroupPaths paths) {
    List<CgroupController> there = new ArrayList<>();
    paths
        .controllers()
        .forEach(
            (controller, own) -> {
              if (own.equals(place)) {
                there.add(controller);
              }
            });
    return there;
  }

  @Override
  public Boundary create(String name, Optional<Grant> grant) {
    return create(name, plan(name, grant), grant);
  }

  /** Makes what was planned, or throws {@link StartException} and leaves nothing. */
  public Boundary create(String name, StepCgroups cgroups, Optional<Grant> grant) {
    CgroupPaths paths = cgroups.paths();
    try {
      List<Path> made = new ArrayList<>();
      for (Path step : paths.all()) {
        if (!cgroups.placeSpare(step)) {
          makeInJob(step);
          made.add(step);
        }
      }
      if (delegation.isUnified()) {
        Delegation.passDown(requireNonNull(paths.tracking().getParent()), sharingHierarchy(paths));
      }
      paths
          .controllers()
          .forEach(
              (controller, step) -> {
                if (enforcing.contains(controller) && made.contains(step)) {
                  controller.limit(cgroups.at(step), isUnified(step, paths), grant.orElseThrow());
                }
              });
      return new Cgroup(
          name,
          cgroups,
          grant,
          runtime,
          jobOoms(cgroups),
          fence(paths, grant),
          Optional.of(spares));
    } catch (IOException | OsException e) {
      cgroups.remove();
      throw StartException.nodeFault(
          "cannot set up the cgroup " + paths.tracking() + ": " + e.getMessage());
    } catch (RuntimeException e) {
      cgroups.remove();
      throw e;
    }
  }

  private boolean renew(CgroupFiles spare, List<CgroupController> there, Grant grant) {
    for (CgroupController each : there) {
      boolean limits = enforcing.contains(each);
      if (!each.renew(
          spare, limits ? grant.ofJob() : NO_LIMITS, limits ? grant.ofStep() : NO_LIMITS)) {
        return false;
      }
    }
    return true;
  }

  private long jobOoms(StepCgroups cgroups) {
    return cgroups
        .of(CgroupController.MEMORY)
        .filter(step -> enforcing.contains(CgroupController.MEMORY))
        .map(
            step ->
                new MemoryCgroup(step, isUnified(step.directory(), cgroups.paths()))
                    .parent()
                    .ooms())
        .orElse(0L);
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
    spares.close();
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
