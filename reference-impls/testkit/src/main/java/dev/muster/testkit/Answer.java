package dev.muster.testkit;

import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** What came of a call: a value, or the failure without its future's wrapper. */
record Answer<T>(@Nullable T value, @Nullable Throwable failure) {
  Answer {
    while (failure instanceof CompletionException && failure.getCause() != null) {
      failure = failure.getCause();
    }
  }
}
