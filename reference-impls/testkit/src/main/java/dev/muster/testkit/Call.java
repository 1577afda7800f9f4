package dev.muster.testkit;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A call on a thread of its own, so that a plugin that hangs cannot hang its contract. */
final class Call<T> {
  private final CompletableFuture<Answer<T>> answer = new CompletableFuture<>();
  private final Thread thread;

  private Call(Callable<? extends T> work) {
    thread = new Thread(() -> answer.complete(run(work)), "contract-call");
    thread.setDaemon(true);
  }

  static <T> Call<T> begin(Callable<? extends T> work) {
    Call<T> call = new Call<>(work);
    call.thread.start();
    return call;
  }

  private static <T> Answer<T> run(Callable<? extends T> work) {
    try {
      return new Answer<>(work.call(), null);
    } catch (Throwable failure) { // Muster too takes whatever a plugin throws as its result.
      return new Answer<>(null, failure);
    }
  }

  /** Empty if it has not returned in this much real time. */
  Optional<Answer<T>> answerWithin(Duration limit) {
    try {
      return Optional.of(answer.get(limit.toNanos(), TimeUnit.NANOSECONDS));
    } catch (TimeoutException e) {
      return Optional.empty();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new AssertionError("The check was interrupted", abandon());
    } catch (ExecutionException e) {
      throw new IllegalStateException("an answer is never exceptional", e);
    }
  }

  /** Interrupts it, and returns where it was. */
  Throwable abandon() {
    Throwable where = new TimeoutException("the call was here");
    where.setStackTrace(thread.getStackTrace());
    thread.interrupt();
    return where;
  }
}
