package dev.muster.api;

import java.time.Instant;
import java.util.Optional;

/**
 * What a node captured about something stuck, just before it acted on it. Only Muster implements
 * it, so methods may be added.
 */
public interface Evidence {
  /** When the controller received it. */
  Instant time();

  /** Where it was captured. */
  String node();

  /** The job concerned. */
  Optional<JobId> job();

  /** One line that says what was stuck. */
  String summary();

  /** The processes or the Java stack, and the last events of the job and node. Up to 64 KiB. */
  String text();
}
