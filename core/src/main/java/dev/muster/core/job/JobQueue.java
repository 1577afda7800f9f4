package dev.muster.core.job;

import dev.muster.core.loop.Loop;
import dev.muster.core.node.NodeTable;
import dev.muster.core.placement.Placement;
import dev.muster.core.placement.Placer;
import java.util.Comparator;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Starts pending jobs by priority, then arrival, whenever something changes.
 *
 * <p>The first job that must wait for resources blocks the rest. One that could not start even on
 * idle nodes, because those it needs are out of service, is parked until a node comes back.
 */
final class JobQueue {
  private static final Comparator<JobMachine> ORDER =
      Comparator.<JobMachine>comparingInt(job -> job.spec.priority())
          .reversed()
          .thenComparing(job -> job.id);

  /** A longer pass goes on in a later turn, so that the loop stays responsive. */
  private static final int JOBS_PER_PASS = 4096;

  private final Loop loop;
  private final NodeTable nodes;
  private final Placer placer;
  private NavigableSet<JobMachine> ready = new TreeSet<>(ORDER);
  private NavigableSet<JobMachine> parked = new TreeSet<>(ORDER);
  private boolean passDeferred;
  private boolean unpark;
  private @Nullable JobMachine blocked;
  private long blockedAtServiceVersion;

  JobQueue(Loop loop, NodeTable nodes, Placer placer) {
    this.loop = loop;
    this.nodes = nodes;
    this.placer = placer;
    nodes.listen(this::nodesChanged);
  }

  void add(JobMachine job) {
    ready.add(job);
    if (ready.first() == job) {
      schedulePass();
    }
  }

  void remove(JobMachine job) {
    if (ready.remove(job)) {
      schedulePass();
    }
    parked.remove(job);
  }

  /** The job that blocks this one; empty if it is first, or parked. */
  Optional<JobMachine> ahead(JobMachine job) {
    return ready.isEmpty() || ready.first() == job || isParked(job)
        ? Optional.empty()
        : Optional.of(ready.first());
  }

  boolean isParked(JobMachine job) {
    return parked.contains(job);
  }

  void nodesChanged(boolean lookAgainAtParked) {
    unpark |= lookAgainAtParked;
    schedulePass();
  }

  private void schedulePass() {
    if (!passDeferred) {
      passDeferred = true;
      loop.defer(this::pass);
    }
  }

  private void pass() {
    passDeferred = false;
    if (unpark) {
      unpark = false;
      blocked = null;
      unparkAll();
    }
    for (int looked = 0; !ready.isEmpty(); looked++) {
      if (looked == JOBS_PER_PASS) {
        loop.post(this::schedulePass);
        return;
      }
      JobMachine first = ready.first();
      Optional<Placement> placement = placer.place(first.spec);
      if (placement.isPresent()) {
        ready.remove(first);
        first.start(placement.get());
      } else if (waitsOnlyForOtherJobs(first)) {
        return;
      } else {
        ready.remove(first);
        parked.add(first);
      }
    }
  }

  private boolean waitsOnlyForOtherJobs(JobMachine job) {
    if (job != blocked || blockedAtServiceVersion != nodes.serviceVersion()) {
      blocked = placer.fitsNodesInService(job.spec) ? job : null;
      blockedAtServiceVersion = nodes.serviceVersion();
    }
    return job == blocked;
  }

  private void unparkAll() {
    if (parked.size() > ready.size()) {
      NavigableSet<JobMachine> larger = parked;
      parked = ready;
      ready = larger;
    }
    ready.addAll(parked);
    parked.clear();
  }
}
