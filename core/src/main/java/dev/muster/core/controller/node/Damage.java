package dev.muster.core.controller.node;

import dev.muster.api.HostList;
import dev.muster.api.JobId;
import dev.muster.api.NodeHold.Cause;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * A hold that a job has left on a node, by its epilog, its processes or its feature change. The
 * node must stay drained whoever is to blame, so it is the job that is stopped if this recurs.
 *
 * @param job an array's tasks count as one job
 */
record Damage(JobId job, Holds.Owner hold) {
  private static final int NODES = 3;

  /** One node says nothing about the job. */
  private static final int NODES_OF_SMALL_CLUSTER = 2;

  /** The reason for the job's hold, once enough nodes are drained on its account. */
  static Optional<String> whyToStop(JobId job, NodeTable table) {
    Set<String> nodes = new LinkedHashSet<>();
    Set<String> causes = new LinkedHashSet<>();
    for (Node node : table.all()) {
      for (Damage done : node.holds.damage()) {
        if (done.job.equals(job)) {
          nodes.add(node.name());
          causes.add(describe(done.hold.cause()));
        }
      }
    }
    if (nodes.size() < (table.size() < 2 * NODES ? NODES_OF_SMALL_CLUSTER : NODES)) {
      return Optional.empty();
    }
    String names = HostList.of(List.copyOf(nodes)).toString();
    return Optional.of("held for leaving " + names + " drained: " + String.join(", and ", causes));
  }

  private static String describe(Cause cause) {
    return switch (cause) {
      case EPILOG_FAILED -> "its epilog failed";
      case UNKILLABLE_STEP -> "its processes survived SIGKILL";
      default -> "the change to its features failed";
    };
  }
}
