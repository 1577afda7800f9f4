package dev.muster.process.spool;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.NavigableSet;
import java.util.concurrent.ConcurrentSkipListSet;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The records of containers whose tasks may have run, and that went before an agent had stored
 * their result. For the rest of the boot they keep their steps from counting as never started.
 */
final class SpentSteps {
  private static final Logger LOG = LoggerFactory.getLogger(SpentSteps.class);
  private static final int MAX_NAMED = 16_384;

  /** Stands for all that are not named, and so for any step. */
  private static final String MORE = "more";

  private final Path directory;
  private final NavigableSet<String> names = new ConcurrentSkipListSet<>();

  SpentSteps(Path directory) throws IOException {
    this.directory = directory;
    SpoolDirectory.list(directory).forEach(file -> names.add(String.valueOf(file.getFileName())));
  }

  /** Moves a record here. If that fails it stays where it is, which says as much. */
  void add(Path record) {
    String name = names.size() < MAX_NAMED ? String.valueOf(record.getFileName()) : MORE;
    names.add(name);
    try {
      Files.move(record, directory.resolve(name), StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      LOG.warn("Cannot move {} to {}: {}", record, directory, e.toString());
    }
  }

  boolean mayInclude(String prefix) {
    String next = names.ceiling(prefix);
    return names.contains(MORE) || (next != null && next.startsWith(prefix));
  }
}
