package dev.muster.process.keeper.detached;

import com.sun.jna.Native;
import dev.muster.api.Program;
import dev.muster.spi.proctrack.TaskListener;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.CodeSource;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.slf4j.Logger;

/** Finds the code that a keeper needs, wherever this JVM has its own. */
final class KeeperClassPath {
  private KeeperClassPath() {}

  /** Plain jars and directories. A jar that lies in another is copied into the given directory. */
  static List<File> find(Path copies) throws IOException {
    Set<File> entries = new LinkedHashSet<>();
    for (Class<?> type :
        List.of(KeeperMain.class, Program.class, TaskListener.class, Native.class, Logger.class)) {
      entries.add(locate(type, copies));
    }
    // A keeper of another version holds its copies open.
    try (DirectoryStream<Path> all = Files.newDirectoryStream(copies, "code-*")) {
      for (Path copy : all) {
        if (!entries.contains(copy.toFile())) {
          Files.delete(copy);
        }
      }
    }
    return List.copyOf(entries);
  }

  private static File locate(Class<?> type, Path copies) throws IOException {
    CodeSource source = type.getProtectionDomain().getCodeSource();
    URL location = source == null ? null : source.getLocation();
    if (location != null && location.getProtocol().equals("file")) {
      try {
        return new File(location.toURI());
      } catch (URISyntaxException e) {
        throw new UnsupportedOperationException("a keeper cannot be started from " + location, e);
      }
    }
    if (location != null && location.openConnection() instanceof JarURLConnection nested) {
      return copy(nested.getJarFile(), copies).toFile(); // The class loader owns the open jar.
    }
    throw new UnsupportedOperationException(
        "a keeper cannot be started, because " + type.getName() + " is not in a jar or directory");
  }

  /** The copy is named for its content, so that the next agent finds it and keeps its keepers. */
  private static Path copy(JarFile jar, Path copies) throws IOException {
    List<JarEntry> entries = Collections.list(jar.entries());
    long sum = 0;
    for (JarEntry entry : entries) {
      sum = 31 * (31 * sum + entry.getName().hashCode()) + entry.getCrc();
    }
    Path copy = copies.resolve("code-" + Long.toHexString(sum) + ".jar");
    if (Files.exists(copy)) {
      return copy;
    }
    Path draft = copies.resolve("code-draft");
    try (ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(draft))) {
      for (JarEntry entry : entries) {
        out.putNextEntry(new ZipEntry(entry.getName()));
        if (!entry.isDirectory()) {
          try (InputStream in = jar.getInputStream(entry)) {
            in.transferTo(out);
          }
        }
      }
    }
    return Files.move(draft, copy);
  }
}
