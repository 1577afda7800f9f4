package dev.muster.process.container;

import dev.muster.process.linux.OsException;
import java.util.OptionalLong;

/**
 * The files by which the kernel limits a cgroup's memory and tells of kills, in either version.
 * Failures throw {@link OsException}.
 */
record MemoryCgroup(CgroupFiles files, boolean unified) {
  /** Version 1 has no word for no limit, and gives a number far above this. */
  private static final long MAX_MB = 1L << 40;

  /**
   * The charge that is refused may be of a whole huge page, so the peak can stay that far below.
   */
  private static final long PEAK_SLACK_BYTES = 2 << 20;

  /**
   * An eighth of the 64 pages that the kernel charges at a time, and by which any peak may be too
   * high.
   */
  private static final long NEGLIGIBLE_BYTES = 32 << 10;

  /**
   * As a rule an empty cgroup is uncharged once so many others have been used. The kernel frees
   * some of a process's memory late, and holds pages in stock for the cgroups that it has charged
   * last.
   */
  static final int UNCHARGED_AFTER = 64;

  MemoryCgroup parent() {
    return new MemoryCgroup(files.parent(), unified);
  }

  /** Before Linux 5.11, a limit of version 1 may be set to leave out the cgroups below it. */
  void includeChildren() {
    String file = "memory.use_hierarchy";
    if (!unified && files.has(file) && number(file) == 0) {
      files.write(file, "1");
    }
  }

  /** Whether the kernel accounts for swap. */
  boolean canLimitSwap() {
    return files.has(swapLimit());
  }

  /** Allows no swap beyond the limit. */
  void limit(long ramMb) {
    if (ramMb >= MAX_MB) {
      return;
    }
    files.write(ramLimit(), Long.toString(ramMb << 20));
    if (canLimitSwap()) {
      files.write(swapLimit(), Long.toString(unified ? 0 : ramMb << 20));
    }
  }

  OptionalLong limitMb() {
    String bytes = files.read(ramLimit()).strip();
    long mb = bytes.equals("max") ? MAX_MB : Long.parseLong(bytes) >> 20;
    return mb < MAX_MB ? OptionalLong.of(mb) : OptionalLong.empty();
  }

  /** How many of its processes the kernel has killed, for any lack of memory. It counts first. */
  long oomKills() {
    return count(unified ? "memory.events" : "memory.oom_control", "oom_kill ");
  }

  /** How often its own limit has left the kernel no way out. Version 1 does not count that. */
  long ooms() {
    if (!unified) {
      return 0;
    }
    // Before Linux 5.2 there is only the second file, and it leaves out the children.
    String local = "memory.events.local";
    return count(files.has(local) ? local : "memory.events", "oom ");
  }

  /** Whether it has run into its own limit since {@link #ooms} gave that number. */
  boolean hasReachedLimit(long oomsBefore) {
    return unified ? ooms() > oomsBefore : number(peak()) >= number(ramLimit()) - PEAK_SLACK_BYTES;
  }

  /**
   * The file with the most bytes that it has ever been charged. Version 2 has it since Linux 5.19.
   */
  String peak() {
    return unified ? "memory.peak" : "memory.max_usage_in_bytes";
  }

  /** Whether next to nothing is charged to it in version 1, in memory or in swap. */
  boolean isUncharged() {
    try {
      return number("memory.memsw.usage_in_bytes") <= NEGLIGIBLE_BYTES;
    } catch (OsException swapIsNotCounted) {
      return number("memory.usage_in_bytes") <= NEGLIGIBLE_BYTES;
    }
  }

  /** Whether the kernel may kill in it, and has not. For version 1. */
  boolean hasNeverKilled() {
    String control = files.read("memory.oom_control");
    return CgroupUsage.value(control, "oom_kill ") == 0
        && CgroupUsage.value(control, "oom_kill_disable ") == 0;
  }

  /** Has the peak of version 1 begin again with what is charged now. */
  void resetPeak() {
    files.write(peak(), "0");
  }

  private String ramLimit() {
    return unified ? "memory.max" : "memory.limit_in_bytes";
  }

  private String swapLimit() {
    return unified ? "memory.swap.max" : "memory.memsw.limit_in_bytes";
  }

  private long number(String file) {
    return count(file, "");
  }

  private long count(String file, String key) {
    return CgroupUsage.value(files.read(file), key);
  }
}
