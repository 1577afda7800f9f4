package dev.muster.core.shared.loop;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A point in a job's or step's life that clients, and the loop itself, can wait for. Most are never
 * waited for, so the clients' future is made only when one asks, under this object's lock.
 */
public final class Milestone<T> {
  private final Machine machine;
  private Promises.@Nullable Promise<T> shared;
  private List<Consumer<T>> waiters = List.of();

  /** The value, or what makes it {@link Later}; null until the point is reached. */
  private @Nullable Object reached;

  private boolean viewed;

  /** Whether it was announced before anybody had asked for the future. */
  private boolean unnoticed;

  /** The side that other threads may hold. */
  public interface View<T> {
    /** A future of its own for each caller, so that cancelling one affects no other. */
    CompletableFuture<T> future();

    /** The same, for a part of the value. */
    default <U> CompletableFuture<U> future(Function<T, U> part) {
      return future().thenApply(part);
    }

    /** Has the future outlast a restart, after which {@code again} asks for the same point. */
    default void keep(Consumer<CompletableFuture<T>> again) {}
  }

  /** Makes a value from what never changes, on any thread. */
  public interface Later<T> {
    T make();
  }

  public Milestone(Machine machine) {
    this.machine = machine;
  }

  public View<T> view() {
    if (!viewed) {
      viewed = true;
      if (reached != null) {
        announce();
      }
    }
    return new View<>() {
      @Override
      public CompletableFuture<T> future() {
        return shared().copy();
      }

      @Override
      public <U> CompletableFuture<U> future(Function<T, U> part) {
        return shared().thenApply(part);
      }

      @Override
      public void keep(Consumer<CompletableFuture<T>> again) {
        machine.promises().keep(shared(), again, machine.loop());
      }
    };
  }

  /** Runs an action on the loop when the point is reached, or fails its future if it never is. */
  public void onLoop(Consumer<T> action, CompletableFuture<?> dependent) {
    if (reached != null) {
      action.accept(value());
      return;
    }
    waiters = waiters.isEmpty() ? new ArrayList<>() : waiters;
    waiters.add(action);
    machine.promises().watch(dependent, machine.loop());
  }

  public boolean isReached() {
    return reached != null;
  }

  /** Only the first call counts. */
  public void reach(T value) {
    reachWith(value);
  }

  /** The same, with a value that is made only for somebody who asks. */
  public void reachLater(Later<T> value) {
    reachWith(value);
  }

  private void reachWith(Object value) {
    if (reached == null) {
      reached = value;
      if (viewed) {
        announce();
      }
      for (int i = 0; i < waiters.size(); i++) {
        waiters.get(i).accept(value());
      }
      waiters = List.of();
    }
  }

  private synchronized Promises.Promise<T> shared() {
    if (shared == null) {
      shared = machine.promises().new Promise<>();
      if (unnoticed) {
        shared.complete(value());
      }
    }
    return shared;
  }

  @SuppressWarnings("unchecked") // Only the two methods that reach it set the field.
  private T value() {
    return (T) (reached instanceof Later<?> later ? later.make() : requireNonNull(reached));
  }

  private void announce() {
    if (machine.holdsOutput() || !passesUnnoticed()) {
      machine.complete(shared(), value());
    }
  }

  /** If nobody has asked for the future yet, it is complete from the start. */
  private synchronized boolean passesUnnoticed() {
    unnoticed = shared == null;
    return unnoticed;
  }
}
