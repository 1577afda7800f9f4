package dev.muster.api;

import java.time.Instant;

/** One reason why a node takes no new job. A node has at most one for each cause and author. */
public interface NodeHold {
  /** What placed a hold. More causes may be added. */
  enum Cause {
    ADMINISTRATOR,
    /** A hook asked for it, and can lift it. */
    HOOK,
    PROLOG_FAILED,
    EPILOG_FAILED,
    /** A process tracker could not start tasks, and blamed the node. */
    LAUNCH_FAILED,
    UNKILLABLE_STEP,
    /** The next check that passes lifts it. */
    HEALTH_CHECK_FAILED,
    /** Its features could not be read, or did not become what a job needed. */
    FEATURES_FAILED,
    REBOOT_FAILED,
    SUSPEND_FAILED,
    /** Its agent's store does not work. It is lifted when the store does. */
    STORE_FAILED,
    /** It is to reboot as soon as possible, which lifts the hold. */
    REBOOTING,
    RETIRING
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
