package dev.muster.api;

/** A node's base state. More states may be added. */
public enum NodeState {
  /** Its agent has not been heard yet, or is still checking it. */
  UNKNOWN,
  /** None of its CPUs is allocated. See its flags for whether it takes work. */
  IDLE,
  /** Some of its CPUs are allocated. */
  MIXED,
  /** All of its CPUs are allocated. */
  ALLOCATED,
  /** It is out of service. */
  DOWN,
  /** Stands for a state that a later controller has and this client lacks. */
  UNRECOGNIZED
}
