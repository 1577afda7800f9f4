package dev.muster.process.container;

import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The cgroups of one container, from when they are planned, and their files. Thread-safe. */
public final class StepCgroups {
  private final CgroupPaths paths;
  private final Map<Path, CgroupFiles> files = new ConcurrentHashMap<>(4);

  public StepCgroups(CgroupPaths paths) {
    this.paths = paths;
  }

  public CgroupPaths paths() {
    return paths;
  }

  CgroupFiles at(Path cgroup) {
    return files.computeIfAbsent(cgroup, CgroupFiles::new);
  }

  CgroupFiles tracking() {
    return at(paths.tracking());
  }

  Optional<CgroupFiles> of(CgroupController controller) {
    return paths.of(controller).map(this::at);
  }

  /** Takes over a spare that is in one of its places now. */
  void adopt(CgroupFiles spare) {
    files.put(spare.directory(), spare);
  }

  /** Closes their files, and leaves the cgroups. */
  void release() {
    files.values().forEach(CgroupFiles::close);
  }

  /** Removes those that exist, and their job's if no other step is in it. */
  public void remove() {
    release();
    paths.remove();
  }
}
