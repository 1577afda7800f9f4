package dev.muster.core.controller;

import dev.muster.api.SchedulerException;
import dev.muster.api.Wait;
import dev.muster.core.shared.journal.Committer;
import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.loop.LoopFuture;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.view.WaitView;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Carries requests from any thread onto the loop, and sees to it that each is answered. */
final class Requests {
  private static final Logger LOG = LoggerFactory.getLogger(Requests.class);

  private final Machine machine;
  private final @Nullable Committer committer;

  Requests(Machine machine, @Nullable Committer committer) {
    this.machine = machine;
    this.committer = committer;
  }

  /** A change whose handler completes the reply, now or later. */
  <T extends @Nullable Object> CompletableFuture<T> open(Consumer<CompletableFuture<T>> handler) {
    return post(reply -> change(handler, reply));
  }

  /** On the loop: goes on with a change that had to wait. */
  <T> void resume(CompletableFuture<T> waiting, Consumer<CompletableFuture<T>> handler) {
    handle(reply -> change(handler, reply), waiting);
  }

  private <T extends @Nullable Object> void change(
      Consumer<CompletableFuture<T>> handler, CompletableFuture<T> reply) {
    if (committer != null) {
      committer.checkRoom();
    }
    handler.accept(reply);
    awaitCommit(reply);
  }

  /** A change that sees the jobs that earlier requests have allowed to start. */
  <T> CompletableFuture<T> call(Supplier<T> handler) {
    return open(
        reply -> {
          machine.loop().runDeferred();
          machine.complete(reply, handler.get());
        });
  }

  CompletableFuture<Void> run(Runnable handler) {
    return open(
        reply -> {
          machine.loop().runDeferred();
          handler.run();
          machine.complete(reply);
        });
  }

  /** A query. While the store fails it is answered at once, and may show what is not stored. */
  <T> CompletableFuture<T> read(Supplier<T> handler) {
    return post(
        reply -> {
          machine.loop().runDeferred();
          T answer = handler.get();
          if (isStoreFailing()) {
            machine.callbackNow(() -> reply.complete(answer));
          } else {
            machine.complete(reply, answer);
            if (committer != null) {
              committer.awaits(reply, answer);
            }
          }
        });
  }

  /** A query that is too long for one turn. Its handler is called until it has an answer. */
  <T> CompletableFuture<T> readInSlices(Supplier<Optional<T>> handler) {
    CompletableFuture<T> reply = new LoopFuture<>();
    readSlice(handler, reply);
    return reply;
  }

  private <T> void readSlice(Supplier<Optional<T>> handler, CompletableFuture<T> reply) {
    var unused =
        read(handler)
            .whenComplete(
                (answer, failure) -> {
                  if (failure != null) {
                    reply.completeExceptionally(failure);
                  } else {
                    answer.ifPresentOrElse(reply::complete, () -> readSlice(handler, reply));
                  }
                });
  }

  /** The reply waits for the next commit, but not for a store that fails. */
  void awaitCommit(CompletableFuture<?> reply) {
    if (committer != null) {
      committer.awaits(reply);
    }
  }

  /** What the whole controller waits for, if it does. */
  Optional<Wait> storeWait() {
    return Optional.ofNullable(committer)
        .flatMap(Committer::failure)
        .map(
            failure ->
                WaitView.of(machine.loop(), Wait.Kind.STORE, failure.since())
                    .detail(failure.cause())
                    .open("it takes changes again once the store works"));
  }

  boolean isStoreFailing() {
    return committer != null && committer.isFailing();
  }

  /** A request that waits for something, with no deadline, and changes nothing. */
  <T extends @Nullable Object> CompletableFuture<T> post(Consumer<CompletableFuture<T>> handler) {
    CompletableFuture<T> reply = new LoopFuture<>();
    if (machine.loop().isFull()) {
      reply.completeExceptionally(
          new SchedulerException(
              SchedulerException.Code.LIMIT,
              Loop.MAX_QUEUED + " requests are waiting for the controller"));
    } else {
      machine.loop().postAlways(() -> handle(handler, reply));
    }
    return reply;
  }

  private <T extends @Nullable Object> void handle(
      Consumer<CompletableFuture<T>> handler, CompletableFuture<T> reply) {
    try {
      if (machine.loop().isClosed()) {
        throw Machine.closed();
      }
      handler.accept(reply);
    } catch (SchedulerException refusal) {
      refuse(reply, refusal);
    } catch (IllegalArgumentException bad) {
      refuse(
          reply,
          new SchedulerException(
              SchedulerException.Code.INVALID, String.valueOf(bad.getMessage())));
    } catch (RuntimeException bug) {
      LOG.error("A request failed", bug);
      refuse(reply, bug);
    }
  }

  /** A refusal changes nothing, so it need not wait for a commit. */
  private void refuse(CompletableFuture<?> reply, Throwable cause) {
    machine.callbackNow(() -> reply.completeExceptionally(cause));
  }
}
