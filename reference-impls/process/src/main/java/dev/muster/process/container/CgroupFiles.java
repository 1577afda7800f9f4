package dev.muster.process.container;

import static java.util.Objects.requireNonNull;

import dev.muster.api.ResourceLimit;
import dev.muster.process.linux.Descriptor;
import dev.muster.process.linux.DirectSpawn;
import dev.muster.process.linux.Fds;
import dev.muster.process.linux.OsException;
import dev.muster.process.linux.Poller;
import dev.muster.process.procfs.OwnSettings;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The control files of one cgroup. One that serves step after step holds them open, since to open
 * one costs several times as much as to read it. Thread-safe; failures throw {@link OsException}.
 */
final class CgroupFiles implements AutoCloseable {
  /** Files are held from this number on, where no child of clone3 has to copy them. */
  private static final int FIRST_HELD_FD = 1024;

  /** A JVM that may have fewer open files holds none, since its spares could take 2,000. */
  private static final long AMPLE_FDS = 16_384;

  private final Map<String, Descriptor> open = new HashMap<>();
  private final Set<String> writable = new HashSet<>();
  private volatile Path directory;
  private @Nullable CgroupFiles parent;
  private @Nullable Poller holder;

  CgroupFiles(Path directory) {
    this.directory = directory;
  }

  Path directory() {
    return directory;
  }

  /** Those of the cgroup above, which are closed with these. */
  synchronized CgroupFiles parent() {
    if (parent == null) {
      parent = new CgroupFiles(requireNonNull(directory.getParent()));
    }
    return parent;
  }

  /** Keeps each file open from its next use on. With posix_spawn that would slow every start. */
  synchronized void hold(Poller poller) {
    long limit = OwnSettings.get().soft().getOrDefault(ResourceLimit.NOFILE, 0L);
    holder = DirectSpawn.works() && limit >= AMPLE_FDS ? poller : null;
  }

  boolean has(String file) {
    return Files.exists(directory.resolve(file));
  }

  /**
   * The first 256 bytes. A list of processes of version 1 must not be read here, as the kernel
   * caches it.
   */
  synchronized String read(String file) {
    Descriptor held = held(file, Fds.O_RDONLY);
    return held == null ? Fds.readControl(directory.resolve(file)) : held.readControl();
  }

  /** The file must be one that can be read too. */
  synchronized void write(String file, String value) {
    if (writable.add(file)) {
      Optional.ofNullable(open.remove(file)).ifPresent(Descriptor::close);
    }
    Descriptor held = held(file, Fds.O_RDWR);
    if (held == null) {
      Fds.writeControl(directory.resolve(file), value);
    } else {
      held.writeControl(value);
    }
  }

  /**
   * Whether it exists, with so many cgroups directly below. Each adds one to a directory's two
   * links.
   */
  synchronized boolean hasChildren(int count) {
    try {
      Descriptor held = held(".", Fds.O_PATH);
      return (held == null ? Fds.links(directory) : held.links()) == 2 + count;
    } catch (OsException gone) {
      return false;
    }
  }

  private @Nullable Descriptor held(String file, int flags) {
    Descriptor known = open.get(file);
    Poller poller = holder;
    if (known != null || poller == null) {
      return known;
    }
    int fd = Fds.open(directory.resolve(file), writable.contains(file) ? Fds.O_RDWR : flags);
    try {
      known = poller.own(Fds.duplicate(fd, FIRST_HELD_FD));
      open.put(file, known);
    } catch (OsException noRoom) {
      holder = null;
    } finally {
      Fds.close(fd);
    }
    return known;
  }

  /** A file that stays open until these are closed; empty if the kernel has none such. */
  synchronized Optional<Descriptor> keepOpen(String file, int flags, Poller poller) {
    try {
      return Optional.of(
          open.computeIfAbsent(file, name -> poller.own(Fds.open(directory.resolve(name), flags))));
    } catch (OsException e) {
      if (e.errno() != OsException.ENOENT) {
        throw e;
      }
      return Optional.empty();
    }
  }

  /** Gives the cgroup above, of version 1, another name beside its own. False if that is taken. */
  synchronized boolean renameParentTo(Path other) {
    boolean renamed = parent().renameTo(other);
    directory = renamed ? other.resolve(directory.getFileName()) : directory;
    return renamed;
  }

  private synchronized boolean renameTo(Path other) {
    boolean renamed = directory.toFile().renameTo(other.toFile());
    directory = renamed ? other : directory;
    return renamed;
  }

  @Override
  public synchronized void close() {
    holder = null;
    open.values().forEach(Descriptor::close);
    open.clear();
    if (parent != null) {
      parent.close();
    }
  }
}
