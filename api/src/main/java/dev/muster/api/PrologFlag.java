package dev.muster.api;

/** When prologs run and who waits for them. More flags may be added. */
public enum PrologFlag {
  /** The prolog runs on every node at allocation, not before the job's first step there. */
  ALLOC,
  /** Every node holds an extern step for the life of the job. Implies {@link #ALLOC}. */
  CONTAIN,
  /** The job's program starts when all prologs are done, not only its own. Implies ALLOC. */
  DEFER_BATCH,
  /** An allocation is granted at once, and its steps wait on the nodes. Implies ALLOC. */
  NO_HOLD,
  /** One prolog or epilog at a time on each node. */
  SERIAL
}
