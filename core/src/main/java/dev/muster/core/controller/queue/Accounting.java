package dev.muster.core.controller.queue;

import dev.muster.api.FairShare;
import dev.muster.api.JobSpec;
import dev.muster.api.Quota;
import dev.muster.api.SchedulingConfig;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.view.FairShareView;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Keeps each user's and account's usage, and ranks them by it. */
public final class Accounting {
  private static final long FACTOR_LIFETIME = Duration.ofSeconds(1).toNanos();

  /** An idle association is forgotten when its usage has decayed below so many CPU-seconds. */
  private static final double NEGLIGIBLE_USAGE = 1;

  private static final int FIRST_SWEEP = 1024;

  private final Machine machine;
  private final Journal journal;
  private final Map<Key, Association> associations = new LinkedHashMap<>();
  private final Map<String, Tally> users = new HashMap<>();
  private final Map<String, Tally> accounts = new HashMap<>();
  private final Map<String, String> defaultAccounts = new HashMap<>();
  private long serials;
  private int sweepAt = FIRST_SWEEP;
  private long factorsValidUntil = Long.MIN_VALUE;

  private record Key(String account, String user) {}

  Accounting(Machine machine, Journal journal) {
    this.machine = machine;
    this.journal = journal;
    reconfigured();
  }

  /** Stays valid while it has unfinished jobs. */
  public Association of(JobSpec spec) {
    Key key = new Key(spec.account().orElse(""), spec.user().orElse(""));
    Association known = associations.get(key);
    if (known != null) {
      return known;
    }
    if (associations.size() >= sweepAt) {
      sweep();
    }
    return create(key, ++serials);
  }

  public List<FairShare> fairShares() {
    rankAll();
    return associations.values().stream()
        .sorted(Comparator.comparingDouble(association -> -association.factor))
        .<FairShare>map(
            association ->
                new FairShareView(
                    named(association.account),
                    named(association.user),
                    association.entitlement,
                    association.usage(machine.now()),
                    association.factor))
        .toList();
  }

  Optional<String> defaultAccount(JobSpec spec) {
    return spec.user().map(defaultAccounts::get);
  }

  double factor(Association association) {
    if (machine.now() >= factorsValidUntil) {
      rankAll();
    }
    return association.factor;
  }

  void count(Booking booking, int sign, long now) {
    booking.association.addCpus(sign * booking.cpus, now);
    booking.association.tallies.forEach(tally -> tally.count(booking, sign));
    journal.touch(booking.association);
  }

  void reconfigured() {
    SchedulingConfig config = machine.config().scheduling();
    users.forEach((name, tally) -> tally.quota = userQuota(name));
    accounts.forEach((name, tally) -> tally.quota = accountQuota(name));
    defaultAccounts.clear();
    for (String account : config.accounts().keySet()) {
      config.members(account).forEach(user -> defaultAccounts.putIfAbsent(user, account));
    }
    factorsValidUntil = Long.MIN_VALUE;
  }

  void restore(Recovered stored) {
    stored.forEach(
        Fact.Kind.USAGE,
        Association.Stored.codec(machine),
        (fact, usage) -> {
          serials = fact.owner();
          create(new Key(usage.account(), usage.user()), fact.owner()).restore(usage);
        });
    // Their jobs are not back yet, so they must not be taken for idle.
    sweepAt = Math.max(FIRST_SWEEP, 2 * associations.size());
  }

  private void rankAll() {
    FairTree.rank(associations.values(), machine.now());
    factorsValidUntil = machine.now() + FACTOR_LIFETIME;
  }

  private Association create(Key key, long serial) {
    List<Tally> tallies =
        List.of(
            users.computeIfAbsent(
                key.user,
                name ->
                    new Tally(
                        name.isEmpty() ? "the unnamed user" : "user " + Text.line(name),
                        userQuota(name))),
            accounts.computeIfAbsent(
                key.account, name -> new Tally("account " + Text.line(name), accountQuota(name))));
    tallies.forEach(tally -> tally.associations++);
    Association association = new Association(machine, serial, key.account, key.user, tallies);
    associations.put(key, association);
    return association;
  }

  private void sweep() {
    for (Iterator<Association> all = associations.values().iterator(); all.hasNext(); ) {
      Association association = all.next();
      if (association.unfinished == 0 && association.usage(machine.now()) < NEGLIGIBLE_USAGE) {
        all.remove();
        association.forgotten = true;
        association.tallies.forEach(tally -> tally.associations--);
        journal.touch(association);
      }
    }
    users.values().removeIf(tally -> tally.associations == 0);
    accounts.values().removeIf(tally -> tally.associations == 0);
    sweepAt = Math.max(FIRST_SWEEP, 2 * associations.size());
  }

  private Quota userQuota(String name) {
    SchedulingConfig config = machine.config().scheduling();
    return config.users().getOrDefault(name, config.defaultUser());
  }

  private Quota accountQuota(String name) {
    return machine.config().scheduling().accounts().getOrDefault(name, Quota.unlimited());
  }

  private static Optional<String> named(String name) {
    return name.isEmpty() ? Optional.empty() : Optional.of(name);
  }
}
