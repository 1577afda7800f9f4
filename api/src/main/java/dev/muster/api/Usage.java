package dev.muster.api;

import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What tasks consumed. CPU times are summed over tasks; memory is the largest of any one task. */
public final class Usage {
  /** Nothing was used, or nothing was measured. */
  public static final Usage NONE = new Usage(Duration.ZERO, Duration.ZERO, 0);

  private final Duration userCpu;
  private final Duration systemCpu;
  private final long maxResidentBytes;

  private Usage(Duration userCpu, Duration systemCpu, long maxResidentBytes) {
    this.userCpu = userCpu;
    this.systemCpu = systemCpu;
    this.maxResidentBytes = maxResidentBytes;
  }

  /** Usage with these figures, none of them negative. */
  public static Usage of(Duration userCpu, Duration systemCpu, long maxResidentBytes) {
    if (userCpu.isNegative() || systemCpu.isNegative() || maxResidentBytes < 0) {
      throw new IllegalArgumentException("usage cannot be negative");
    }
    return new Usage(userCpu, systemCpu, maxResidentBytes);
  }

  /** CPU time in user mode. */
  public Duration userCpu() {
    return userCpu;
  }

  /** CPU time in the kernel. */
  public Duration systemCpu() {
    return systemCpu;
  }

  /** Peak resident memory; 0 where the tracker could not measure it. */
  public long maxResidentBytes() {
    return maxResidentBytes;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Usage usage
        && usage.userCpu.equals(userCpu)
        && usage.systemCpu.equals(systemCpu)
        && usage.maxResidentBytes == maxResidentBytes;
  }

  @Override
  public int hashCode() {
    return Objects.hash(userCpu, systemCpu, maxResidentBytes);
  }

  @Override
  public String toString() {
    return "user " + userCpu + ", system " + systemCpu + ", " + maxResidentBytes + " bytes";
  }
}
