package dev.muster.core.controller.queue;

import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.Staging;
import dev.muster.core.controller.placement.Placement;
import dev.muster.core.shared.loop.ReadAhead;
import dev.muster.core.shared.protocol.Footprint;
import dev.muster.core.shared.protocol.Order;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * The jobs of one lane on one node: those that run, and those that are staged to follow them. All
 * have the same footprint, so one can take another's place without changing what the node holds.
 */
public final class Line {
  /** So many nanoseconds' worth of jobs are staged, which is several lingers and round trips. */
  private static final double HORIZON = Duration.ofMillis(200).toNanos();

  final Feed feed;

  /** They mostly leave in the order in which they came. */
  final Deque<Staging> staged = new ArrayDeque<>(2);

  /** The running attempts of which the node has yet to hear that they are part of it. */
  final Set<Long> newcomers = new LinkedHashSet<>();

  int running;
  private final ReadAhead<Staging> readAhead = new ReadAhead<>(Staging::readAhead);
  private final long id;
  private final Placement placement;

  /** How many of its jobs end within the horizon, as a moving average. */
  private double pace;

  private long lastEnd;

  Line(Feed feed, long id, Placement placement) {
    this.feed = feed;
    this.id = id;
    this.placement = placement;
  }

  public long id() {
    return id;
  }

  public Placement placement() {
    return placement;
  }

  public String partition() {
    return feed.lane.pool.key.partition();
  }

  /** A staged job has started, and this is its booking. */
  public void started(Staging job, Booking booking) {
    staged.remove(job);
    readAhead.next(staged);
    booking.watch(feed, this, booking.holder.runningSince());
    count(1);
  }

  /** A staged job has left without starting. */
  public void left(Staging job) {
    staged.remove(job);
    feed.changed(this);
  }

  /** A job was not reached in time, so the lane's jobs are not as short as they were. */
  public void stalled() {
    feed.shortRuns = 0;
  }

  Node node() {
    return placement.nodes().get(0);
  }

  boolean suits(Placement other) {
    Footprint own = placement.footprint();
    Footprint theirs = other.footprint();
    return own.tasks()[0] == theirs.tasks()[0]
        && own.cpus()[0] == theirs.cpus()[0]
        && own.memoryMb()[0] == theirs.memoryMb()[0];
  }

  void ended(long attempt, long now) {
    pace = pace * Math.exp((lastEnd - now) / HORIZON) + 1;
    lastEnd = now;
    newcomers.remove(attempt);
    count(-1);
  }

  void count(int more) {
    running += more;
    feed.running += more;
    feed.changed(this);
  }

  /** How many jobs should be staged. */
  int depth() {
    // With a store, about as many again wait for a commit on their way to the node.
    int most = Order.Stage.MAX_DEPTH / (feed.hasStore() ? 1 : 2);
    return running == 0 ? 0 : Math.min(most, Math.max(2 * running, (int) pace));
  }

  void recall() {
    List.copyOf(staged).forEach(Staging::recall);
  }
}
