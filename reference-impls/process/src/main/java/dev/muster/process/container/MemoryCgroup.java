package dev.muster.process.container;

import static java.util.Objects.requireNonNull;

import dev.muster.process.linux.Fds;
import dev.muster.process.linux.OsException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalLong;

/** The files by which the kernel limits a cgroup's memory and tells of kills, in either version. */
record MemoryCgroup(Path directory, boolean unified) {
  /** Version 1 has no word for no limit, and gives a number far above this. */
  private static final long MAX_MB = 1L << 40;

  /**
   * The charge that is refused may be of a whole huge page, so the peak can stay that far below.
   */
  private static final long PEAK_SLACK_BYTES = 2 << 20;

  MemoryCgroup parent() {
    return new MemoryCgroup(requireNonNull(directory.getParent()), unified);
  }

  /** Before Linux 5.11, a limit of version 1 may be set to leave out the cgroups below it. */
  void includeChildren() throws IOException {
    Path file = directory.resolve("memory.use_hierarchy");
    if (!unified && Files.exists(file) && number(file) == 0) {
      Fds.writeControl(file, "1");
    }
  }

  /** Whether the kernel accounts for swap. */
  boolean canLimitSwap() {
    return Files.exists(swapLimit());
  }

  /** Allows no swap beyond the limit. Throws {@link OsException}. */
  void limit(long ramMb) {
    if (ramMb >= MAX_MB) {
      return;
    }
    Fds.writeControl(ramLimit(), Long.toString(ramMb << 20));
    if (canLimitSwap()) {
      Fds.writeControl(swapLimit(), Long.toString(unified ? 0 : ramMb << 20));
    }
  }

  OptionalLong limitMb() throws IOException {
    String bytes = Files.readString(ramLimit()).strip();
    long mb = bytes.equals("max") ? MAX_MB : Long.parseLong(bytes) >> 20;
    return mb < MAX_MB ? OptionalLong.of(mb) : OptionalLong.empty();
  }

  /** How many of its processes the kernel has killed, for any lack of memory. It counts first. */
  long oomKills() throws IOException {
    return count(directory.resolve(unified ? "memory.events" : "memory.oom_control"), "oom_kill ");
  }

  /** How often its own limit has left the kernel no way out. Version 1 does not count that. */
  long ooms() throws IOException {
    if (!unified) {
      return 0;
    }
    // Before Linux 5.2 there is only the second file, and it leaves out the children.
    Path local = directory.resolve("memory.events.local");
    return count(Files.exists(local) ? local : directory.resolve("memory.events"), "oom ");
  }

  /** Whether it has run into its own limit since {@link #ooms} gave that number. */
  boolean hasReachedLimit(long oomsBefore) throws IOException {
    return unified
        ? ooms() > oomsBefore
        : number(directory.resolve("memory.max_usage_in_bytes"))
            >= number(ramLimit()) - PEAK_SLACK_BYTES;
  }

  private Path ramLimit() {
    return directory.resolve(unified ? "memory.max" : "memory.limit_in_bytes");
  }

  private Path swapLimit() {
    return directory.resolve(unified ? "memory.swap.max" : "memory.memsw.limit_in_bytes");
  }

  private static long number(Path file) throws IOException {
    return Long.parseLong(Files.readString(file).strip());
  }

  private static long count(Path file, String key) throws IOException {
    return Files.readAllLines(file).stream()
        .filter(line -> line.startsWith(key))
        .mapToLong(line -> Long.parseLong(line.substring(key.length())))
        .sum();
  }
}
