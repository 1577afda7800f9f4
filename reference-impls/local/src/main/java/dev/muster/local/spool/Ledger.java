package dev.muster.local.spool;

import dev.muster.api.OsText;
import dev.muster.local.container.NativeContainer;
import dev.muster.local.container.Sessions;
import dev.muster.local.launch.TempFiles;
import dev.muster.local.procfs.ProcessId;
import dev.muster.spi.proctrack.StartException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The spool's list of what it has made: a file for each container, and the roots of its cgroups.
 */
final class Ledger {
  private static final Logger LOG = LoggerFactory.getLogger(Ledger.class);

  private final Path directory;
  private final Path roots;

  Ledger(SpoolDirectory spool) throws IOException {
    directory = spool.part(SpoolDirectory.CONTAINERS);
    roots = spool.part(SpoolDirectory.CGROUPS);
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

  /** Writes a record's head, or throws {@link StartException}. */
  void add(ContainerRecord record) {
    try {
      append(record.name(), record.head());
    } catch (IOException e) {
      remove(record.name());
      throw StartException.nodeFault("cannot write to the spool: " + e.getMessage());
    }
  }

  /** What completes a record, and removes it in the end. */
  NativeContainer.Witness witness(ContainerRecord record) {
    return new NativeContainer.Witness() {
      @Override
      public void started(List<ProcessId> tasks) {
        if (tasks.isEmpty() || !record.started().isEmpty()) {
          return;
        }
        try {
          append(record.name(), ContainerRecord.startedLine(withStartTimes(tasks)));
        } catch (IOException | UncheckedIOException e) {
          LOG.warn("Cannot record the tasks of {}: {}", record.name(), e.toString());
        }
      }

      @Override
      public void removed() {
        remove(record.name());
      }
    };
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

  private void append(String name, String text) throws IOException {
    try (OutputStream out = new FileOutputStream(directory.resolve(name).toFile(), true)) {
      out.write(OsText.encode(text));
    }
  }

  void remove(String name) {
    TempFiles.delete(directory.resolve(name));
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
