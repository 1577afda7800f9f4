package dev.muster.process.container;

import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * One place in each hierarchy that is used. A controller of version 2 has the tracking one.
 *
 * @param tracking where processes are listed, killed and awaited
 */
public record CgroupPaths(Path tracking, Optional<Path> cpu, Optional<Path> memory) {
  /** How the name begins of a cgroup that a job's steps share. */
  static final String JOB_PREFIX = "job-";

  /** Keeps a job's cgroup from being removed between its making and that of a step's in it. */
  static final Object JOBS = new Object();

  /** Lists each directory once, the tracking one first. */
  public List<Path> all() {
    return Stream.of(Optional.of(tracking), cpu, memory)
        .flatMap(Optional::stream)
        .distinct()
        .toList();
  }

  /** The place in the hierarchy that has this controller. */
  Optional<Path> of(CgroupController controller) {
    return controller == CgroupController.CPU ? cpu : memory;
  }

  /** Removes those that exist, and their job's if no other step is in it. */
  public void remove() {
    for (Path directory : all()) {
      Cgroup.removeTree(directory);
      File parent = directory.toFile().getParentFile();
      if (parent.getName().startsWith(JOB_PREFIX)) {
        synchronized (JOBS) {
          parent.delete();
        }
      }
    }
  }
}
