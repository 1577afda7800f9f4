package dev.muster.api;

/** A task's two output streams. */
public enum Channel {
  STDOUT,
  STDERR
}
