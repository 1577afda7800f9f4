package dev.muster.core.controller;

import dev.muster.api.Revocation;
import dev.muster.api.SchedulerException;
import dev.muster.api.SchedulerException.Code;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.Codecs;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the latest revocation of each holder. Agents get them with the configuration. */
final class Revocations {
  private static final Logger LOG = LoggerFactory.getLogger(Revocations.class);
  private static final Fact FACT = Fact.Kind.REVOCATIONS.of(0);
  private static final int MAX_HOLDERS = 10_000;

  /** How far the issuing machine's clock may be ahead. A later time would void future keys. */
  private static final Duration MAX_LEAD = Duration.ofDays(1);

  private Revocations() {}

  static void restore(Machine machine, Recovered stored) {
    List<Revocation> all = stored.find(FACT, Codecs.REVOCATIONS).orElse(List.of());
    if (!all.isEmpty() && !machine.revoke(all)) {
      LOG.warn("The store holds revocations of keys, which this transport does not apply");
    }
  }

  /** Returns whether anything has changed. */
  static boolean add(Machine machine, Journal journal, List<Revocation> more) {
    if (!machine.revoke(machine.revocations())) {
      throw new SchedulerException(Code.REFUSED, "this cluster's transport cannot revoke keys");
    }
    Instant latest = machine.loop().wall().plus(MAX_LEAD);
    if (more.stream().anyMatch(revocation -> revocation.issuedUntil().isAfter(latest))) {
      throw new SchedulerException(
          Code.INVALID, "a revocation is dated more than a day ahead: check the clocks");
    }
    Map<List<?>, Revocation> byHolder = new LinkedHashMap<>();
    Stream.concat(machine.revocations().stream(), more.stream())
        .forEach(
            next ->
                byHolder.merge(
                    List.of(next.isOfNode(), next.name()),
                    next,
                    (one, other) -> one.issuedUntil().isAfter(other.issuedUntil()) ? one : other));
    if (byHolder.size() > MAX_HOLDERS) {
      throw new SchedulerException(
          Code.LIMIT, "the keys of at most " + MAX_HOLDERS + " holders can be revoked");
    }
    List<Revocation> all = List.copyOf(byHolder.values());
    if (all.equals(machine.revocations())) {
      return false;
    }
    machine.revoke(all);
    journal.put(FACT, Codecs.REVOCATIONS, all);
    more.forEach(revocation -> LOG.warn("Revoking {}", revocation));
    return true;
  }
}
