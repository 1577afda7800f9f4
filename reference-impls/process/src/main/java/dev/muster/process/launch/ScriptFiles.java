package dev.muster.process.launch;

import dev.muster.process.linux.Fds;
import dev.muster.spi.proctrack.StartException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Gives each launch a private file with its script. Thread-safe.
 *
 * <p>A job may change or delete its {@code $0}, so no two share a file at one time. But one that
 * its job has left untouched can serve the next with the same script, under a new name, unless a
 * process that has escaped from that job still has it open.
 */
public final class ScriptFiles {
  /** Deletes every file with its launch. */
  public static final ScriptFiles NEVER_REUSED = new ScriptFiles(0);

  private static final int MAX_SPARE_BYTES = 64 << 10;

  /**
   * A file is dated back by this, since times are too coarse to show a write that comes at once.
   */
  private static final long AGE_MILLIS = 2000;

  private static final Set<StandardOpenOption> NEW_FILE =
      Set.of(StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);

  /** The file is executable, because a script may run {@code "$0"} again. */
  private static final FileAttribute<?> EXECUTABLE =
      PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"));

  /** One launch's file. */
  static final class Script {
    final Path path;

    /** The content and the attributes that it was made with; none if it is not to be used again. */
    private final byte[] content;

    private final Map<String, Object> attributes;

    private Script(Path path, byte[] content, Map<String, Object> attributes) {
      this.path = path;
      this.content = content;
      this.attributes = attributes;
    }
  }

  private final int maxSpares;
  private final Deque<Script> spares = new ArrayDeque<>();

  /**
   * It keeps the latest so many files, until {@link #deleteSpares}. To keep any, this JVM must
   * ignore SIGIO.
   */
  public ScriptFiles(int maxSpares) {
    this.maxSpares = maxSpares;
  }

  /** Throws {@link StartException}. */
  Script take(byte[] content) {
    Path path = TempFiles.newName("script");
    Script spare = spareWith(content);
    if (spare != null) {
      // It is judged under its new name, since until then the last job's processes could open it.
      boolean renamed = spare.path.toFile().renameTo(path.toFile());
      Script reused = new Script(path, spare.content, spare.attributes);
      if (renamed && Fds.isOpenNowhere(path) && isUntouched(reused)) {
        return reused;
      }
      TempFiles.delete(renamed ? path : spare.path);
      path = TempFiles.newName("script");
    }
    try {
      try (OutputStream out =
          Channels.newOutputStream(Files.newByteChannel(path, NEW_FILE, EXECUTABLE))) {
        out.write(content);
      }
      if (maxSpares == 0 || content.length > MAX_SPARE_BYTES) {
        return new Script(path, new byte[0], Map.of());
      }
      Files.setLastModifiedTime(path, FileTime.fromMillis(System.currentTimeMillis() - AGE_MILLIS));
      return new Script(path, content, attributes(path));
    } catch (IOException e) {
      TempFiles.delete(path);
      throw StartException.nodeFault("cannot write the script to a temporary file: " + e);
    }
  }

  private synchronized @Nullable Script spareWith(byte[] content) {
    for (Script spare : spares) {
      if (Arrays.equals(spare.content, content)) {
        spares.remove(spare);
        return spare;
      }
    }
    return null;
  }

  private static boolean isUntouched(Script script) {
    try {
      return attributes(script.path).equals(script.attributes);
    } catch (IOException deleted) {
      return false;
    }
  }

  private static Map<String, Object> attributes(Path file) throws IOException {
    return Files.readAttributes(
        file, "unix:ino,mode,nlink,uid,size,lastModifiedTime", LinkOption.NOFOLLOW_LINKS);
  }

  /** Takes a file back, once nothing runs that was given it. */
  void giveBack(Script script) {
    Script surplus = script;
    if (!script.attributes.isEmpty()) {
      synchronized (this) {
        spares.addFirst(script);
        surplus = spares.size() > maxSpares ? spares.removeLast() : null;
      }
    }
    if (surplus != null) {
      TempFiles.delete(surplus.path);
    }
  }

  public void deleteSpares() {
    List<Script> all;
    synchronized (this) {
      all = List.copyOf(spares);
      spares.clear();
    }
    all.forEach(spare -> TempFiles.delete(spare.path));
  }
}
