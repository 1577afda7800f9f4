package dev.muster.process.launch;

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
import java.util.OptionalInt;

/** What happens to an output file before it is opened, in the process that opens it. */
public final class OutputFile {
  private OutputFile() {}

  /**
   * Makes the file and its directories under the job's umask, and sets an earlier attempt's output
   * aside.
   *
   * @param directory the working directory, if it is not this process's
   * @param suffix as {@link JobContext#earlierOutputSuffix()}
   * @return whether to empty the file. What cannot be set aside is added to instead
   */
  public static boolean prepare(
      Optional<String> directory,
      Redirect file,
      Optional<String> suffix,
      ProcessSettings settings) {
    boolean empties = file.kind() == Redirect.Kind.FILE;
    OptionalInt umask = settings.changes().umask();
    if (file.path().contains("/")) {
      makeDirectories(absolute(directory, file.path()), file, umask);
    }
    umask.ifPresent(mask -> create(absolute(directory, file.path()), new Umask(mask)));
    return empties
        && (suffix.isEmpty()
            || file.overwrites()
            || setAside(absolute(directory, file.path()), suffix.get()));
  }

  private static void create(String path, Umask umask) {
    try {
      umask.createFile(OsText.path(path));
    } catch (IOException e) {
      throw StartException.jobFault(
          "cannot open the output file " + path + ": " + FileErrors.describe(e));
    }
  }

  private static void makeDirectories(String path, Redirect file, OptionalInt umask) {
    Path parent = OsText.path(path).getParent();
    try {
      if (parent != null && umask.isPresent()) {
        new Umask(umask.getAsInt()).createDirectories(parent);
      } else if (parent != null && !Files.isDirectory(parent)) {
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
        Files.setPosixFilePermissions(file, old.permissions());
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
