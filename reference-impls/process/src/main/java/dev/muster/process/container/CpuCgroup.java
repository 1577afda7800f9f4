package dev.muster.process.container;

import dev.muster.process.linux.OsException;

/** The files by which the kernel limits a cgroup's CPU time, in either version. */
record CpuCgroup(CgroupFiles files, boolean unified) {
  /** The kernel's default. */
  private static final long PERIOD_MICROS = 100_000;

  /** Whether the kernel was built with CPU quotas. */
  boolean canLimit() {
    return files.has(quota());
  }

  /** Throws {@link OsException}. */
  void limit(long cpus) {
    try {
      files.write(quota(), cpus * PERIOD_MICROS + (unified ? " " + PERIOD_MICROS : ""));
    } catch (OsException e) {
      // Version 1 refuses a quota above an ancestor's, which then holds in its place.
      if (unified || e.errno() != OsException.EINVAL) {
        throw e;
      }
    }
  }

  /** Whether version 1 holds it to so many CPUs, or for 0 to none. */
  boolean hasLimit(long cpus) {
    return CgroupUsage.value(files.read(quota()), "") == (cpus == 0 ? -1 : cpus * PERIOD_MICROS);
  }

  private String quota() {
    return unified ? "cpu.max" : "cpu.cfs_quota_us";
  }
}
