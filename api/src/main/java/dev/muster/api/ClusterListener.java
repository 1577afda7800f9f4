package dev.muster.api;

/**
 * Receives events in order, one at a time, on the callback executor. It may block or throw: that
 * delays or affects nobody else.
 */
@FunctionalInterface
public interface ClusterListener {
  /** Takes the next event. */
  void onEvent(Event event);

  /** Says that this many events were dropped before the next, because the listener fell behind. */
  default void onMissed(long count) {}
}
