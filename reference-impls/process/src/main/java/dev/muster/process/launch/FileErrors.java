package dev.muster.process.launch;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** What the JDK does not say about the files that a job names. */
public final class FileErrors {
  private static final int TYPE_BITS = 0xF000;
  private static final int FIFO = 0x1000;

  private FileErrors() {}

  /** The operating system's words for a failure, which the commonest exceptions leave out. */
  public static String describe(IOException failure) {
    if (failure instanceof NoSuchFileException) {
      return "No such file or directory";
    }
    if (failure instanceof AccessDeniedException) {
      return "Permission denied";
    }
    return String.valueOf(
        failure instanceof FileSystemException known ? known.getReason() : failure.getMessage());
  }

  /** Whether it is a FIFO, which the JDK can only open by waiting, perhaps for ever. */
  public static boolean isFifo(Path file) {
    try {
      return ((Integer) Files.getAttribute(file, "unix:mode") & TYPE_BITS) == FIFO;
    } catch (IOException | UnsupportedOperationException e) {
      return false;
    }
  }
}
