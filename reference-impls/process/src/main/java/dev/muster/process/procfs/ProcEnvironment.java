package dev.muster.process.procfs;

import dev.muster.api.OsText;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** The environment that a process was started with, as exact bytes. */
public final class ProcEnvironment {
  private static final int ATTEMPTS = 1000;
  private static final long PAUSE_NANOS = 500_000;

  private ProcEnvironment() {}

  /** This JVM's {@code NAME=value} entries, which {@link System#getenv()} may have mangled. */
  public static List<String> own() {
    return entries(ProcFiles.read((int) ProcessHandle.current().pid(), "environ"));
  }

  /**
   * A process's {@code NAME=value} entries; none if they are hidden. During exec they read as empty
   * or cut short, and a daemon that has just left its step is likely to be caught there, so the
   * read is repeated until it agrees with the size that the kernel states.
   */
  public static List<String> of(int pid) {
    byte[] block = ProcFiles.readIfPossible(pid, "environ");
    for (int attempt = 0; attempt < ATTEMPTS && !isWhole(pid, block); attempt++) {
      LockSupport.parkNanos(PAUSE_NANOS);
      block = ProcFiles.readIfPossible(pid, "environ");
    }
    return entries(block);
  }

  private static boolean isWhole(int pid, byte[] block) {
    ProcStat stat = ProcStat.read(pid);
    return stat == null
        || !Files.isReadable(ProcFiles.path(pid, "environ"))
        || (!stat.isLoading() && block.length >= stat.environmentBytes());
  }

  private static List<String> entries(byte[] block) {
    return Arrays.stream(OsText.decode(block).split("\0")).filter(e -> !e.isEmpty()).toList();
  }
}
