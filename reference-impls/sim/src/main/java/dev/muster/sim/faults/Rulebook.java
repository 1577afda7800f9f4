package dev.muster.sim.faults;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Event;
import dev.muster.api.HostList;
import dev.muster.api.JobSpec;
import dev.muster.api.Partition;
import dev.muster.api.Quota;
import dev.muster.api.QuotaOwner;
import dev.muster.api.Reservation;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulingConfig;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The scheduling rules and reservations that were asked for, and when each may have held. */
final class Rulebook {
  private static final class Edition<T> {
    final T rules;
    final long askedAfter;

    /** The cursor after which a later one is known to hold. */
    long replacedAfter = Long.MAX_VALUE;

    Edition(T rules, long askedAfter) {
      this.rules = rules;
      this.askedAfter = askedAfter;
    }
  }

  /** By name, which is never used twice. */
  final Map<String, Reservation> reservations = new LinkedHashMap<>();

  /** The reservations that somebody asked to cancel. */
  final Set<String> cancelled = new HashSet<>();

  private final World world;
  private final List<Edition<SchedulingConfig>> editions = new ArrayList<>();

  /** The quotas that were set at run time. An empty one leaves it to the configuration. */
  private final Map<QuotaOwner, List<Edition<Optional<Quota>>>> quotas = new LinkedHashMap<>();

  Rulebook(World world) {
    this.world = world;
    editions.add(new Edition<>(world.config.scheduling(), 0));
  }

  void reconfigure(ClusterConfig config) {
    world.cluster().note("reconfigure: " + describe(config.scheduling()));
    replace(editions, config.scheduling(), "a new configuration", to -> to.reconfigure(config));
  }

  void setQuota(QuotaOwner owner, Quota quota) {
    world.cluster().note("set the quota of " + owner + ": " + quota);
    replace(editionsOf(owner), Optional.of(quota), "a new quota", to -> to.setQuota(owner, quota));
  }

  void resetQuota(QuotaOwner owner) {
    world.cluster().note("reset the quota of " + owner);
    replace(editionsOf(owner), Optional.empty(), "a quota's reset", to -> to.resetQuota(owner));
  }

  void resetQuotas() {
    quotas.keySet().forEach(this::resetQuota);
  }

  boolean hasChanged() {
    return editions.size() > 1 || !quotas.isEmpty();
  }

  /** Whether any of the rules that may have held at this event pass a test. */
  boolean allows(Event event, Predicate<SchedulingConfig> test) {
    return at(event, editions).anyMatch(test);
  }

  /** Each quota that a job's user may have had at this event, under these rules. */
  Stream<Quota> userQuotas(Event event, SchedulingConfig rules, JobSpec job) {
    List<Quota> defaults =
        setAt(event, Optional.of(QuotaOwner.defaultUser()))
            .map(set -> set.orElse(rules.defaultUser()))
            .toList();
    return setAt(event, job.user().map(QuotaOwner::user))
        .map(set -> set.or(() -> job.user().map(rules.users()::get)))
        .flatMap(own -> own.map(Stream::of).orElseGet(defaults::stream));
  }

  /** The same for its account. The simulated rules list every account that jobs name. */
  Stream<Quota> accountQuotas(Event event, SchedulingConfig rules, JobSpec job) {
    return setAt(event, job.account().map(QuotaOwner::account))
        .map(
            set ->
                set.or(() -> job.account().map(rules.accounts()::get)).orElse(Quota.unlimited()));
  }

  private Stream<Optional<Quota>> setAt(Event event, Optional<QuotaOwner> owner) {
    return owner.map(quotas::get).map(all -> at(event, all)).orElse(Stream.of(Optional.empty()));
  }

  private List<Edition<Optional<Quota>>> editionsOf(QuotaOwner owner) {
    return quotas.computeIfAbsent(
        owner, first -> new ArrayList<>(List.of(new Edition<>(Optional.empty(), 0))));
  }

  private <T> void replace(
      List<Edition<T>> all, T next, String what, Function<Scheduler, CompletableFuture<?>> order) {
    List<Edition<T>> earlier = List.copyOf(all);
    all.add(new Edition<>(next, world.chronicle.cursor()));
    Scheduler scheduler = world.scheduler();
    world.ask(
        what,
        order.apply(scheduler).thenCompose(done -> scheduler.eventCursor()),
        cursor ->
            earlier.forEach(
                edition -> edition.replacedAfter = Math.min(edition.replacedAfter, cursor)));
  }

  private static <T> Stream<T> at(Event event, List<Edition<T>> all) {
    return all.stream()
        .filter(
            edition ->
                edition.askedAfter < event.cursor() && event.cursor() <= edition.replacedAfter)
        .map(edition -> edition.rules);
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
