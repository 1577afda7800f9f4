package dev.muster.local.container;

import dev.muster.local.linux.Fds;
import dev.muster.local.linux.OsException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The files by which the kernel limits one resource, in one version of cgroups. */
enum CgroupController {
  CPU_V2 {
    @Override
    void limit(Path cgroup, long cpus) {
      write(cgroup, "cpu.max", cpus * PERIOD_MICROS + " " + PERIOD_MICROS);
    }
  },
  CPU_V1 {
    @Override
    void limit(Path cgroup, long cpus) {
      try {
        write(cgroup, "cpu.cfs_quota_us", Long.toString(cpus * PERIOD_MICROS));
      } catch (OsException e) {
        if (e.errno() != OsException.EINVAL) { // Which says that an ancestor allows less anyway.
          throw e;
        }
      }
    }
  },
  MEMORY_V2 {
    @Override
    void limit(Path cgroup, long mb) {
      write(cgroup, "memory.max", bytes(mb));
      writeIfPresent(cgroup, "memory.swap.max", "0");
    }
  },
  MEMORY_V1 {
    @Override
    void limit(Path cgroup, long mb) {
      write(cgroup, "memory.limit_in_bytes", bytes(mb));
      writeIfPresent(cgroup, "memory.memsw.limit_in_bytes", bytes(mb));
    }
  };

  /** The kernel's default. */
  private static final long PERIOD_MICROS = 100_000;

  private static final long MAX_MB = Long.MAX_VALUE >> 20;
  private static final String OOM_KILLS = "oom_kill ";

  /** Sets the limit, in CPUs or MiB. Throws {@link OsException}. */
  abstract void limit(Path cgroup, long amount);

  /** How many processes of a memory cgroup the kernel has killed. It counts before it kills. */
  static long oomKills(Path cgroup, boolean unified) throws IOException {
    return Files.readAllLines(cgroup.resolve(unified ? "memory.events" : "memory.oom_control"))
        .stream()
        .filter(line -> line.startsWith(OOM_KILLS))
        .mapToLong(line -> Long.parseLong(line.substring(OOM_KILLS.length())))
        .sum();
  }

  private static String bytes(long mb) {
    return Long.toString(Math.min(mb, MAX_MB) << 20);
  }

  private static void write(Path cgroup, String file, String value) {
    Fds.writeControl(cgroup.resolve(file), value);
  }

  /** The files for swap exist only if the kernel accounts for it. */
  private static void writeIfPresent(Path cgroup, String file, String value) {
    if (Files.exists(cgroup.resolve(file))) {
      write(cgroup, file, value);
    }
  }
}
