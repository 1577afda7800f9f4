package dev.muster.api;

import java.util.Objects;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * How jobs are given memory, in a cluster or in one of its partitions. Immutable: each method that
 * takes a value gives a changed copy.
 */
public final class MemoryRules {
  private static final MemoryRules DEFAULTS = new MemoryRules(true, 0, 0);

  private final boolean counted;
  private final long maxPerCpuMb;
  private final long maxPerNodeMb;

  private MemoryRules(boolean counted, long maxPerCpuMb, long maxPerNodeMb) {
    this.counted = counted;
    this.maxPerCpuMb = maxPerCpuMb;
    this.maxPerNodeMb = maxPerNodeMb;
  }

  /** Memory is counted, and a job may have all of a node's. */
  public static MemoryRules defaults() {
    return DEFAULTS;
  }

  /** With memory counted, or not. */
  public MemoryRules counted(boolean value) {
    return new MemoryRules(value, maxPerCpuMb, maxPerNodeMb);
  }

  /**
   * Whether a job takes its memory away from others. If not, its request only rules out the nodes
   * that are too small, and it is held to no limit.
   */
  public boolean counted() {
    return counted;
  }

  /** With at most so many MiB for each CPU; 0 for no limit. */
  public MemoryRules maxPerCpuMb(long mebibytes) {
    return new MemoryRules(counted, limit(mebibytes), maxPerNodeMb);
  }

  /**
   * The most MiB for each of a job's CPUs, if limited. A job that asks for memory by the node gets
   * the CPUs that go with it, one that asks for more by the CPU is refused, and one that asks for
   * none and has no default gets this much.
   */
  public OptionalLong maxPerCpuMb() {
    return ifLimited(maxPerCpuMb);
  }

  /** With at most so many MiB for a job on each node; 0 for no limit. */
  public MemoryRules maxPerNodeMb(long mebibytes) {
    return new MemoryRules(counted, maxPerCpuMb, limit(mebibytes));
  }

  /**
   * The most MiB that a job may have on one node, if limited. To the job, no node is larger than
   * that. One that asks for no memory and has no default gets all of it.
   */
  public OptionalLong maxPerNodeMb() {
    return ifLimited(maxPerNodeMb);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof MemoryRules rules
        && rules.counted == counted
        && rules.maxPerCpuMb == maxPerCpuMb
        && rules.maxPerNodeMb == maxPerNodeMb;
  }

  @Override
  public int hashCode() {
    return Objects.hash(counted, maxPerCpuMb, maxPerNodeMb);
  }

  @Override
  public String toString() {
    return (counted ? "counted" : "not counted")
        + (maxPerCpuMb == 0 ? "" : ", at most " + maxPerCpuMb + " MiB per CPU")
        + (maxPerNodeMb == 0 ? "" : ", at most " + maxPerNodeMb + " MiB per node");
  }

  private static long limit(long mebibytes) {
    return Checks.range("a limit on memory", mebibytes, 0, Checks.MAX_MEMORY_MB);
  }

  private static OptionalLong ifLimited(long mebibytes) {
    return mebibytes == 0 ? OptionalLong.empty() : OptionalLong.of(mebibytes);
  }
}
