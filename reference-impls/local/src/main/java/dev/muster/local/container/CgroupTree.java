package dev.muster.local.container;

import static java.util.Objects.requireNonNull;

import dev.muster.local.launch.Grant;
import dev.muster.local.linux.OsException;
import dev.muster.local.linux.Poller;
import dev.muster.spi.proctrack.StartException;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A tracker's own cgroup in each hierarchy, below the JVM's. It holds one cgroup for each
 * container. Where a limit applies there is one for the job in between, since its steps share its
 * grant.
 */
public final class CgroupTree implements Boundary.Factory {
  private static final Logger LOG = LoggerFactory.getLogger(CgroupTree.class);

  private final Poller poller;
  private final CgroupPaths roots;
  private final List<String> unifiedControllers;

  /**
   * Makes the tree, or takes it over.
   *
   * @param beforeMaking is told of each root before it exists
   */
  public CgroupTree(String name, Limits limits, Poller poller, Consumer<Path> beforeMaking) {
    this.poller = poller;
    Path parent = Delegation.parentFor(OwnCgroup.find());
    Path root = parent.resolve(name);
    beforeMaking.accept(root);
    make(root);
    if (!Files.exists(root.resolve("cgroup.kill"))) {
      Cgroup.removeTree(root);
      throw new IllegalStateException("the kernel has no cgroup.kill, which came with Linux 5.14");
    }
    unifiedControllers = Delegation.enable(parent, limits.controllers());
    Delegation.passDown(root, unifiedControllers);
    roots =
        new CgroupPaths(
            root,
            limits.cpus() ? rootFor("cpu", root, beforeMaking) : Optional.empty(),
            limits.memory() ? rootFor("memory", root, beforeMaking) : Optional.empty());
  }

  private Optional<Path> rootFor(String controller, Path unified, Consumer<Path> beforeMaking) {
    if (unifiedControllers.contains(controller)) {
      return Optional.of(unified);
    }
    Optional<Path> root =
        OwnCgroup.findV1(controller)
            .filter(Files::isWritable)
            .map(own -> own.resolve(unified.getFileName()));
    root.ifPresentOrElse(
        beforeMaking.andThen(CgroupTree::make),
        () ->
            LOG.warn(
                "No {} limit is enforced: this process cannot use that cgroup controller",
                controller));
    return root;
  }

  /** Where a container will be. Nothing is made yet. */
  public CgroupPaths plan(String name, Optional<Grant> grant) {
    if (grant.isEmpty()) {
      return new CgroupPaths(roots.unified().resolve(name), Optional.empty(), Optional.empty());
    }
    Grant given = grant.get();
    String inJob = CgroupPaths.JOB_PREFIX + given.job() + "/" + name;
    boolean counted = given.ofJob().memoryMb() > 0 || given.ofStep().memoryMb() > 0;
    return new CgroupPaths(
        roots.unified().resolve(unifiedControllers.isEmpty() ? name : inJob),
        roots.cpu().map(root -> root.resolve(inJob)),
        roots.memory().filter(root -> counted).map(root -> root.resolve(inJob)));
  }

  @Override
  public Boundary create(String name, Optional<Grant> grant) {
    return create(plan(name, grant), grant);
  }

  /** Makes what was planned, or throws {@link StartException} and leaves nothing. */
  public Boundary create(CgroupPaths paths, Optional<Grant> grant) {
    try {
      paths.all().forEach(step -> makeInJob(step, step.equals(paths.unified())));
      grant.ifPresent(given -> limit(paths, given));
      return new Cgroup(paths, grant, poller);
    } catch (RuntimeException e) {
      paths.remove();
      throw e instanceof OsException cause
          ? StartException.nodeFault(
              "cannot set up the cgroup " + paths.unified() + ": " + cause.text())
          : e;
    }
  }

  private void makeInJob(Path step, boolean unified) {
    Path job = requireNonNull(step.getParent());
    if (job.equals(roots.unified())) {
      make(step);
      return;
    }
    synchronized (CgroupPaths.JOBS) {
      make(job);
      make(step);
    }
    if (unified) {
      Delegation.passDown(job, unifiedControllers);
    }
  }

  private static void limit(CgroupPaths paths, Grant grant) {
    paths
        .cpu()
        .ifPresent(
            step ->
                limit(
                    step.equals(paths.unified())
                        ? CgroupController.CPU_V2
                        : CgroupController.CPU_V1,
                    step,
                    grant.ofJob().cpus(),
                    grant.ofStep().cpus()));
    paths
        .memory()
        .ifPresent(
            step ->
                limit(
                    step.equals(paths.unified())
                        ? CgroupController.MEMORY_V2
                        : CgroupController.MEMORY_V1,
                    step,
                    grant.ofJob().memoryMb(),
                    grant.ofStep().memoryMb()));
  }

  /** Every step sets its job's limit, as the one that made the job's cgroup may not have yet. */
  private static void limit(CgroupController controller, Path step, long ofJob, long ofStep) {
    if (ofJob > 0) {
      controller.limit(requireNonNull(step.getParent()), ofJob);
    }
    if (ofStep > 0 && (ofJob == 0 || ofStep < ofJob)) {
      controller.limit(step, ofStep);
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

  @Override
  public void close() {
    roots.all().forEach(Cgroup::removeTree);
  }
}
