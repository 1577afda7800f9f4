package dev.muster.process.launch;

import dev.muster.process.procfs.OwnSettings;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;

/**
 * Makes files as a process with this umask would. They are made with no more permissions than that,
 * and then get those that this JVM's own umask took away. The owner keeps all, so as to write.
 */
record Umask(int mask) {
  private static final int MAX_LINKS = 40;

  void createDirectories(Path directory) throws IOException {
    Path parent = directory.getParent();
    if (parent != null && !Files.isDirectory(directory)) {
      createDirectories(parent);
      try {
        grant(Files.createDirectory(directory, permissions(0777)), 0777);
      } catch (FileAlreadyExistsException e) {
        if (!Files.isDirectory(directory)) {
          throw e;
        }
      }
    }
  }

  /** Leaves a file that exists as it is, and follows a link to one that does not. */
  void createFile(Path path) throws IOException {
    Path file = path;
    for (int i = 0; i < MAX_LINKS && !Files.exists(file); i++) {
      try {
        grant(Files.createFile(file, permissions(0666)), 0666);
      } catch (FileAlreadyExistsException e) {
        file =
            Files.isSymbolicLink(file) ? file.resolveSibling(Files.readSymbolicLink(file)) : file;
      }
    }
  }

  private int mode(int most) {
    return most & ~(mask & 0077);
  }

  private FileAttribute<?> permissions(int most) {
    StringBuilder text = new StringBuilder();
    for (int bit = 0; bit < 9; bit++) {
      text.append((mode(most) & (0400 >> bit)) == 0 ? '-' : "rwx".charAt(bit % 3));
    }
    return PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(text.toString()));
  }

  private void grant(Path made, int most) {
    try {
      int now = (Integer) Files.getAttribute(made, "unix:mode") & 07777;
      // Any other mode comes from the directory's default ACL, which no umask may loosen.
      int underOwnUmask = mode(most) & ~OwnSettings.get().umask().orElse(~now);
      if ((now & 0777) == underOwnUmask && underOwnUmask != mode(most)) {
        Files.setAttribute(made, "unix:mode", now | mode(most));
      }
    } catch (IOException e) {
      // A file system without modes, such as FAT, ignores a umask too.
    }
  }
}
