package dev.muster.core.controller.queue;

import com.google.common.collect.Streams;
import dev.muster.api.Resource;
import dev.muster.api.SchedulingConfig;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.LongStream;

/** Works out how many of the cluster's licences are free at a time. */
final class Licenses {
  private final JobQueue queue;
  private final Map<String, Long> totals = new HashMap<>();

  Licenses(JobQueue queue) {
    this.queue = queue;
  }

  static long count(List<Resource> licenses, String name) {
    for (Resource license : licenses) {
      if (license.name().equals(name)) {
        return license.count();
      }
    }
    return 0;
  }

  void configure(SchedulingConfig config) {
    totals.clear();
    config.licenses().forEach(license -> totals.put(license.name(), license.count()));
  }

  static String needs(Resource license) {
    return "it needs " + license.count() + " of licence " + license.name();
  }

  /** Says why the cluster can never supply the first of these licences that it cannot. */
  Optional<String> whyNeverEnough(List<Resource> wanted) {
    for (Resource license : wanted) {
      Long total = totals.get(license.name());
      if (total == null) {
        return Optional.of("there is no licence " + license.name());
      } else if (total < license.count()) {
        return Optional.of(needs(license) + ", and the cluster has " + total);
      }
    }
    return Optional.empty();
  }

  /** The first of these licences of which too few are free throughout a window. */
  Optional<Resource> lacking(List<Resource> wanted, Window window, List<Claim> claims) {
    for (Resource license : wanted) {
      if (left(license.name(), window, window.from(), claims) < license.count()) {
        return Optional.of(license);
      }
    }
    return Optional.empty();
  }

  /** Returns the fewest that are free in a window, ignoring jobs that end before jobsFrom. */
  long left(String name, Window window, long jobsFrom, List<Claim> claims) {
    Reserved inside = window.inside();
    if (inside != null && inside.licenses(name) > 0) {
      // Jobs that the reservation ignored may still hold some of its licences.
      return Math.min(
          inside.licenses(name) - held(name, jobsFrom, inside::holds),
          totals.getOrDefault(name, 0L) - held(name, jobsFrom, booking -> true));
    }
    List<Reserved> reserving =
        queue.reservations.all().stream().filter(other -> other.licenses(name) > 0).toList();
    return Streams.concat(
            LongStream.of(window.from()),
            claims.stream().mapToLong(claim -> claim.from),
            reserving.stream().mapToLong(other -> other.from))
        .filter(moment -> moment >= window.from() && moment < window.to())
        .map(moment -> leftAt(name, moment, Math.max(moment, jobsFrom), claims, reserving))
        .min()
        .orElse(0);
  }

  /** When running jobs will have given back enough, whatever is promised to others. */
  long earliest(List<Resource> wanted) {
    long earliest = Long.MIN_VALUE;
    for (Resource license : wanted) {
      String name = license.name();
      long free = totals.getOrDefault(name, 0L) - held(name, Long.MIN_VALUE, booking -> true);
      Iterator<Booking> byEnd =
          queue.timeline.holding(name).stream().sorted(Booking.BY_END).iterator();
      while (free < license.count() && byEnd.hasNext()) {
        Booking ending = byEnd.next();
        free += count(ending.spec().licenses(), name);
        earliest = Math.max(earliest, ending.end);
      }
    }
    return earliest;
  }

  private long leftAt(
      String name, long moment, long jobsFrom, List<Claim> claims, List<Reserved> reserving) {
    List<Reserved> active = reserving.stream().filter(other -> other.covers(moment)).toList();
    long promised = active.stream().mapToLong(other -> other.licenses(name)).sum();
    for (Claim claim : claims) {
      promised += claim.covers(moment) ? count(claim.licenses, name) : 0;
    }
    Predicate<Booking> outside =
        booking -> active.stream().noneMatch(other -> other.holds(booking));
    return totals.getOrDefault(name, 0L) - promised - held(name, jobsFrom, outside);
  }

  private long held(String name, long moment, Predicate<Booking> counts) {
    boolean present = moment <= queue.now();
    long held = 0;
    for (Booking booking : queue.timeline.holding(name)) {
      if ((present || booking.end > moment) && counts.test(booking)) {
        held += count(booking.spec().licenses(), name);
      }
    }
    return held;
  }
}
