package dev.muster.api;

/** A task's two output streams. There will be no others. */
public enum Channel {
  /** Standard output. */
  STDOUT,
  /** Standard error. */
  STDERR
}
