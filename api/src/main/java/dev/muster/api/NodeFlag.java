package dev.muster.api;

/** What else is true of a node. More flags may be added. */
public enum NodeFlag {
  /** It has a {@link NodeHold}, and takes no new job. */
  DRAIN,
  /** As DRAIN, for a node that is thought to be broken. */
  FAIL,
  /** A job is cleaning up on it. The rest of the node still takes work. */
  COMPLETING,
  /** It has missed a heartbeat, and takes no new job until it is heard. */
  NOT_RESPONDING
}
