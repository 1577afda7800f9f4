package dev.muster.local;

/**
 * Turns a grant of memory into the limits that the kernel enforces. It is asked for the job, and
 * for a step that was granted less, on any thread, and must not block.
 *
 * <p>All amounts are MiB. {@code grantedMb} is 0 for a job that asked for no memory, and {@code
 * nodeMb} is 0 on a node that does not count its memory.
 */
public interface MemoryRule {
  /** In place of an amount: no limit. */
  long UNLIMITED = Long.MAX_VALUE;

  /** Exactly the grant, with no swap beyond it. A job that asked for no memory has no limit. */
  MemoryRule EXACT = new MemoryRule() {};

  /** The most RAM that may be used. */
  default long ramMb(long grantedMb, long nodeMb) {
    return grantedMb == 0 ? UNLIMITED : grantedMb;
  }

  /** The most swap that may be used beyond that. It is not asked if RAM is unlimited. */
  default long swapMb(long grantedMb, long nodeMb) {
    return 0;
  }
}
