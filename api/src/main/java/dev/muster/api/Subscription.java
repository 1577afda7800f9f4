package dev.muster.api;

/** A listener's registration. */
public interface Subscription extends AutoCloseable {
  /** Stops the deliveries. One that has begun still finishes. */
  @Override
  void close();
}
