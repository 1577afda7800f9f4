package dev.muster.core.loop;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A point in a job's or step's life that clients, and the loop itself, can wait for. */
public final class Milestone<T> {
  private final Machine machine;
  private @Nullable CompletableFuture<T> shared;
  private List<Waiter<T>> waiters = List.of();
  private @Nullable T reached;

  private record Waiter<T>(Consumer<T> action, CompletableFuture<?> dependent) {}

  /** The side that other threads may hold. */
  public interface View<T> {
    /** A future of its own for each caller, so that cancelling one affects no other. */
    CompletableFuture<T> future();
  }

  public Milestone(Machine machine) {
    this.machine = machine;
  }

  public View<T> view() {
    if (shared == null) {
      shared = new LoopFuture<>();
      if (reached != null) {
        // It may not be stored yet.
        machine.complete(shared, reached);
      }
    }
    return shared::copy;
  }

  /** Runs an action on the loop when the point is reached, or fails its future if it never is. */
  public void onLoop(Consumer<T> action, CompletableFuture<?> dependent) {
    if (reached != null) {
      action.accept(reached);
      return;
    }
    waiters = waiters.isEmpty() ? new ArrayList<>() : waiters;
    waiters.add(new Waiter<>(action, dependent));
  }

  public boolean isReached() {
    return reached != null;
  }

  /** Only the first call counts. */
  public void reach(T value) {
    if (reached == null) {
      reached = value;
      if (shared != null) {
        machine.complete(shared, value);
      }
      waiters.forEach(waiter -> waiter.action.accept(value));
      waiters = List.of();
    }
  }

  /** The machine is closing. */
  public void abort() {
    if (reached == null) {
      if (shared != null) {
        machine.fail(shared, Machine.closed());
      }
      waiters.forEach(waiter -> machine.fail(waiter.dependent, Machine.closed()));
    }
  }
}
