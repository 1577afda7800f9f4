package dev.muster.core.controller.queue;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Multiset;
import com.google.common.collect.SetMultimap;
import dev.muster.core.controller.node.Share;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The attempts that hold nodes, in the order in which they must end. The newest are put in order
 * only when a plan asks, by which time most short jobs have gone.
 */
public final class Timeline {
  /** This bounds what one question has to sort. */
  private static final int MAX_UNSORTED = 256;

  private final JobQueue queue;
  private final SortedDeque<Booking> byEnd =
      new SortedDeque<>(Booking::end, booking -> booking.serial);
  private final SetMultimap<String, Booking> byLicense = LinkedHashMultimap.create();
  private final Multiset<String> stayingByPartition = HashMultiset.create();
  private final Deque<Booking> unsorted = new ArrayDeque<>();
  private long serials;

  Timeline(JobQueue queue) {
    this.queue = queue;
  }

  /** Books an attempt until a moment, which is the largest long if it has no limit. */
  public Booking book(Booking.Holder holder, Applicant job, long end) {
    Booking booking = new Booking(holder, job, ++serials);

    if (!booking.spec().licenses().isEmpty()) {
      booking.spec().licenses().forEach(license -> byLicense.put(license.name(), booking));
    }
    stayingByPartition.add(booking.partition);
    count(booking, 1);
    booking.end = planned(booking, end);
    for (Share share : holder.shares()) {
      share.term(booking);
    }
    unsorted.addLast(booking);
    sortAllBut(MAX_UNSORTED);
    return booking;
  }

  public void move(Booking booking, long end) {
    if (planned(booking, end) != booking.end) {
      boolean sorted = booking.isSorted && !booking.isClosed;
      if (sorted) {
        byEnd.remove(booking);
      }
      booking.end = planned(booking, end);
      if (sorted) {
        byEnd.add(booking);
      }
    }
  }

  private static long planned(Booking booking, long end) {
    return end == Long.MAX_VALUE ? Booking.UNLIMITED + booking.serial : end;
  }

  /** The attempt's end is decided, and comes no later than this. */
  public void leaves(Booking booking, long end) {
    stopsStaying(booking);
    move(booking, Math.min(end, booking.end));
  }

  public void close(Booking booking) {
    stopsStaying(booking);
    booking.isClosed = true;
    if (booking.isSorted) {
      byEnd.remove(booking);
    }
    while (!unsorted.isEmpty() && unsorted.getFirst().isClosed) {
      unsorted.removeFirst();
    }
    booking.spec().licenses().forEach(license -> byLicense.remove(license.name(), booking));
    // What a node has not released by now may never be.
    booking.holder.shares().forEach(share -> share.term(null));
    count(booking, -1);
    if (booking.feed != null) {
      booking.feed.ended(booking);
    }
    queue.wantPass();
  }

  /**
   * Those that end after this one, which may be gone, or all for null. None may come or go
   * meanwhile.
   */
  Iterator<Booking> behind(@Nullable Booking booking) {
    sortAllBut(0);
    return (booking == null ? byEnd : byEnd.behind(booking)).iterator();
  }

  @Nullable Booking of(Share share) {
    return (Booking) share.term();
  }

  Map<String, Long> licensesHeld() {
    Map<String, Long> held = new HashMap<>();
    byLicense.forEach(
        (name, booking) ->
            held.merge(name, Licenses.count(booking.spec().licenses(), name), Long::sum));
    return held;
  }

  Set<Booking> holding(String license) {
    return byLicense.get(license);
  }

  /** The partitions with attempts that are not leaving. */
  Set<String> partitionsInUse() {
    return stayingByPartition.elementSet();
  }

  private void stopsStaying(Booking booking) {
    if (!booking.leaving) {
      booking.leaving = true;
      stayingByPartition.remove(booking.partition);
    }
  }

  private void sortAllBut(int newest) {
    while (unsorted.size() > newest) {
      Booking booking = unsorted.removeFirst();
      if (!booking.isClosed) {
        booking.isSorted = true;
        byEnd.add(booking);
      }
    }
  }

  private void count(Booking booking, int sign) {
    queue.accounting.count(booking, sign);
    if (booking.throttle != null) {
      booking.throttle.running += sign;
    }
  }
}
