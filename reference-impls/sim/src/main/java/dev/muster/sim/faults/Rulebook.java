package dev.muster.sim.faults;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Event;
import dev.muster.api.HostList;
import dev.muster.api.JobSpec;
import dev.muster.api.Partition;
import dev.muster.api.Reservation;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulingConfig;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The scheduling rules and reservations that were asked for, and when each may have held. */
final class Rulebook {
  private static final class Edition {
    final SchedulingConfig rules;
    final long askedAfter;

    /** The cursor after which a later one is known to hold. */
    long replacedAfter = Long.MAX_VALUE;

    Edition(SchedulingConfig rules, long askedAfter) {
      this.rules = rules;
      this.askedAfter = askedAfter;
    }
  }

  /** By name, which is never used twice. */
  final Map<String, Reservation> reservations = new LinkedHashMap<>();

  /** The reservations that somebody asked to cancel. */
  final Set<String> cancelled = new HashSet<>();

  private final World world;
  private final List<Edition> editions = new ArrayList<>();

  Rulebook(World world) {
    this.world = world;
    editions.add(new Edition(world.config.scheduling(), 0));
  }

  void reconfigure(ClusterConfig config) {
    List<Edition> earlier = List.copyOf(editions);
    editions.add(new Edition(config.scheduling(), world.chronicle.cursor()));
    Scheduler scheduler = world.scheduler();
    world.cluster().note("reconfigure: " + describe(config.scheduling()));
    world.ask(
        "a new configuration",
        scheduler.reconfigure(config).thenCompose(version -> scheduler.eventCursor()),
        cursor ->
            earlier.forEach(
                edition -> edition.replacedAfter = Math.min(edition.replacedAfter, cursor)));
  }

  boolean hasChanged() {
    return editions.size() > 1;
  }

  /** Whether any of the rules that may have held at this event pass a test. */
  boolean allows(Event event, Predicate<SchedulingConfig> test) {
    return editions.stream()
        .filter(
            edition ->
                edition.askedAfter < event.cursor() && event.cursor() <= edition.replacedAfter)
        .anyMatch(edition -> test.test(edition.rules));
  }

  /** Whether a job may ever have been given a grace time. */
  boolean hasGraceFor(JobSpec job) {
    return editions.stream()
        .flatMap(edition -> partitions(edition.rules, job.partitions()))
        .anyMatch(
            partition ->
                partition.preemption() != Partition.Preemption.OFF
                    && !partition.graceTime().isZero());
  }

  static Stream<Partition> partitions(SchedulingConfig rules, List<String> names) {
    return rules.partitions().stream().filter(partition -> names.contains(partition.name()));
  }

  static String describe(SchedulingConfig rules) {
    StringJoiner text = new StringJoiner("; ").add(rules.policy().orElse("the default policy"));
    rules.licenses().forEach(license -> text.add(license.toString()));
    for (Partition partition : rules.partitions()) {
      text.add(
          partition.name()
              + " "
              + partition.state()
              + " on "
              + partition.nodes().map(HostList::toString).orElse("all")
              + ", tier "
              + partition.tier()
              + ", preemption "
              + partition.preemption()
              + " after "
              + partition.graceTime());
    }
    return text.toString();
  }
}
