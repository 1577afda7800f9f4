package dev.muster.process.keeper;

/** Finds a child that waits at a gate, and prepares it, as by moving it into its cgroups. */
public interface GateAction {
  /** Returns once the one of these pids that wears the badge is prepared, or throws. */
  void admit(String fifoName, int[] candidates);
}
