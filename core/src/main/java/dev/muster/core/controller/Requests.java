package dev.muster.core.controller;

import dev.muster.api.SchedulerException;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.MachineFault;
import dev.muster.core.controller.job.PostponedRequests;
import dev.muster.core.controller.job.Recalls;
import dev.muster.core.shared.journal.Committer;
import dev.muster.core.shared.loop.Broken;
import dev.muster.core.shared.loop.Futures;
import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.loop.LoopFuture;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Promises;
import dev.muster.core.shared.loop.Subject;
import dev.muster.core.shared.loop.Text;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Carries requests from any thread onto the loop, and sees to it that each is answered.
 *
 * <p>A handler refuses with a {@link SchedulerException} before it changes anything. Whatever else
 * it throws is a fault. A request that a fault has undone is handled again by the next machine,
 * unless it has now been undone twice.
 */
final class Requests {
  private final Promises promises;
  private final Supplier<ControllerMachine> controller;
  private final Shared shared;

  /** Runs before each handler, and may refuse the request. */
  private final Runnable guard;

  /** What is the same for all callers. */
  private static final class Shared {
    final FaultyChanges faulty;
    volatile @Nullable Loop loop;
    @Nullable Request<?> running;

    /** The last fault that struck between requests. Any uncommitted change may have led to it. */
    @Nullable Throwable strayFault;

    long strayFaults;

    Shared(Supplier<ControllerMachine> controller) {
      faulty = new FaultyChanges(() -> controller.get().machine.loop().wall());
    }
  }

  private final class Request<T extends @Nullable Object>
      implements Consumer<CompletableFuture<T>> {
    private final Consumer<CompletableFuture<T>> handler;
    private final boolean changes;
    private final Address caller;

    /** The class of the code that the scheduler gave, which tells its methods apart. */
    private final Class<?> kind;

    /** How many stray faults there had been when it last ran. */
    private long straysBefore = Long.MAX_VALUE;

    private @Nullable Throwable ownFault;
    private int faults;

    Request(
        Consumer<CompletableFuture<T>> handler, boolean changes, Address caller, Class<?> kind) {
      this.caller = caller;
      this.kind = kind;
      this.handler = handler;
      this.changes = changes;
    }

    @Override
    public void accept(CompletableFuture<T> reply) {
      Throwable cause = changes && straysBefore < shared.strayFaults ? shared.strayFault : ownFault;
      boolean own = ownFault != null;
      straysBefore = shared.strayFaults;
      ownFault = null;
      if (cause != null && ++faults > 1) {
        if (own && changes) {
          shared.faulty.add(caller, kind, cause);
        }
        machine().failNow(reply, internal(cause));
        return;
      }
      shared.running = this;
      try {
        guard.run();
        if (changes) {
          shared.faulty.check(caller, kind);
          change(handler, reply);
        } else {
          handler.accept(reply);
        }
      } catch (SchedulerException refusal) {
        machine().failNow(reply, refusal); // It changes nothing, so it need not wait for a commit.
      } catch (PostponedRequests.Postponed later) {
        later.then(() -> accept(reply), refusal -> machine().failNow(reply, refusal));
      }
      shared.running = null;
    }
  }

  /** The supplier is asked on the loop, and gives the machine that is at work there. */
  Requests(Promises promises, Supplier<ControllerMachine> controller) {
    this(promises, controller, new Shared(controller), () -> {});
  }

  private Requests(
      Promises promises, Supplier<ControllerMachine> controller, Shared shared, Runnable guard) {
    this.promises = promises;
    this.controller = controller;
    this.shared = shared;
    this.guard = guard;
  }

  /** The same way onto the loop, for a caller whose rights must be checked with each request. */
  Requests guardedBy(Runnable check) {
    return new Requests(promises, controller, shared, check);
  }

  /** Sets the loop whose queue limits the requests. */
  void serveOn(Loop next) {
    shared.loop = next;
  }

  /** Lays a fault to the request that was being handled. Returns false if there was none. */
  boolean blame(Throwable fault) {
    Request<?> culprit = shared.running;
    shared.running = null;
    if (culprit == null) {
      shared.strayFault = fault;
      shared.strayFaults++;
    } else {
      culprit.ownFault = fault;
    }
    return culprit != null;
  }

  /** A change whose handler completes the reply, now or later. */
  <T extends @Nullable Object> CompletableFuture<T> open(
      Address caller, Consumer<CompletableFuture<T>> handler) {
    return open(caller, handler.getClass(), handler);
  }

  private <T extends @Nullable Object> CompletableFuture<T> open(
      Address caller, Class<?> kind, Consumer<CompletableFuture<T>> handler) {
    return queue(new Request<>(handler, true, caller, kind));
  }

  /** A request that waits for something, with no deadline, and changes nothing. */
  <T extends @Nullable Object> CompletableFuture<T> post(Consumer<CompletableFuture<T>> handler) {
    return queue(new Request<>(handler, false, Address.CONTROLLER, handler.getClass()));
  }

  /** On the loop: goes on with a change that had to wait. */
  <T> void resume(CompletableFuture<T> waiting, Consumer<CompletableFuture<T>> handler) {
    try {
      change(handler, waiting);
    } catch (SchedulerException refusal) {
      machine().failNow(waiting, refusal);
    } catch (PostponedRequests.Postponed later) {
      later.then(() -> resume(waiting, handler), refusal -> machine().failNow(waiting, refusal));
    }
  }

  /** A change that sees the jobs that earlier requests have allowed to start. */
  <T> CompletableFuture<T> call(Address caller, Supplier<T> handler) {
    return afterDeferred(
        caller, handler.getClass(), reply -> machine().complete(reply, handler.get()));
  }

  CompletableFuture<Void> run(Address caller, Runnable handler) {
    return afterDeferred(
        caller,
        handler.getClass(),
        reply -> {
          handler.run();
          machine().complete(reply);
        });
  }

  /** What a change that forbids starts has to say, and the staged jobs that might belie that. */
  record Restriction<T>(T answer, Recalls.Scope scope) {}

  /**
   * A change that is answered once the jobs that it has recalled cannot start. That wait is an
   * input of its own, and begins when the change is stored, so a fault repeats only the wait.
   */
  <T> CompletableFuture<T> restrictAndAnswer(Address caller, Supplier<Restriction<T>> handler) {
    return Futures.plain(restrict(caller, handler.getClass(), handler));
  }

  CompletableFuture<Void> restrict(Address caller, Supplier<Recalls.Scope> handler) {
    return Futures.plain(
        restrict(caller, handler.getClass(), () -> new Restriction<>(true, handler.get()))
            .thenAccept(made -> {}));
  }

  private <T> CompletableFuture<T> restrict(
      Address caller, Class<?> kind, Supplier<Restriction<T>> handler) {
    CompletableFuture<Supplier<CompletableFuture<T>>> stored =
        afterDeferred(
            caller,
            kind,
            reply -> {
              Restriction<T> made = handler.get();
              boolean waits = controller.get().jobs.recalls().areOpen(made.scope);
              machine()
                  .complete(
                      reply,
                      () ->
                          waits
                              ? afterRecalls(made)
                              : CompletableFuture.completedFuture(made.answer));
            });
    return stored.thenCompose(Supplier::get);
  }

  /** The change is made, so neither a guard nor a full queue may refuse this. */
  private <T> CompletableFuture<T> afterRecalls(Restriction<T> made) {
    return promises.request(
        reply -> {
          Runnable answer =
              () -> {
                machine().complete(reply, made.answer);
                awaitCommit(reply);
              };
          Recalls recalls = controller.get().jobs.recalls();
          recalls.await(made.scope, answer, refusal -> machine().failNow(reply, refusal));
        });
  }

  private <T> CompletableFuture<T> afterDeferred(
      Address caller, Class<?> kind, Consumer<CompletableFuture<T>> handler) {
    return open(
        caller,
        kind,
        reply -> {
          runDeferred();
          handler.accept(reply);
        });
  }

  /** A query. It changes nothing, so a fault in it fails only the query. */
  <T> CompletableFuture<T> read(Supplier<T> handler) {
    return follow(
        () -> {
          try {
            return handler.get();
          } catch (SchedulerException | Broken e) {
            throw e;
          } catch (RuntimeException | Error e) {
            machine().report(Broken.of(Subject.NONE, e), MachineFault.Consequence.QUERY_FAILED);
            throw internal(e);
          }
        });
  }

  /**
   * A query that may leave something behind, such as a handle. While the store fails it is answered
   * at once, and may show what is not stored.
   */
  <T> CompletableFuture<T> follow(Supplier<T> handler) {
    return post(
        reply -> {
          runDeferred();
          T answer = handler.get();
          Committer committer = controller.get().committer;
          if (controller.get().isStoreFailing()) {
            machine().completeNow(reply, answer);
          } else {
            machine().complete(reply, answer);
            if (committer != null) {
              committer.awaits(reply, answer);
            }
          }
        });
  }

  /** A query that is too long for one turn. Its scan is advanced until it has an answer. */
  <T> CompletableFuture<T> readInSlices(Function<ControllerMachine, Supplier<Optional<T>>> scans) {
    // The machine that follows a fault begins a scan of its own.
    Map<ControllerMachine, Supplier<Optional<T>>> begun = new HashMap<>();
    CompletableFuture<T> reply = new LoopFuture<>();
    readSlice(() -> begun.computeIfAbsent(controller.get(), scans).get(), reply);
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
    Committer committer = controller.get().committer;
    if (committer != null) {
      committer.awaits(reply);
    }
  }

  private <T extends @Nullable Object> void change(
      Consumer<CompletableFuture<T>> handler, CompletableFuture<T> reply) {
    Committer committer = controller.get().committer;
    if (committer != null) {
      committer.checkRoom();
    }
    handler.accept(reply);
    awaitCommit(reply);
  }

  /** What earlier inputs have left to do is not this request's work, nor is a fault in it. */
  private void runDeferred() {
    Request<?> request = shared.running;
    shared.running = null;
    machine().loop().runDeferred();
    shared.running = request;
  }

  private <T extends @Nullable Object> CompletableFuture<T> queue(Request<T> request) {
    Loop present = shared.loop;
    // On the loop, handles ask again after a restart, and must not be refused.
    if (present == null || !present.isFull() || Loop.isCurrentThread()) {
      return promises.request(request);
    }
    return CompletableFuture.failedFuture(
        new SchedulerException(
            SchedulerException.Code.LIMIT,
            Loop.MAX_QUEUED + " requests are waiting for the controller"));
  }

  private Machine machine() {
    return controller.get().machine;
  }

  private static SchedulerException internal(Throwable fault) {
    return new SchedulerException(
        SchedulerException.Code.INTERNAL,
        "the request met a fault in Muster, and has changed nothing: "
            + Text.line(fault.toString()),
        fault);
  }
}
