package dev.muster.process.launch;

import dev.muster.process.procfs.JvmId;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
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

  public static Path directory() {
    return Path.of(System.getProperty("java.io.tmpdir")).toAbsolutePath();
  }

  /** A name that nobody can guess. The caller creates the file exclusively. */
  public static Path newName(String purpose) {
    return directory().resolve(prefix(purpose, JvmId.self()) + UUID.randomUUID());
  }

  /** How the names begin that a JVM gives for a purpose. */
  public static String prefix(String purpose, JvmId owner) {
    return "muster-" + purpose + "-" + owner + "-";
  }

  /**
   * Removes a JVM's files. It opens none of them, so it is safe in a directory that others share.
   */
  public static void deleteAllOf(JvmId owner, Path directory) {
    try (DirectoryStream<Path> files =
        Files.newDirectoryStream(directory, prefix("*", owner) + "*")) {
      files.forEach(TempFiles::delete);
    } catch (IOException | DirectoryIteratorException e) {
      LOG.debug("Cannot look for abandoned files in {}: {}", directory, e.toString());
    }
  }

  public static void delete(Path file) {
    try {
      Files.deleteIfExists(file);
    } catch (IOException e) {
      LOG.warn("Cannot remove {}: {}", file, e.toString());
    }
  }
}
