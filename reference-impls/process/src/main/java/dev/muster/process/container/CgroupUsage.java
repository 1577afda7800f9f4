package dev.muster.process.container;

import static java.time.temporal.ChronoUnit.MICROS;

import dev.muster.api.Usage;
import dev.muster.process.linux.OsException;
import dev.muster.spi.proctrack.Measurement;
import java.time.Duration;
import java.util.Optional;

/**
 * Reads the kernel's counters of a container's cgroups, which include the cgroups below them and
 * every process that has ended there. A figure whose file is missing is not measured.
 */
final class CgroupUsage {
  private CgroupUsage() {}

  static Measurement read(StepCgroups cgroups, boolean unified) {
    Usage.Builder usage = Usage.builder();
    if (unified) {
      CpuMicros times =
          cpuOf(cgroups.tracking()).orElse(CpuMicros.NONE).since(cgroups.paths().spent());
      usage.cpuTime(Duration.of(times.user(), MICROS), Duration.of(times.system(), MICROS));
    } else {
      cgroups.of(CgroupController.CPUACCT).ifPresent(cgroup -> readCpuacct(cgroup, usage));
    }
    CgroupFiles memory = cgroups.of(CgroupController.MEMORY).orElse(null);
    if (memory == null) {
      return Measurement.of(usage.build());
    }
    String peak = new MemoryCgroup(memory, unified && memory.equals(cgroups.tracking())).peak();
    return Measurement.of(usage.peakMemoryBytes(value(read(memory, peak), "")).build())
        .withJobPeakMemoryBytes(value(read(memory.parent(), peak), ""));
  }

  /** Version 2 has these counters in every cgroup, with or without the cpu controller. */
  static Optional<CpuMicros> cpuOf(CgroupFiles unified) {
    String times = read(unified, "cpu.stat");
    return times.isEmpty()
        ? Optional.empty()
        : Optional.of(new CpuMicros(value(times, "user_usec "), value(times, "system_usec ")));
  }

  /** Only the total is exact. The clock ticks that fell in either mode say how to divide it. */
  private static void readCpuacct(CgroupFiles cgroup, Usage.Builder usage) {
    long nanos = value(read(cgroup, "cpuacct.usage"), "");
    String ticks = read(cgroup, "cpuacct.stat");
    double system = value(ticks, "system ");
    long inKernel = Math.round(nanos * (system / Math.max(1, system + value(ticks, "user "))));
    usage.cpuTime(Duration.ofNanos(Math.max(0, nanos - inKernel)), Duration.ofNanos(inKernel));
  }

  private static String read(CgroupFiles cgroup, String file) {
    try {
      return cgroup.read(file);
    } catch (OsException missing) {
      return "";
    }
  }

  /** The number that follows a key at the start of a line; 0 if there is none. */
  static long value(String text, String key) {
    int start = ("\n" + text).indexOf("\n" + key);
    int end = text.indexOf('\n', start);
    return start < 0 || end < 0 ? 0 : Long.parseLong(text, start + key.length(), end, 10);
  }
}
