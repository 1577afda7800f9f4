package dev.muster.process.container;

/** The CPU time that a cgroup of version 2 has counted, in microseconds. */
public record CpuMicros(long user, long system) {
  public static final CpuMicros NONE = new CpuMicros(0, 0);

  /**
   * The kernel divides a cgroup's CPU time into user and system time over its whole life, so this
   * bounds how much of a step's can be put down to the wrong one.
   */
  private static final long MAX_BEFORE_A_STEP = 250_000;

  boolean allowsReuse() {
    return user + system <= MAX_BEFORE_A_STEP;
  }

  /** The kernel lets neither figure go back. */
  CpuMicros since(CpuMicros earlier) {
    return new CpuMicros(Math.max(0, user - earlier.user), Math.max(0, system - earlier.system));
  }
}
