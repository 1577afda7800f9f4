package dev.muster.process.keeper;

/** Finds a child that waits at a gate, and prepares it, as by moving it into its cgroups. */
public interface GateAction {
  /** Prepares the child that holds the FIFO of this name, or throws. It is among the candidates. */
  void admit(String fifoName, int[] candidates);
}
