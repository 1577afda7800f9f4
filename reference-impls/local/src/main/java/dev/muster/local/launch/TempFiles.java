package dev.muster.local.launch;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Private files directly in {@code java.io.tmpdir}. A directory of our own would be at the mercy of
 * the cleaners that remove idle ones.
 */
public final class TempFiles {
  private static final Logger LOG = LoggerFactory.getLogger(TempFiles.class);

  private TempFiles() {}

  /** A name that nobody can guess. The caller creates the file exclusively. */
  public static Path newName(String purpose) {
    return Path.of(System.getProperty("java.io.tmpdir"))
        .toAbsolutePath()
        .resolve("muster-" + purpose + "-" + UUID.randomUUID());
  }

  public static void delete(Path file) {
    try {
      Files.deleteIfExists(file);
    } catch (IOException e) {
      LOG.warn("Cannot remove {}: {}", file, e.toString());
    }
  }
}
