package dev.muster.core.controller.queue;

import dev.muster.api.JobId;
import dev.muster.api.Resource;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.placement.Placement;
import dev.muster.core.controller.placement.Room;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;

/** Nodes and licences that are promised to a job that cannot start yet. */
final class Claim {
  final JobId job;
  final Placement placement;
  final List<Resource> licenses;
  final long from;
  final long to;

  /** The nodes of which it leaves nothing. */
  final BitSet whole = new BitSet();

  private final BitSet nodes = new BitSet();
  private final int[] indexes;

  Claim(Applicant job, Placement placement, Window window) {
    this.job = job.id();
    this.placement = placement;
    this.licenses = job.spec().licenses();
    this.from = window.from();
    this.to = window.to();
    this.indexes = placement.indexes();
    for (int rank = 0; rank < indexes.length; rank++) {
      Node node = placement.nodes().get(rank);

      nodes.set(node.index());
      boolean mustBeIdle = !node.featuresWithin(false).containsAll(placement.features());
      whole.set(
          node.index(), mustBeIdle || placement.footprint().cpus()[rank] == node.spec().cpus());
    }
  }

  boolean touches(Node node) {
    return nodes.get(node.index());
  }

  boolean overlaps(Window window) {
    return from < window.to() && window.from() < to;
  }

  boolean covers(long moment) {
    return from <= moment && moment < to;
  }

  void takeFrom(Room room, Node node) {
    if (whole.get(node.index())) {
      room.takeAll();
    } else {
      room.take(placement.footprint(), Arrays.binarySearch(indexes, node.index()));
    }
  }
}
