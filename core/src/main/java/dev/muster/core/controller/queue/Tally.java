package dev.muster.core.controller.queue;

import static java.util.Objects.requireNonNull;

import dev.muster.api.NodeSpec;
import dev.muster.api.Quota;
import dev.muster.api.Resource;
import dev.muster.api.SchedulerException;
import dev.muster.core.shared.loop.Text;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** What all the jobs of one user, or of one account, have at present. */
final class Tally {
  private final String owner;
  private final Map<Resource, Long> resources = new HashMap<>(0);
  Quota quota;
  int associations;
  long unfinished;
  private int running;
  private long cpus;

  /** The jobs that its limits kept waiting in the latest pass, by what they lack; "" for CPUs. */
  private final Map<String, Lane> firstInLine = new HashMap<>(0);

  private long linePass;

  /** The limit that a job would exceed. */
  record Excess(String resource, String detail) {}

  Tally(String owner, Quota quota) {
    this.owner = owner;
    this.quota = quota;
  }

  void count(Booking booking, int sign) {
    running += sign;
    cpus += sign * booking.cpus;
    booking.resources.forEach(
        held -> resources.merge(held.withCount(0), sign * held.count(), Long::sum));
  }

  /** The limit that so many more jobs of this size would exceed. */
  Optional<Excess> exceededBy(int jobs, long cpusEach, List<Resource> resourcesEach) {
    if ((long) running + jobs > quota.maxRunningJobs().orElse(Integer.MAX_VALUE)) {
      return over("", running, Text.count(quota.maxRunningJobs().orElseThrow(), "running job"));
    }
    if (quota.maxCpus().isPresent() && cpus + jobs * cpusEach > quota.maxCpus().getAsInt()) {
      return over(
          "", cpus, Text.count(quota.maxCpus().getAsInt(), "CPU") + ", and it needs " + cpusEach);
    }
    for (Resource most : quota.maxResources()) {
      long needed = amount(most, resourcesEach);
      long held = held(most);
      if (needed > 0 && held + jobs * needed > most.count()) {
        return over(most.name(), held, most + ", and it needs " + needed);
      }
    }
    return Optional.empty();
  }

  /**
   * Whether it has CPUs for so many whole nodes like this one, and resources in one of so many
   * parts.
   */
  boolean allowsWhole(int nodes, int parts, NodeSpec node) {
    return (quota.maxCpus().isEmpty()
            || cpus + (long) nodes * node.cpus() <= quota.maxCpus().getAsInt())
        && resourcesLeft().stream()
            .allMatch(left -> amount(left, node.resources()) <= left.count() / parts);
  }

  /** How much more it may have of each limited resource. */
  List<Resource> resourcesLeft() {
    return quota.maxResources().stream()
        .map(most -> most.withCount(Math.max(0, most.count() - held(most))))
        .toList();
  }

  boolean limitsUse() {
    return limitsSize() || quota.maxRunningJobs().isPresent();
  }

  boolean limitsSize() {
    return quota.maxCpus().isPresent() || !quota.maxResources().isEmpty();
  }

  /** The same quota, with nothing running. Only its limits on size apply. */
  Tally idle() {
    return new Tally(owner, quota.maxRunningJobs(1));
  }

  /** The limit that one such job exceeds by itself. */
  Optional<String> neverAllows(long cpusNeeded, List<Resource> resourcesNeeded) {
    if (!limitsSize()) {
      return Optional.empty();
    }
    if (cpusNeeded > quota.maxCpus().orElse(Integer.MAX_VALUE) && quota.maxCpus().isPresent()) {
      return Optional.of(
          "it needs "
              + Text.count(cpusNeeded, "CPU")
              + ", and "
              + owner
              + " may have "
              + quota.maxCpus().getAsInt());
    }
    return quota.maxResources().stream()
        .filter(most -> amount(most, resourcesNeeded) > most.count())
        .findFirst()
        .map(
            most ->
                "it needs "
                    + most.withCount(amount(most, resourcesNeeded))
                    + ", and "
                    + owner
                    + " may have "
                    + most.count());
  }

  void line(Lane lane, Excess excess, long pass) {
    if (linePass != pass) {
      firstInLine.clear();
      linePass = pass;
    }
    firstInLine.putIfAbsent(excess.resource, lane);
  }

  /** The lane that this one would overtake, in the line for something that it needs. */
  Optional<Lane> ahead(Lane lane, List<Resource> needed, long pass) {
    if (linePass != pass || firstInLine.isEmpty()) {
      return Optional.empty();
    }
    return Stream.concat(Stream.of(""), needed.stream().map(Resource::name))
        .map(firstInLine::get)
        .filter(first -> first != null && first != lane && first.rank != null)
        .filter(
            first ->
                first.pool != lane.pool
                    || requireNonNull(first.rank).compareTo(requireNonNull(lane.rank)) < 0)
        .findFirst();
  }

  void checkRoomFor(int jobs) {
    if (quota.maxUnfinishedJobs().isPresent()
        && unfinished + jobs > quota.maxUnfinishedJobs().getAsInt()) {
      throw new SchedulerException(
          SchedulerException.Code.LIMIT,
          owner
              + " has "
              + unfinished
              + " of at most "
              + Text.count(quota.maxUnfinishedJobs().getAsInt(), "unfinished job")
              + ", and this would add "
              + jobs);
    }
  }

  @Override
  public String toString() {
    return owner;
  }

  private long held(Resource kind) {
    return resources.entrySet().stream()
        .filter(sum -> kind.includes(sum.getKey()))
        .mapToLong(Map.Entry::getValue)
        .sum();
  }

  private Optional<Excess> over(String resource, long held, String limit) {
    return Optional.of(new Excess(resource, owner + " has " + held + " of at most " + limit));
  }

  private static long amount(Resource kind, List<Resource> among) {
    return among.stream().filter(kind::includes).mapToLong(Resource::count).sum();
  }
}
