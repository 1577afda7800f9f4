package dev.muster.core.controller;

import dev.muster.api.SchedulerException;
import dev.muster.core.loop.Loop;
import dev.muster.core.loop.LoopFuture;
import dev.muster.core.loop.Machine;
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

  Requests(Machine machine) {
    this.machine = machine;
  }

  /** A request whose handler completes the reply, now or later. */
  <T extends @Nullable Object> CompletableFuture<T> open(Consumer<CompletableFuture<T>> handler) {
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

  <T> CompletableFuture<T> call(Supplier<T> handler) {
    return open(reply -> machine.complete(reply, handler.get()));
  }

  /** A query, which sees the jobs that earlier requests have allowed to start. */
  <T> CompletableFuture<T> read(Supplier<T> handler) {
    return call(
        () -> {
          machine.loop().runDeferred();
          return handler.get();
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

  private <T extends @Nullable Object> void handle(
      Consumer<CompletableFuture<T>> handler, CompletableFuture<T> reply) {
    try {
      if (machine.loop().isClosed()) {
        throw Machine.closed();
      }
      handler.accept(reply);
    } catch (SchedulerException refusal) {
      machine.fail(reply, refusal);
    } catch (IllegalArgumentException bad) {
      machine.fail(
          reply,
          new SchedulerException(
              SchedulerException.Code.INVALID, String.valueOf(bad.getMessage())));
    } catch (RuntimeException bug) {
      LOG.error("A request failed", bug);
      machine.fail(reply, bug);
    }
  }
}
