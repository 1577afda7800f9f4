package dev.muster.core.controller.queue;

import dev.muster.api.FairShare;
import dev.muster.api.JobSpec;
import dev.muster.api.Quota;
import dev.muster.api.SchedulingConfig;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Text;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Keeps each user's and account's usage, and ranks them by it. */
public final class Accounting {
  private static final long FACTOR_LIFETIME = Duration.ofSeconds(1).toNanos();

  /** An idle association is forgotten when its usage has decayed below so many CPU-seconds. */
  private static final double NEGLIGIBLE_USAGE = 1;

  private static final int FIRST_SWEEP = 1024;

  private final JobQueue queue;
  private final Journal journal;
  private final Map<Key, Association> associations = new LinkedHashMap<>();
  private final Map<String, QuotaCounter> users = new HashMap<>();
  private final Map<String, QuotaCounter> accounts = new HashMap<>();
  private final Map<String, String> defaultAccounts = new HashMap<>();
  private long serials;
  private int sweepAt = FIRST_SWEEP;
  private long factorsValidUntil = Long.MIN_VALUE;

  private record Key(String account, String user) {
    // A record's own methods go through method handles, which are slow under the quick compiler.
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Key key && account.equals(key.account) && user.equals(key.user);
    }

    @Override
    public int hashCode() {
      return 31 * account.hashCode() + user.hashCode();
    }
  }

  Accounting(JobQueue queue, Journal journal) {
    this.queue = queue;
    this.journal = journal;
    reconfigured();
  }

  /** Returns a job's association, which stays valid while it has unfinished jobs. */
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
        .map(Association::fairShare)
        .toList();
  }

  Optional<String> defaultAccount(JobSpec spec) {
    return spec.user().map(defaultAccounts::get);
  }

  double factor(Association association) {
    if (queue.now() >= factorsValidUntil) {
      rankAll();
    }
    return association.factor;
  }

  void count(Booking booking, int sign) {
    booking.association.addCpus(sign * booking.cpus, queue.now());
    for (QuotaCounter counter : booking.association.counters) {
      counter.count(booking, sign);
    }
    journal.touch(booking.association);
  }

  void reconfigured() {
    SchedulingConfig config = queue.config();
    users.forEach((name, counter) -> counter.quota = queue.quotas.ofUser(name));
    accounts.forEach((name, counter) -> counter.quota = accountQuota(name));
    defaultAccounts.clear();
    for (String account : config.accounts().keySet()) {
      config.members(account).forEach(user -> defaultAccounts.putIfAbsent(user, account));
    }
    factorsValidUntil = Long.MIN_VALUE;
  }

  void restore(Recovered stored) {
    stored.forEach(
        Fact.Kind.USAGE,
        Association.Stored.codec(queue.machine),
        (fact, usage) -> {
          serials = fact.owner();
          create(new Key(usage.account(), usage.user()), fact.owner()).restore(usage);
        });
    // Their jobs are not back yet, so they must not be taken for idle.
    sweepAt = Math.max(FIRST_SWEEP, 2 * associations.size());
  }

  private void rankAll() {
    FairTree.rank(associations.values(), queue.now());
    factorsValidUntil = queue.now() + FACTOR_LIFETIME;
  }

  private Association create(Key key, long serial) {
    String user = key.user.isEmpty() ? "the unnamed user" : "user " + Text.line(key.user);
    String account = "account " + Text.line(key.account);
    List<QuotaCounter> counters =
        List.of(
            users.computeIfAbsent(
                key.user, name -> new QuotaCounter(user, queue.quotas.ofUser(name))),
            accounts.computeIfAbsent(
                key.account, name -> new QuotaCounter(account, accountQuota(name))));
    counters.forEach(counter -> counter.associations++);
    Association association =
        new Association(queue.machine, serial, key.account, key.user, counters);
    associations.put(key, association);
    return association;
  }

  private void sweep() {
    for (Iterator<Association> all = associations.values().iterator(); all.hasNext(); ) {
      Association association = all.next();
      if (association.unfinished == 0 && association.usage(queue.now()) < NEGLIGIBLE_USAGE) {
        all.remove();
        association.forgotten = true;
        association.counters.forEach(counter -> counter.associations--);
        journal.touch(association);
      }
    }
    users.values().removeIf(counter -> counter.associations == 0);
    accounts.values().removeIf(counter -> counter.associations == 0);
    sweepAt = Math.max(FIRST_SWEEP, 2 * associations.size());
  }

  private Quota accountQuota(String name) {
    return queue.quotas.ofAccount(name).orElse(Quota.unlimited());
  }
}
