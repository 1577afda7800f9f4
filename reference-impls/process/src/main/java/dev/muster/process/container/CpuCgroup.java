package dev.muster.process.container;

import dev.muster.process.linux.Fds;
import dev.muster.process.linux.OsException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The files by which the kernel limits a cgroup's CPU time, in either version. */
record CpuCgroup(Path directory, boolean unified) {
  /** The kernel's default. */
  private static final long PERIOD_MICROS = 100_000;

  /** Whether the kernel was built with CPU quotas. */
  boolean canLimit() {
    return Files.exists(quota());
  }

  /** Throws {@link OsException}. */
  void limit(long cpus) {
    try {
      Fds.writeControl(quota(), cpus * PERIOD_MICROS + (unified ? " " + PERIOD_MICROS : ""));
    } catch (OsException e) {
      // Version 1 refuses a quota above an ancestor's, which then holds in its place.
      if (unified || e.errno() != OsException.EINVAL) {
        throw e;
      }
    }
  }

  private Path quota() {
    return directory.resolve(unified ? "cpu.max" : "cpu.cfs_quota_us");
  }
}
