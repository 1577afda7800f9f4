package dev.muster.api;

/** A node's base state. More states may be added. */
public enum NodeState {
  /** Its agent has not been heard yet, or is still checking it. */
  UNKNOWN,
  IDLE,
  /** Some of its CPUs are allocated. */
  MIXED,
  /** All of its CPUs are allocated. */
  ALLOCATED,
  DOWN
}
