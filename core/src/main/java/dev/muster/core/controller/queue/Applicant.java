package dev.muster.core.controller.queue;

import com.google.common.collect.Iterables;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.core.controller.node.Staging;
import dev.muster.core.controller.placement.Placement;
import dev.muster.core.shared.loop.ReadAhead;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A job, or an array's waiting tasks, as the queue sees it. */
public abstract class Applicant {
  /** While it is in the queue, it has a lane for each of its partitions. */
  List<Lane> lanes = List.of();

  public abstract JobId id();

  /** The spec in force. A job leaves the queue before that changes. */
  public abstract JobSpec spec();

  /** Orders jobs of equal rank: by submission, and an array's tasks before those it has left. */
  protected abstract long turn();

  protected abstract Association association();

  /** Returns the moment since which only the queue has kept it waiting. */
  protected abstract long eligibleSince();

  /** Whether it became eligible after submission, so that its id says nothing of its age. */
  protected abstract boolean wasDeferred();

  /** Whether it has had an attempt. */
  protected abstract boolean wasRequeued();

  /** The bytes of heap that its spec takes with all its parts. */
  protected abstract long weightOfSpec();

  /** See {@link ReadAhead}. */
  protected abstract long readAhead();

  /** How many jobs it stands for. */
  protected abstract int count();

  protected abstract @Nullable Throttle throttle();

  /** What it shares with the jobs whose specs differ only in program, name, environment and key. */
  protected abstract @Nullable UsualLanes usualLanes();

  /** Starts one job. It leaves the queue itself when it stands for no more. */
  protected abstract Booking start(Placement placement, String partition);

  /** Whether its next job may be sent to a node ahead of its start. */
  protected abstract boolean canBeStaged();

  /** Stages one job, which leaves the queue as if it had started. */
  protected abstract Staging stage(Line line);

  /** A view of so many of the jobs that start after it from its first lane. */
  public final Iterable<Applicant> followers(int count) {
    return isQueued() ? Iterables.limit(lanes.get(0).jobs.behind(this), count) : List.of();
  }

  /** Null if it is not queued, or if a host's policy may go by more than its settings. */
  public final @Nullable Place place() {
    return isQueued() && lanes.get(0).key.labels().isEmpty()
        ? new Place(association(), lanes)
        : null;
  }

  final boolean isQueued() {
    return !lanes.isEmpty();
  }
}
