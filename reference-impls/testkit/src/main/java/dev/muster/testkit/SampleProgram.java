package dev.muster.testkit;

/**
 * What {@link ProcessTrackerContract} asks a tracker to run. More may be added. Those that do not
 * end by themselves may give up after ten minutes.
 */
public enum SampleProgram {
  /** Succeeds at once. */
  SUCCEED,
  /** Fails at once, in any way. */
  FAIL,
  /** Runs until SIGTERM or SIGKILL ends it. */
  HANG,
  /** Does not exist. */
  MISSING,
  /** Writes {@code hello} and a line feed to its standard output, and succeeds. */
  GREET,
  /** Writes {@code sorry} and a line feed to its standard error, and exits with code 3. */
  COMPLAIN,
  /** Writes the value of its variable {@code SAMPLE} to its standard output, and succeeds. */
  PRINT_VARIABLE,
  /** Writes 1 MiB (1,048,576 bytes) to its standard output, and succeeds. */
  FLOOD,
  /** Copies its standard input to its standard output, and succeeds. */
  COPY_INPUT,
  /** Begins to ignore SIGTERM, writes something to its standard output, and runs until SIGKILL. */
  IGNORE_TERM,
  /** Starts a child that behaves as {@link #IGNORE_TERM}, and itself behaves as {@link #HANG}. */
  STUBBORN_CHILD,
  /** Writes its umask in four octal digits and its soft limit on open files, as two lines. */
  PRINT_LIMITS,
  /** Writes the name of its user and a line feed. */
  PRINT_USER
}
