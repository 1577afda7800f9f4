package dev.muster.sim.faults;

import dev.muster.api.JobId;
import java.util.HashSet;
import java.util.Set;

/** Jobs that an order was given about. An order reaches an array's tasks, and a task's array. */
final class JobSet {
  private final Set<JobId> named = new HashSet<>();
  private final Set<JobId> arraysOfNamed = new HashSet<>();

  void add(JobId job) {
    named.add(job);
    job.array().ifPresent(arraysOfNamed::add);
  }

  boolean contains(JobId job) {
    return named.contains(job)
        || arraysOfNamed.contains(job)
        || job.array().filter(named::contains).isPresent();
  }
}
