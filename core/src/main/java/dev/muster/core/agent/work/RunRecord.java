package dev.muster.core.agent.work;

import java.util.BitSet;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;

/** What has been done for a step and must not be done again, also not by a later agent. */
final class RunRecord {
  /** What is told to the controller, or run, at most once. */
  enum Once {
    REMARK,
    FAILURE,
    RESULT,
    UNKILLABLE,
    TASK_EPILOGS
  }

  /**
   * The record as it is stored.
   *
   * @param signals the serial numbers of the users' signals that it has taken
   * @param announced what its job's output was last told; empty if nothing
   * @param handle that of its container, once it has one
   */
  record Stored(Set<Once> done, BitSet signals, String announced, Optional<String> handle) {}

  private final Runnable store;
  private final Set<Once> done = EnumSet.noneOf(Once.class);
  private final BitSet signals = new BitSet(0);
  private String announced = "";
  private Optional<String> handle = Optional.empty();

  RunRecord(Runnable store) {
    this.store = store;
  }

  Stored stored() {
    return new Stored(done, signals, announced, handle);
  }

  void restore(Stored stored) {
    done.addAll(stored.done);
    signals.or(stored.signals);
    announced = stored.announced;
    handle = stored.handle;
  }

  boolean has(Once what) {
    return done.contains(what);
  }

  boolean hasAnnounced() {
    return !announced.isEmpty();
  }

  /** Whether any agent has had its container, or has reported on its tasks. */
  boolean hasSignOfTasks() {
    return handle.isPresent() || has(Once.RESULT) || has(Once.FAILURE);
  }

  /** Notes it as done, and returns whether this is the first time. */
  boolean first(Once what) {
    store.run();
    return done.add(what);
  }

  boolean firstSignal(int serial) {
    boolean first = !signals.get(serial);
    signals.set(serial);
    store.run();
    return first;
  }

  /** Returns false if the output was last told the same. */
  boolean announce(String text) {
    boolean news = !text.equals(announced);
    announced = text;
    store.run();
    return news;
  }

  void handle(String text) {
    handle = Optional.of(text);
    store.run();
  }
}
