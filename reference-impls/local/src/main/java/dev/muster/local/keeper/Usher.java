package dev.muster.local.keeper;

/** Finds a child that waits at a gate, and moves it into its cgroups. */
public interface Usher {
  /** Returns once the one of these pids that wears the badge has been moved, or throws. */
  void admit(String badge, int[] candidates);
}
