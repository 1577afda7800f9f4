package dev.muster.core.wire;

/** Bytes that are truncated, over a limit, or not in this format at all. */
public final class WireException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public WireException(String message) {
    super(message);
  }
}
