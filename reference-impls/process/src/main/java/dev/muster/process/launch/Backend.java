package dev.muster.process.launch;

import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.TaskListener;

/** One way of containing processes. Thread-safe. */
public interface Backend extends AutoCloseable {
  String name();

  /**
   * Makes an empty container for a launch.
   *
   * @throws StartException if it cannot, leaving nothing behind
   */
  ProcessContainer create(Launch launch, TaskListener listener);

  /** Frees what the containers shared. Called once, after them. */
  @Override
  void close();
}
