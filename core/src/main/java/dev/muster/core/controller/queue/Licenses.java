package dev.muster.core.controller.queue;

import dev.muster.api.Resource;
import dev.muster.api.SchedulerException;
import dev.muster.api.SchedulingConfig;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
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

  Optional<String> whyNeverEnough(Resource wanted) {
    Long total = totals.get(wanted.name());
    if (total == null) {
      return Optional.of("there is no licence " + wanted.name());
    }
    return total >= wanted.count()
        ? Optional.empty()
        : Optional.of(
            "it needs "
                + wanted.count()
                + " of licence "
                + wanted.name()
                + ", and the cluster has "
                + total);
  }

  void check(Resource wanted) {
    whyNeverEnough(wanted)
        .ifPresent(
            why -> {
              throw new SchedulerException(SchedulerException.Code.UNSATISFIABLE, why);
            });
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

  /**
   * The fewest that are free during a window, leaving out the jobs that end before {@code
   * jobsFrom}.
   */
  long left(String name, Window window, long jobsFrom, List<Claim> claims) {
    Reserved inside = window.inside();
    if (inside != null && inside.licenses(name) > 0) {
      // Jobs that the reservation ignored may still hold some of its licences.
      return Math.min(
          inside.licenses(name) - held(name, jobsFrom, booking -> isInside(booking, inside)),
          totals.getOrDefault(name, 0L) - held(name, jobsFrom, booking -> true));
    }
    return LongStream.concat(
            claims.stream().mapToLong(claim -> claim.from),
            LongStream.concat(
                queue.reservations.all().stream()
                    .filter(other -> other.licenses(name) > 0)
                    .mapToLong(other -> other.from),
                LongStream.of(window.from())))
        .filter(moment -> moment >= window.from() && moment < window.to())
        .map(moment -> leftAt(name, moment, Math.max(moment, jobsFrom), claims))
        .min()
        .orElse(0);
  }

  /** When running jobs will have given back enough, whatever is promised to others. */
  long earliest(List<Resource> wanted) {
    long earliest = Long.MIN_VALUE;
    for (Resource license : wanted) {
      Set<Booking> holders = queue.timeline.holding(license.name());
      long free =
          totals.getOrDefault(license.name(), 0L)
              - held(license.name(), Long.MIN_VALUE, booking -> true);
      for (Iterator<Booking> next = holders.stream().sorted(Booking.BY_END).iterator();
          free < license.count() && next.hasNext(); ) {
        Booking ending = next.next();
        free += count(ending.spec().licenses(), license.name());
        earliest = Math.max(earliest, ending.end);
      }
    }
    return earliest;
  }

  private long leftAt(String name, long moment, long jobsFrom, List<Claim> claims) {
    List<Reserved> active =
        queue.reservations.all().stream()
            .filter(other -> other.licenses(name) > 0 && other.overlaps(moment, moment + 1))
            .toList();
    return totals.getOrDefault(name, 0L)
        - active.stream().mapToLong(other -> other.licenses(name)).sum()
        - claims.stream()
            .filter(claim -> claim.covers(moment))
            .mapToLong(claim -> count(claim.licenses, name))
            .sum()
        - held(
            name,
            jobsFrom,
            booking -> active.stream().noneMatch(other -> isInside(booking, other)));
  }

  private long held(String name, long moment, Predicate<Booking> counts) {
    boolean present = moment <= queue.machine.now();
    long held = 0;
    for (Booking booking : queue.timeline.holding(name)) {
      if ((present || booking.end > moment) && counts.test(booking)) {
        held += count(booking.spec().licenses(), name);
      }
    }
    return held;
  }

  private static boolean isInside(Booking booking, Reserved reserved) {
    return booking.spec().reservation().filter(reserved.spec.name()::equals).isPresent();
  }
}
