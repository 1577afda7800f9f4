package dev.muster.core.shared.loop;

import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** What came of a plugin call: a value, or the failure without its future's wrapper. */
public record Outcome<T extends @Nullable Object>(@Nullable T value, @Nullable Throwable failure) {
  public Outcome {
    while (failure instanceof CompletionException && failure.getCause() != null) {
      failure = failure.getCause();
    }
  }

  public boolean failed() {
    return failure != null;
  }

  /** The failure, in words that fit in a reason. */
  public String error() {
    if (failure == null) {
      return "the plugin answered with null";
    }
    try {
      String message = failure.getMessage();
      return Text.line(message == null || message.isBlank() ? failure.toString() : message);
    } catch (RuntimeException brokenMessage) { // That is the plugin's code too.
      return failure.getClass().getName();
    }
  }
}
