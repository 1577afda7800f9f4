package dev.muster.process.procfs;

import dev.muster.api.OsText;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads files of processes that may end at any moment. */
public final class ProcFiles {
  /** The name comes first, but a line feed in it is escaped. */
  private static final Pattern UID = Pattern.compile("\nUid:\t([0-9]+)");

  private static final Pattern PEAK = Pattern.compile("(?m)^VmHWM:\\s*(\\d+)");
  private static final Pattern SLOTS = Pattern.compile("\nFDSize:\t([0-9]+)");

  private ProcFiles() {}

  /** Every process that can be seen, by ascending pid. */
  public static int[] allPids() {
    String[] names = new File("/proc").list();
    if (names == null) {
      throw new UncheckedIOException(new IOException("cannot list /proc"));
    }
    return Arrays.stream(names)
        .filter(name -> Character.isDigit(name.charAt(0)))
        .mapToInt(Integer::parseInt)
        .sorted()
        .toArray();
  }

  /** The real user id of a process; -1 if it is gone or hidden. */
  public static int uid(int pid) {
    Matcher line = UID.matcher(OsText.decode(read(pid, "status")));
    return line.find() ? Integer.parseUnsignedInt(line.group(1)) : -1;
  }

  public static int ownUid() {
    return uid((int) ProcessHandle.current().pid());
  }

  /** How many descriptors this JVM's table has room for at present. */
  public static int ownDescriptorSlots() {
    return Math.toIntExact(ownStatus(SLOTS));
  }

  /** The peak of this JVM's resident memory. That of getrusage includes its parent's too. */
  public static long ownPeakKib() {
    return ownStatus(PEAK);
  }

  private static long ownStatus(Pattern field) {
    Matcher line =
        field.matcher(OsText.decode(read((int) ProcessHandle.current().pid(), "status")));
    if (!line.find()) {
      throw new IllegalStateException("/proc does not show this process");
    }
    return Long.parseLong(line.group(1));
  }

  public static Path path(int pid, String name) {
    return Path.of("/proc/" + pid + "/" + name);
  }

  /**
   * A file's content; empty if the process is gone or hidden. Other failures throw, so that running
   * out of descriptors does not make a process seem to have ended.
   */
  static byte[] read(int pid, String name) {
    Path file = path(pid, name);
    try (InputStream in = Files.newInputStream(file)) {
      return in.readAllBytes();
    } catch (NoSuchFileException | AccessDeniedException e) {
      return new byte[0];
    } catch (IOException e) {
      if (Files.exists(file)) {
        throw new UncheckedIOException(e);
      }
      return new byte[0];
    }
  }

  /** As {@link #read}, for files that refuse in many ways, such as those of a dying process. */
  public static byte[] readIfPossible(int pid, String name) {
    try {
      return read(pid, name);
    } catch (UncheckedIOException e) {
      return new byte[0];
    }
  }
}
