package dev.muster.api;

import java.time.Instant;

/**
 * One reason why a node takes no new job. A node has at most one for each cause and author. Only
 * Muster implements it, so methods may be added.
 */
public interface NodeHold {
  /** What placed a hold. More causes may be added. */
  enum Cause {
    /** {@link Scheduler#drain} or {@link Scheduler#fail} was called. */
    ADMINISTRATOR,
    /** A hook asked for it, and can lift it. */
    HOOK,
    /** A prolog failed or passed its deadline. */
    PROLOG_FAILED,
    /** An epilog failed or passed its deadline. */
    EPILOG_FAILED,
    /** A process tracker could not start tasks, and blamed the node. */
    LAUNCH_FAILED,
    /** Processes survived SIGKILL. See {@link UnkillableStepAction}. */
    UNKILLABLE_STEP,
    /** The next check that passes lifts it. */
    HEALTH_CHECK_FAILED,
    /** Its features could not be read, or did not become what a job needed. */
    FEATURES_FAILED,
    /** It was told to reboot, and did not. */
    REBOOT_FAILED,
    /** It could not be switched off. */
    SUSPEND_FAILED,
    /** Its agent's store does not work. It is lifted when the store does. */
    STORE_FAILED,
    /** It is to reboot as soon as possible, which lifts the hold. */
    REBOOTING,
    /** It is to leave the cluster. */
    RETIRING,
    /** Stands for a cause that a later controller has and this client lacks. */
    UNRECOGNIZED
  }

  /** What placed it. */
  Cause cause();

  /** Who placed it: a person, a hook, or the job or step that met the fault. */
  String author();

  /** Why, for people. No logic depends on this text. */
  String reason();

  /** When it was placed. */
  Instant since();
}
