package dev.muster.process.container;

import static java.util.Objects.requireNonNull;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The cgroups of one container, from when they are planned, and their files. */
public final class StepCgroups {
  private final CgroupPaths paths;
  private final Map<Path, CgroupFiles> files = new ConcurrentHashMap<>(4);

  /** The spares that are to take its places, by those. Only the thread that starts it uses them. */
  private final Map<Path, CgroupFiles> spares;

  StepCgroups(CgroupPaths paths) {
    this(paths, new HashMap<>(0));
  }

  StepCgroups(CgroupPaths paths, Map<Path, CgroupFiles> spares) {
    this.paths = paths;
    this.spares = spares;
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

  /** Puts its spare in one of its places. Returns false if a cgroup is yet to be made there. */
  boolean placeSpare(Path place) {
    CgroupFiles spare = spares.remove(place);
    if (spare == null) {
      return false;
    }
    boolean placed = spare.directory().equals(place);
    if (!placed) {
      synchronized (CgroupPaths.JOBS) {
        // This fails if another step has made the job's cgroup.
        placed = spare.renameParentTo(requireNonNull(place.getParent()));
      }
    }
    if (placed) {
      files.put(place, spare);
    } else {
      SpareCgroups.discard(spare);
    }
    return placed;
  }

  /** Closes their files, and leaves the cgroups. */
  void release() {
    files.values().forEach(CgroupFiles::close);
  }

  /** Removes those that exist, and their job's if no other step is in it. */
  public void remove() {
    spares.values().forEach(SpareCgroups::discard);
    spares.clear();
    release();
    paths.remove();
  }
}
