package dev.muster.local;

import dev.muster.local.container.Limits;
import dev.muster.local.container.NativeBackend;
import dev.muster.local.launch.Backend;
import dev.muster.local.launch.Launcher;
import dev.muster.local.launch.LazyBackend;
import dev.muster.local.portable.PortableBackend;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The trackers that run processes. Whoever makes one closes it.
 *
 * <p>The two native ones need Linux on x86-64 or AArch64, glibc 2.34 and JNA. Each proves that it
 * works here by running one short process before it is handed out.
 */
public final class ProcessTrackers {
  private static final Logger LOG = LoggerFactory.getLogger(ProcessTrackers.class);

  private ProcessTrackers() {}

  /**
   * The first that works here of {@link #cgroup()}, {@link #processGroup}, {@link #processBuilder}.
   */
  public static LocalTracker automatic() {
    return tracker(bestBackend());
  }

  /**
   * The tracker {@code cgroup}, which gives each step a cgroup (v2) below this JVM's own.
   *
   * @throws UnsupportedOperationException if it does not work here, saying why
   */
  public static LocalTracker cgroup() {
    return cgroup(Set.of());
  }

  /**
   * As {@link #cgroup()}, and holds each job and step to its grant, as far as the kernel's
   * controllers, of version 1 or 2, are open to this JVM. For version 2 the JVM must be alone in
   * its cgroup, and is moved to a new one below that.
   */
  public static LocalTracker cgroup(Set<CgroupLimit> limits) {
    return tracker(cgroupBackend(limits(limits)));
  }

  static Limits limits(Set<CgroupLimit> limits) {
    return new Limits(limits.contains(CgroupLimit.CPUS), limits.contains(CgroupLimit.MEMORY));
  }

  /**
   * The tracker {@code pgid}, which needs no privilege. It knows a step's processes by session,
   * ancestry and a variable in their environment, and misses one that sheds all three.
   *
   * @throws UnsupportedOperationException if it does not work here, saying why
   */
  public static LocalTracker processGroup() {
    return tracker(processGroupBackend());
  }

  /**
   * The tracker {@code process-builder}, which uses the JDK alone. It misses orphaned processes,
   * measures no usage, and needs threads for each task.
   */
  public static LocalTracker processBuilder() {
    return tracker(new PortableBackend());
  }

  /** As {@link #automatic}, but named {@code automatic}, and loads nothing before its first use. */
  static LocalTracker onDemand() {
    return tracker(new LazyBackend("automatic", ProcessTrackers::bestBackend));
  }

  private static LocalTracker tracker(Backend backend) {
    return new LocalTracker(new Launcher(backend));
  }

  private static Backend bestBackend() {
    List<Supplier<Backend>> natives =
        List.of(() -> cgroupBackend(Limits.NONE), ProcessTrackers::processGroupBackend);
    for (Supplier<Backend> candidate : natives) {
      try {
        Backend backend = candidate.get();
        LOG.debug("Using the {} tracker", backend.name());
        return backend;
      } catch (UnsupportedOperationException e) {
        LOG.debug("Trying the next tracker, because {}", e.getMessage());
      }
    }
    LOG.debug("Using the process-builder tracker");
    return new PortableBackend();
  }

  private static Backend cgroupBackend(Limits limits) {
    return load("cgroup", name -> NativeBackend.cgroups(name, limits));
  }

  private static Backend processGroupBackend() {
    return load("pgid", name -> NativeBackend.sessions(name));
  }

  /** The loader is a lambda, so that a missing JNA shows only in here. */
  private static Backend load(String name, Function<String, Backend> loader) {
    try {
      return loader.apply(name);
    } catch (RuntimeException | LinkageError e) {
      String cause = e instanceof LinkageError ? e.toString() : e.getMessage();
      throw new UnsupportedOperationException(
          "the " + name + " tracker does not work here: " + cause, e);
    }
  }
}
