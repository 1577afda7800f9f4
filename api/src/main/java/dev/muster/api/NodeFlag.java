package dev.muster.api;

/** What else is true of a node. More flags may be added. */
public enum NodeFlag {
  /** It has a {@link NodeHold}, and takes no new job. */
  DRAIN,
  /** As DRAIN, for a node that is thought to be broken. */
  FAIL,
  /** A job is cleaning up on it. The rest of the node still takes work. */
  COMPLETING,
  /** It is in a {@link Reservation} for maintenance. */
  MAINT,

  /** It has missed a heartbeat, and takes no new job until it is heard. */
  NOT_RESPONDING,
  /** An administrator's reboot is waiting for its jobs to end. */
  REBOOT_REQUESTED,
  /** It was told to reboot, for an administrator or to change features. */
  REBOOT_ISSUED,
  /** It takes no new job, and is switched off when it has none. */
  POWER_DOWN_REQUESTED,
  /** It is being switched off. */
  POWERING_DOWN,
  /** It is off. A job that needs it switches it on. */
  POWERED_DOWN,
  /** It is being switched on. */
  POWERING_UP,
  /** Stands for one or more flags that a later controller has and this client lacks. */
  UNRECOGNIZED
}
