package dev.muster.api.spi;

import java.util.List;

/**
 * Decides the order of the queue, and which nodes a job prefers. It only gives advice: Muster still
 * checks every limit and does the allocating. It has no deadline: a call that hangs stops the
 * controller.
 *
 * <p>Jobs that differ in nothing but their program, environment and files are taken in order of
 * submission, and the policy sees only the first of them. Higher {@linkplain
 * dev.muster.api.Partition#tier() tiers}, jobs in reservations and {@linkplain
 * dev.muster.api.SchedulingConfig#starvationLimit() starving jobs} go first whatever it says.
 *
 * <p><b>Threading.</b> Called on the controller's loop, often, so it must be quick and must not
 * block. What it is given is valid only during the call.
 *
 * <p><b>Failure.</b> If it throws or its answer is illegal, a warning is logged, and the job gets
 * its {@link QueuedJob#priority()} or the first nodes that fit.
 */
public interface Policy {
  /**
   * The name by which a configuration chooses it. Called once. A stored configuration keeps it, so
   * it must not change.
   */
  String name();

  /**
   * The job's place in the queue: higher goes first, and equal ones in order of submission. NaN is
   * illegal. Asked again before a pass once the answer is a second old, for 512 jobs at the most;
   * so in a longer queue, ranks of different ages are compared.
   */
  double rank(QueuedJob job);

  /** Whether a job may start ahead of its turn if that delays no planned start. Called once. */
  default boolean backfills() {
    return true;
  }

  /**
   * The nodes to try first, best first, for a job that is about to start. Those that are left out
   * follow in their usual order. A name that is not a candidate's, or comes twice, is illegal.
   */
  default List<String> preferredNodes(NodeChoice choice) {
    return List.of();
  }
}
