package dev.muster.core.shared.session;

import dev.muster.api.ClusterListener;
import dev.muster.api.Subscription;
import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.view.EventBatch;
import org.jspecify.annotations.Nullable;

/** Fetches events one batch at a time, so that a slow listener holds back nobody but itself. */
final class RemoteSubscription implements Subscription {
  private final Machine machine;
  private final RemoteScheduler scheduler;
  private final ClientSession session;
  private final ClusterListener listener;
  private volatile boolean closed;

  RemoteSubscription(
      Machine machine, RemoteScheduler scheduler, ClientSession session, ClusterListener listener) {
    this.machine = machine;
    this.scheduler = scheduler;
    this.session = session;
    this.listener = listener;
  }

  @Override
  public void close() {
    closed = true;
  }

  /** The cursor is one that a controller of this lineage gave out; 0 if that is not known. */
  void fetch(long cursor, long lineage) {
    if (!closed) {
      var unused =
          scheduler
              .eventsAfter(cursor)
              .whenComplete((batch, failure) -> fetched(batch, cursor, lineage));
    }
  }

  /** There is no batch if the request has failed. */
  private void fetched(@Nullable EventBatch batch, long cursor, long lineage) {
    long current = session.lineage();
    if (batch == null) {
      Loop loop = machine.loop();
      loop.post(() -> loop.after(machine.config().retryInterval(), () -> fetch(cursor, lineage)));
    } else if (lineage != 0 && lineage != current) {
      fetch(0, current); // A controller without a store has a sequence of its own.
    } else {
      machine.callback(() -> deliver(batch, current));
    }
  }

  private void deliver(EventBatch batch, long lineage) {
    batch.tell(listener, () -> !closed);
    fetch(batch.cursor(), lineage);
  }
}
