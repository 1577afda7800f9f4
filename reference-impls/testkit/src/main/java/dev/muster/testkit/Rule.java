package dev.muster.testkit;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Phaser;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.opentest4j.TestAbortedException;

/**
 * Something that Muster relies on, in words that tell an author what to do. Every call and wait of
 * a contract goes through one, so each has a deadline, and fails with a finding and these words.
 */
record Rule(String text, Pace pace) {
  /** Ample for what a plugin does wrongly at once, and short enough to spend in every run. */
  private static final Duration MOMENT = Duration.ofMillis(50);

  interface Action {
    void run() throws Exception;
  }

  AssertionError broken(String finding, @Nullable Throwable cause) {
    return new AssertionError(finding + ". " + text, cause);
  }

  void require(boolean holds, String finding) {
    if (!holds) {
      throw broken(finding, null);
    }
  }

  void eventually(BooleanSupplier condition, String finding) {
    require(pace.waitFor(condition, pace.patience()), finding + " within " + pace);
  }

  /** Watches for a moment. A slow machine may miss a fault, but never reports a false one. */
  void never(BooleanSupplier condition, String finding) {
    require(!pace.waitFor(condition, MOMENT), finding);
  }

  /** The call must return or throw in time. */
  <T> Answer<T> attempt(String what, Callable<? extends T> work) {
    return answer(what, Call.<T>begin(work));
  }

  <T> Answer<T> answer(String what, Call<T> call) {
    return call.answerWithin(pace.patience())
        .orElseThrow(() -> broken(what + " did not return within " + pace, call.abandon()));
  }

  /** The call must return in time. */
  void run(String what, Action action) {
    call(
        what,
        () -> {
          action.run();
          return true;
        });
  }

  /** The call must return in time, and not with null. */
  <T> T call(String what, Callable<? extends T> work) {
    return valueOf(what, this.<T>attempt(what, work));
  }

  /** The call must throw, or give a stage that completes in some way. */
  <T> Answer<T> attemptStage(String what, Callable<? extends CompletionStage<? extends T>> work) {
    Answer<CompletionStage<? extends T>> returned = attempt(what, work);
    if (returned.failure() != null) {
      return new Answer<>(null, returned.failure());
    }
    CompletionStage<? extends T> stage = returned.value();
    if (stage == null) {
      throw broken(what + " returned null in place of a stage, which counts as a failure", null);
    }
    CompletableFuture<Answer<T>> answer = watch(stage);
    eventually(answer::isDone, "The stage from " + what + " did not complete");
    return answer.join();
  }

  /** The stage must succeed. */
  void await(String what, Callable<? extends CompletionStage<?>> work) {
    succeeded(what, this.<Object>attemptStage(what, work));
  }

  /** The stage must succeed, and not with null. */
  <T> T get(String what, Callable<? extends CompletionStage<? extends T>> work) {
    return valueOf(what, this.<T>attemptStage(what, work));
  }

  /** Runs parts of a check side by side, numbered from 0. Each keeps its own deadlines. */
  void atOnce(int parts, IntConsumer part) {
    if (pace.isVirtual()) {
      IntStream.range(0, parts).forEach(part);
      return;
    }
    var together = new Phaser(parts);
    List<Call<Boolean>> calls = new ArrayList<>();
    for (int i = 0; i < parts; i++) {
      int number = i;
      calls.add(
          Call.begin(
              () -> {
                together.arriveAndAwaitAdvance();
                part.accept(number);
                return true;
              }));
    }
    // The parts' own deadlines come first, and say more.
    Rule lenient = new Rule(text, new Pace(pace.patience().multipliedBy(10), Optional.empty()));
    String what = "One of " + parts + " calls at once";
    calls.stream()
        .map(call -> lenient.answer(what, call))
        .toList()
        .forEach(a -> succeeded(what, a));
  }

  static <T> CompletableFuture<Answer<T>> watch(CompletionStage<? extends T> stage) {
    CompletableFuture<Answer<T>> answer = new CompletableFuture<>();
    var unused =
        stage.whenComplete((value, thrown) -> answer.complete(new Answer<>(value, thrown)));
    return answer;
  }

  <T> T valueOf(String what, Answer<T> answer) {
    succeeded(what, answer);
    T value = answer.value();
    if (value == null) {
      throw broken(what + " gave null", null);
    }
    return value;
  }

  void succeeded(String what, Answer<?> answer) {
    Throwable failure = answer.failure();
    if (failure instanceof TestAbortedException skipped) {
      throw skipped;
    } else if (failure instanceof AssertionError finding) {
      throw finding;
    } else if (failure != null) {
      throw broken(what + " failed with " + failure, failure);
    }
  }
}
