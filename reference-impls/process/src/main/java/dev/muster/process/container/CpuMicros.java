package dev.muster.process.container;

/** The CPU time that a cgroup of version 2 has counted, in microseconds. */
public record CpuMicros(long user, long system) {
  public static final CpuMicros NONE = new CpuMicros(0, 0);

  long total() {
    return user + system;
  }

  /** The kernel lets neither figure go back. */
  CpuMicros since(CpuMicros earlier) {
    return new CpuMicros(Math.max(0, user - earlier.user), Math.max(0, system - earlier.system));
  }
}
