package dev.muster.api.spi;

import dev.muster.api.JobId;
import java.util.Optional;

/**
 * A fault in Muster's own code, and what a controller, an agent or a client does about it. A bad
 * request, packet or plugin is no such fault. Its {@code toString} says all of this in a sentence.
 * Only Muster implements it, so methods may be added.
 */
public interface MachineFault {
  /** What follows from a fault. More may be added. */
  enum Consequence {
    /** It was met while a query was answered. That query fails, and nothing else is touched. */
    QUERY_FAILED,
    /** The machine starts again from its store. If it cannot, a second fault says that it stops. */
    RESTART,
    /** As {@link #RESTART}, and the job or node that keeps breaking it is taken out of service. */
    SET_ASIDE,
    /** The machine stops for good. */
    STOP
  }

  /** What was thrown. */
  Throwable cause();

  /** What follows. */
  Consequence consequence();

  /** The job that was being dealt with, if that is known. */
  Optional<JobId> job();

  /** The node that a controller was dealing with, if that is known. */
  Optional<String> node();
}
