package dev.muster.process.spool;

import dev.muster.api.OsText;
import dev.muster.process.container.NativeContainer;
import dev.muster.process.container.Sessions;
import dev.muster.process.container.SpareCgroups;
import dev.muster.process.launch.TempFiles;
import dev.muster.process.procfs.ProcessId;
import dev.muster.spi.proctrack.StartException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The spool's list of what it has made: a file for each container, and the roots of its cgroups.
 */
final class ContainerRegistry {
  private static final Logger LOG = LoggerFactory.getLogger(ContainerRegistry.class);

  private final Path directory;
  private final Path roots;
  private final SpentSteps spent;
  private final RecordFiles files;

  ContainerRegistry(SpoolDirectory spool) throws IOException {
    directory = spool.part(SpoolDirectory.CONTAINERS);
    roots = spool.part(SpoolDirectory.CGROUPS);
    files = new RecordFiles(directory, spool.part(SpoolDirectory.SPARE));
    spent = new SpentSteps(spool.part(SpoolDirectory.SPENT));
  }

  List<ContainerRecord> read() throws IOException {
    List<ContainerRecord> records = new ArrayList<>();
    for (Path file : SpoolDirectory.list(directory)) {
      try {
        ContainerRecord.parse(
                String.valueOf(file.getFileName()), OsText.decode(Files.readAllBytes(file)))
            .ifPresentOrElse(records::add, () -> TempFiles.delete(file));
      } catch (IllegalArgumentException | NoSuchElementException e) {
        throw new IOException(file + " is damaged: " + e.getMessage(), e);
      }
    }
    return records;
  }

  boolean has(String name) {
    return Files.exists(directory.resolve(name));
  }

  /** Writes the head of a container that is about to be made, or throws {@link StartException}. */
  Entry add(ContainerRecord record) {
    try {
      return new Entry(
          record.name(), files.create(record.name(), record.head()), false, false, true);
    } catch (IOException e) {
      files.existing(record.name()).remove();
      throw StartException.nodeFault("cannot write to the spool: " + e.getMessage());
    }
  }

  /** Whether a container with this prefix may have run tasks whose result no agent has stored. */
  boolean mayHaveSpent(String prefix) {
    return spent.mayInclude(prefix);
  }

  /** Adds to one container's record as its start goes on, and removes the record in the end. */
  final class Entry implements NativeContainer.Observer {
    private final String name;
    private final RecordFiles.RecordFile file;
    private final boolean hasTasks;
    private boolean begun;
    private boolean held;

    /** A container is held if an agent is to have it, and to store its result before its end. */
    Entry(String name, RecordFiles.RecordFile file, boolean begun, boolean hasTasks, boolean held) {
      this.file = file;
      this.name = name;
      this.begun = begun;
      this.hasTasks = hasTasks;
      this.held = held;
    }

    /** Notes that a task is about to run, or throws {@link StartException}. */
    synchronized void begin() {
      if (!begun) {
        try {
          file.markBegun();
        } catch (IOException e) {
          throw StartException.nodeFault("cannot write to the spool: " + e.getMessage());
        }
        begun = true;
      }
    }

    @Override
    public synchronized void started(List<ProcessId> tasks) {
      if (tasks.isEmpty() || hasTasks) {
        return;
      }
      try {
        file.append(ContainerRecord.startedLine(withStartTimes(tasks)));
      } catch (IOException | UncheckedIOException e) {
        LOG.warn("Cannot record the tasks of {}: {}", name, e.toString());
      }
    }

    @Override
    public synchronized void failed() {
      held = false;
    }

    @Override
    public synchronized void removed() {
      if (begun && !held) {
        spent.add(directory.resolve(name));
      } else {
        file.remove();
      }
    }
  }

  Entry entryOf(ContainerRecord record, boolean held) {
    return new Entry(
        record.name(),
        files.existing(record.name()),
        record.begun(),
        !record.started().isEmpty(),
        held);
  }

  private static List<ProcessId> withStartTimes(List<ProcessId> tasks) {
    return tasks.stream()
        .flatMap(
            task ->
                task.isChild()
                    ? Stream.ofNullable(task.find()).map(ProcessId::of)
                    : Stream.of(task))
        .toList();
  }

  /** Notes a cgroup tree by a link, which is made whole or not at all. */
  void addRoot(Path root) {
    try {
      for (Path link : SpoolDirectory.list(roots)) {
        if (Files.readSymbolicLink(link).equals(root)) {
          return;
        }
      }
      Files.createSymbolicLink(roots.resolve(Sessions.newTag()), root);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Removes the cgroups that an agent had kept for later steps. No tree of the spool may be in use.
   */
  void removeSpareCgroups(List<ContainerRecord> records) throws IOException {
    Set<Path> inUse = new HashSet<>();
    records.forEach(record -> record.cgroups().ifPresent(paths -> inUse.add(paths.tracking())));
    for (Path link : SpoolDirectory.list(roots)) {
      SpareCgroups.sweep(Files.readSymbolicLink(link), inUse);
    }
  }

  /** Removes the cgroup trees that hold no container. */
  void removeEmptyRoots() {
    try {
      for (Path link : SpoolDirectory.list(roots)) {
        if (Files.readSymbolicLink(link).toFile().delete() || !Files.exists(link)) {
          Files.delete(link);
        }
      }
    } catch (IOException e) {
      LOG.warn("Cannot remove the cgroups that {} lists: {}", roots, e.toString());
    }
  }
}
