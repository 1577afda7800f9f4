package dev.muster.sim.faults;

import dev.muster.api.Event;
import dev.muster.api.JobInfo;
import dev.muster.api.NodeInfo;
import dev.muster.api.Wait;
import dev.muster.sim.Observation;

/**
 * A rule that is checked from outside the core, against what really happened and what the
 * controller says. It reports to {@link World#violation}, and does not throw. Each of its checks
 * needs a test that plants the violation.
 */
interface Invariant {
  /** Something really happened. */
  default void observe(Observation seen) {}

  /** Every task and hook of a node has ended at a stroke, with its agent. */
  default void wiped(String node) {}

  /** A node's agent has gone, and its hooks with it. Its tasks go on. */
  default void orphaned(String node) {}

  /** A controller had stored the events up to this cursor, and did not live to announce them. */
  default void missedEvents(long cursor) {}

  /** The controller announced something. */
  default void onEvent(Event event) {}

  /** The controller's view of a job, asked for now and then and after its end. */
  default void inspect(JobInfo job) {}

  /** The controller's view of a node, asked for now and then. */
  default void inspect(NodeInfo node) {}

  /** Something that the controller says is waited for. */
  default void inspect(Wait wait) {}

  /** Time has passed. */
  default void tick() {}

  /** Faults have stopped, and the controller says that all is quiet. */
  default void atEnd() {}
}
