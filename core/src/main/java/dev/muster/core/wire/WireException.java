package dev.muster.core.wire;

import java.time.DateTimeException;
import java.util.NoSuchElementException;
import java.util.function.Supplier;

/** Bytes that are truncated, over a limit, or not in this format at all. */
public class WireException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public WireException(String message) {
    super(message);
  }

  /** Runs a decoder, whose values may also be refused by the API's own checks. */
  public static <T> T guard(Supplier<T> decoder) {
    try {
      return decoder.get();
    } catch (IllegalArgumentException
        | NoSuchElementException
        | ArithmeticException
        | DateTimeException e) {
      throw new WireException(String.valueOf(e.getMessage()));
    }
  }
}
