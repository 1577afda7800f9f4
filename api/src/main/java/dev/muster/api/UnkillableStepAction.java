package dev.muster.api;

/** What becomes of a node on which processes survive SIGKILL. More actions may be added. */
public enum UnkillableStepAction {
  /** Drain it until the processes are gone, then clean up, run the epilog and resume. */
  DRAIN_UNTIL_GONE,
  /** Drain it until an administrator resumes it. */
  DRAIN,
  /** Leave it in service. The stuck job's share of it stays reserved all the same. */
  NONE
}
