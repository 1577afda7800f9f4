package dev.muster.local;

/** What a {@code cgroup} tracker can hold a job to. More may be added. */
public enum CgroupLimit {
  /** As much CPU time as the granted CPUs have. Tasks are not bound to cores. */
  CPUS,
  /** The granted memory, with no swap beyond it. The kernel kills a process to keep to it. */
  MEMORY
}
