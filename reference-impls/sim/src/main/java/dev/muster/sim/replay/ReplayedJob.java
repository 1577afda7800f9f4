package dev.muster.sim.replay;

import java.time.Duration;

/**
 * What became of one job. Times count from the trace's first submission. Only Muster implements it,
 * so methods may be added.
 */
public interface ReplayedJob {
  /** Its number in the trace. */
  long number();

  /** Its processors. */
  int size();

  /** When it was submitted. */
  Duration submit();

  /** When it started. */
  Duration start();

  /** When it ended. */
  Duration end();
}
