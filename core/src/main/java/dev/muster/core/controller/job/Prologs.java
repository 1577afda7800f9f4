package dev.muster.core.controller.job;

import dev.muster.api.JobSpec;
import dev.muster.api.PrologFlag;
import java.util.Set;

/** Decides when a job's prologs run, and which of them it waits for before it is RUNNING. */
final class Prologs {
  private Prologs() {}

  /** Whether all nodes run theirs at once, and not each before the job's first step there. */
  static boolean runAtAllocation(JobSpec spec, Set<PrologFlag> flags) {
    return flags.contains(PrologFlag.ALLOC) || spec.waitAllNodes();
  }

  /** How many of the job's nodes, from the first on, must be through a prolog that runs at once. */
  static int awaited(JobSpec spec, Set<PrologFlag> flags, int nodes) {
    if (spec.waitAllNodes()) {
      return nodes;
    }
    if (spec.isAllocation()) {
      return flags.contains(PrologFlag.NO_HOLD) ? 0 : nodes;
    }
    return flags.contains(PrologFlag.DEFER_BATCH) ? nodes : 1;
  }
}
