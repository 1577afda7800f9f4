package dev.muster.core.controller.queue;

import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.Partition;
import dev.muster.api.Resource;
import dev.muster.core.controller.node.Share;
import dev.muster.core.shared.protocol.JobOutline;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one attempt holds, and until when at the latest. */
public final class Booking implements Share.Term {
  /** Jobs with no time limit are planned to end after all others, in the order they started. */
  static final long UNLIMITED = Long.MAX_VALUE / 2;

  static final Comparator<Booking> BY_END =
      (first, second) ->
          first.end != second.end
              ? Long.compare(first.end, second.end)
              : Long.compare(first.serial, second.serial);

  /** The attempt behind a booking. */
  public interface Holder {
    JobOutline outline();

    List<Share> shares();

    /** The moment at which it began to run; the present, if it has not yet. */
    long runningSince();

    void preempt(Partition rules, JobId by);
  }

  final Holder holder;
  final Association association;
  final long serial;
  final long cpus;
  final List<Resource> resources;
  final String partition;
  long end;
  @Nullable Throttle throttle;

  /** Whether its end has been decided, so that preempting it would gain nothing. */
  boolean leaving;

  // These two belong to the Timeline.
  boolean isSorted;
  boolean isClosed;

  /** The feed that learns from how long it runs, or null. */
  @Nullable Feed feed;

  /** The line that gets its place, or null. */
  @Nullable Line line;

  /** When it started, if it has a feed. */
  long since;

  Booking(Holder holder, Applicant job, long serial) {
    this.holder = holder;
    this.association = job.association();
    this.throttle = job.throttle();
    this.serial = serial;
    this.cpus = holder.outline().footprint().cpusInAll();
    this.resources = holder.outline().footprint().resourcesInAll();
    this.partition = spec().partitions().isEmpty() ? "" : spec().partitions().get(0);
  }

  @Override
  public long end() {
    return end;
  }

  /** Its array has another throttle, and the last no longer counts. */
  public void countAgainst(@Nullable Throttle next) {
    throttle = next;
    if (next != null) {
      next.running++;
    }
  }

  void watch(Feed by, @Nullable Line in, long start) {
    feed = by;
    line = in;
    since = start;
  }

  JobId job() {
    return holder.outline().id();
  }

  JobSpec spec() {
    return holder.outline().spec();
  }
}
