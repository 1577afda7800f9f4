package dev.muster.api;

/**
 * A limit that the operating system puts on each process, named as in {@code getrlimit(2)}. More
 * may be added.
 */
public enum ResourceLimit {
  /** Bytes of address space. */
  AS,
  /** Bytes in a core file. */
  CORE,
  /** Seconds of CPU time. */
  CPU,
  /** Bytes in the data segment. */
  DATA,
  /** Bytes in a file that is written. */
  FSIZE,
  /** Bytes that are locked in memory. */
  MEMLOCK,
  /** Open files: at least 8, since a process needs a few in order to start. */
  NOFILE,
  /** Processes and threads of the same user. */
  NPROC,
  /** Resident bytes, which Linux does not enforce. */
  RSS,
  /** Bytes of stack. */
  STACK;

  /** The value that sets no limit. */
  public static final long UNLIMITED = Long.MAX_VALUE;
}
