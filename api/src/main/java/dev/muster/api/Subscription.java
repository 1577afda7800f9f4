package dev.muster.api;

/** A listener's registration. Only Muster implements it, so methods may be added. */
public interface Subscription extends AutoCloseable {
  /** Stops the deliveries. One that has begun still finishes. */
  @Override
  void close();
}
