package dev.muster.api;

import java.util.List;

/** The answer to {@code why}. {@code toString()} gives it in plain sentences. */
public interface Explanation {
  /** The name of the subject's {@link JobState}, {@link StepState} or {@link NodeState}. */
  String state();

  /** What it is waiting for; at most 100, and none if it has ended or is idle. */
  List<Wait> waits();

  /** Its last 64 events, oldest first. */
  List<Event> history();

  /** The last 8 pieces of evidence captured about it, oldest first. */
  List<Evidence> evidence();
}
