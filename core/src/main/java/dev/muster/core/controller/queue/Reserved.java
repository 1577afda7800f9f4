package dev.muster.core.controller.queue;

import dev.muster.api.JobSpec;
import dev.muster.api.Reservation;
import dev.muster.core.controller.node.NodeTable;
import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.Moments;
import java.util.BitSet;

/** A reservation on the controller's own clock. */
final class Reserved {
  final long serial;
  final Reservation spec;
  final long from;
  final long to;
  Timer timer = Timer.NONE;

  /** Whether a job has asked when it ends, as each does that waits for it. */
  boolean hasHadJobs;

  private BitSet nodes = new BitSet(0);
  private long nodesVersion = -1;

  Reserved(long serial, Reservation spec, Loop loop) {
    this.serial = serial;
    this.spec = spec;
    this.from = Moments.of(spec.start(), loop);
    this.to = Moments.of(spec.end(), loop);
  }

  /** The caller must not change the set. */
  BitSet nodes(NodeTable table) {
    if (nodesVersion != table.specVersion()) {
      nodesVersion = table.specVersion();
      nodes = table.indexesOf(spec.nodes());
    }
    return nodes;
  }

  boolean overlaps(long start, long end) {
    return from < end && start < to;
  }

  boolean covers(long moment) {
    return from <= moment && moment < to;
  }

  boolean holds(Booking booking) {
    return booking.spec().reservation().filter(spec.name()::equals).isPresent();
  }

  boolean admits(JobSpec job) {
    return job.user().filter(spec.users()::contains).isPresent()
        || job.account().filter(spec.accounts()::contains).isPresent();
  }

  long licenses(String name) {
    return Licenses.count(spec.licenses(), name);
  }

  @Override
  public String toString() {
    return "reservation " + Text.line(spec.name());
  }
}
