package dev.muster.api;

/**
 * The parts of a job's priority. Each lies between 0 and 1, and is multiplied by its {@linkplain
 * SchedulingConfig#weight weight}. More may be added.
 */
public enum PriorityFactor {
  /** The time for which it could have started, over {@link SchedulingConfig#maxAge()}. */
  AGE,
  /** The largest part that it asks for of the cluster's CPUs, memory or any counted resource. */
  SIZE,
  /** Its partition's {@link Partition#priorityFactor()}, over the largest. */
  PARTITION,
  /** Its user's {@link FairShare#factor()}. */
  FAIR_SHARE
}
