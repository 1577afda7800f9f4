package dev.muster.local.launch;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.muster.api.OsText;
import dev.muster.api.Redirect;
import dev.muster.api.spi.JobContext;
import dev.muster.spi.proctrack.StartException;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;

/** What happens to an output file before it is opened, in the process that opens it. */
public final class OutputFile {
  private OutputFile() {}

  /**
   * Makes the file's directories, and sets an earlier attempt's output aside.
   *
   * @param directory the working directory, if it is not this process's
   * @param suffix as {@link JobContext#earlierOutputSuffix()}
   * @return whether to empty the file. What cannot be set aside is added to instead
   */
  public static boolean prepare(
      Optional<String> directory, Redirect file, Optional<String> suffix) {
    boolean empties = file.kind() == Redirect.Kind.FILE;
    if (file.path().contains("/")) {
      makeDirectories(absolute(directory, file.path()), file);
    }
    return empties
        && (suffix.isEmpty()
            || file.overwrites()
            || setAside(absolute(directory, file.path()), suffix.get()));
  }

  private static void makeDirectories(String path, Redirect file) {
    Path parent = OsText.path(path).getParent();
    try {
      if (parent != null && !Files.isDirectory(parent)) {
        Files.createDirectories(parent);
      }
    } catch (IOException e) {
      throw StartException.jobFault(
          "cannot make the directory of the output file "
              + file.path()
              + ": "
              + (e instanceof FileAlreadyExistsException
                  ? "Not a directory"
                  : FileErrors.describe(e)));
    }
  }

  private static boolean setAside(String path, String suffix) {
    Path file = OsText.path(path);
    Path kept = OsText.path(path + suffix);
    if (Files.exists(kept, NOFOLLOW_LINKS)) {
      return true;
    }
    try {
      PosixFileAttributes old =
          Files.readAttributes(file, PosixFileAttributes.class, NOFOLLOW_LINKS);
      if (old.isRegularFile() && old.size() > 0) {
        Files.move(file, kept);
        // The user may have made the file private before the job began.
        Files.createFile(file, PosixFilePermissions.asFileAttribute(old.permissions()));
      }
    } catch (IOException e) {
      // There is no such file, or its directory is closed to this user, or the name is too long.
    }
    return false;
  }

  private static String absolute(Optional<String> directory, String path) {
    String seen = path.startsWith("/") ? path : directory.orElse(".") + "/" + path;
    return seen.startsWith("/") ? seen : System.getProperty("user.dir") + "/" + seen;
  }
}
