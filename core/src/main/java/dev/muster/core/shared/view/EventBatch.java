package dev.muster.core.shared.view;

import dev.muster.api.ClusterListener;
import dev.muster.api.Event;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The next events for one reader.
 *
 * @param missed how many were dropped before them
 * @param cursor where to go on from
 */
public record EventBatch(long missed, List<Event> events, long cursor) {
  private static final Logger LOG = LoggerFactory.getLogger(EventBatch.class);

  /** Tells a listener, on the calling thread, for as long as it is subscribed. */
  public void tell(ClusterListener listener, BooleanSupplier subscribed) {
    if (missed > 0) {
      shielded(subscribed, () -> listener.onMissed(missed));
    }
    events.forEach(event -> shielded(subscribed, () -> listener.onEvent(event)));
  }

  private static void shielded(BooleanSupplier subscribed, Runnable call) {
    try {
      if (subscribed.getAsBoolean()) {
        call.run();
      }
    } catch (Throwable e) { // Not even an error may cost the listener its later events.
      LOG.warn("An event listener threw", e);
    }
  }
}
