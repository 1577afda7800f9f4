package dev.muster.api;

import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * The answer to {@code why}. {@code toString()} gives it in plain sentences. Only Muster implements
 * it, so methods may be added.
 */
public interface Explanation {
  /** The name of the subject's {@link JobState}, {@link StepState} or {@link NodeState}. */
  String state();

  /** What it is waiting for; at most 100, and none if it has ended or is idle. */
  List<Wait> waits();

  /**
   * When a pending job would start if every job ran to its time limit and the queue kept its order.
   * Empty if that depends on somebody's choice, on another job's outcome or on a job with no limit.
   */
  Optional<Instant> estimatedStart();

  /** Its last 64 events, oldest first. */
  List<Event> history();

  /** The last 8 pieces of evidence captured about it, oldest first. */
  List<Evidence> evidence();
}
