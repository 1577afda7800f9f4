package dev.muster.process.container;

import static java.util.Objects.requireNonNull;

import dev.muster.process.linux.Fds;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * One place in each hierarchy that is used. A controller of version 2 has the tracking one.
 *
 * @param tracking where processes are listed, killed and awaited
 * @param spent what earlier containers have used in the tracking one
 */
public record CgroupPaths(Path tracking, Map<CgroupController, Path> controllers, CpuMicros spent) {
  /** How the name begins of a cgroup that a job's steps share. */
  static final String JOB_PREFIX = "job-";

  /** Keeps a job's cgroup from being removed between its making and that of a step's in it. */
  static final Object JOBS = new Object();

  /** Places that no container has had before. */
  public CgroupPaths(Path tracking, Map<CgroupController, Path> controllers) {
    this(tracking, controllers, CpuMicros.NONE);
  }

  /** Asks for each controller's place, in their order. */
  public static CgroupPaths of(Path tracking, Function<CgroupController, Optional<Path>> places) {
    Map<CgroupController, Path> controllers = new EnumMap<>(CgroupController.class);
    for (CgroupController controller : CgroupController.values()) {
      places.apply(controller).ifPresent(place -> controllers.put(controller, place));
    }
    return new CgroupPaths(tracking, controllers);
  }

  /** Lists each directory once, the tracking one first. */
  public List<Path> all() {
    List<Path> all = new ArrayList<>(1 + controllers.size());
    all.add(tracking);
    for (Path place : controllers.values()) {
      if (!all.contains(place)) {
        all.add(place);
      }
    }
    return all;
  }

  /** The place in the hierarchy that has this controller. */
  Optional<Path> of(CgroupController controller) {
    return Optional.ofNullable(controllers.get(controller));
  }

  /** Removes those that exist, and their job's if no other step is in it. */
  public void remove() {
    all().forEach(CgroupPaths::remove);
  }

  static void remove(Path directory) {
    Cgroup.removeTree(directory);
    Path parent = requireNonNull(directory.getParent());
    if (String.valueOf(parent.getFileName()).startsWith(JOB_PREFIX)) {
      synchronized (JOBS) {
        Fds.removeDirectory(parent);
      }
    }
  }
}
