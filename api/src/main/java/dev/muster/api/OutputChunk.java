package dev.muster.api;

/**
 * Some bytes that a task wrote. They need not be whole lines, or whole characters. Only Muster
 * implements it, so methods may be added.
 */
public interface OutputChunk {
  /** The task's rank in its step. */
  int rank();

  /** The stream that it wrote to. */
  Channel channel();

  /** How many bytes the task had written to this channel before. */
  long offset();

  /** The bytes, never empty. The array is the reader's to keep. */
  byte[] bytes();
}
