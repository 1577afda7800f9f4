package dev.muster.process.procfs;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * A JVM, as it is written into the names of the files and cgroups that it makes, so that others can
 * tell when they are abandoned.
 *
 * @param namespace the inode of its pid namespace, outside of which its pid means nothing
 */
public record JvmId(ProcessId process, long namespace) {
  /** Matches what {@link #toString} writes. */
  public static final String PATTERN = "[0-9]{1,9}-[0-9]{1,18}-[0-9]{1,18}";

  private static final class Self {
    static final JvmId VALUE = read();

    private static JvmId read() {
      int pid = (int) ProcessHandle.current().pid();
      Path namespace = Path.of("/proc/self/ns/pid");
      try {
        if (!Files.exists(namespace)) {
          return new JvmId(new ProcessId(pid, 0), 0); // Not Linux: nobody will judge these names.
        }
        return new JvmId(
            ProcessId.of(requireNonNull(ProcStat.read(pid))),
            (Long) Files.getAttribute(namespace, "unix:ino"));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  public static JvmId self() {
    return Self.VALUE;
  }

  public static JvmId parse(String text) {
    int dash = text.lastIndexOf('-');
    return new JvmId(
        ProcessId.parse(text.substring(0, Math.max(0, dash))),
        Long.parseLong(text.substring(dash + 1)));
  }

  /**
   * Whether the JVM is known to have ended. That is never known of one in another pid namespace.
   */
  public boolean hasEnded() {
    return namespace != 0 && namespace == self().namespace && !process.isAlive();
  }

  @Override
  public String toString() {
    return process + "-" + namespace;
  }
}
