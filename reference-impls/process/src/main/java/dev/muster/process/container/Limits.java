package dev.muster.process.container;

import java.util.function.LongBinaryOperator;

/**
 * Which limits a tracker is to enforce, where the kernel lets it.
 *
 * @param ramMb the limit for a grant on a node of some size; {@link #UNLIMITED} for none
 * @param swapMb likewise, the swap that is allowed beyond it
 */
public record Limits(
    boolean cpus, boolean memory, LongBinaryOperator ramMb, LongBinaryOperator swapMb) {
  static final long UNLIMITED = Long.MAX_VALUE;

  boolean includes(CgroupController controller) {
    return controller == CgroupController.CPU ? cpus : memory;
  }
}
