package dev.muster.netty;

import dev.muster.api.Revocation;
import dev.muster.api.spi.Address.Role;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The keys that a transport refuses although its authority has signed them. Thread-safe. */
final class Revoked {
  private volatile Map<Identity, Instant> issuedUntil = Map.of();

  /** Returns whether anything has changed. */
  boolean replace(List<Revocation> all) {
    Map<Identity, Instant> next = new HashMap<>();
    for (Revocation revocation : all) {
      for (Role role :
          revocation.isOfNode() ? List.of(Role.NODE) : List.of(Role.USER, Role.ADMINISTRATOR)) {
        next.put(new Identity(role, revocation.name()), revocation.issuedUntil());
      }
    }
    boolean changed = !next.equals(issuedUntil);
    issuedUntil = next;
    return changed;
  }

  boolean includes(Identity holder, Validity key) {
    Instant until = issuedUntil.get(holder);
    return until != null && !key.issued().isAfter(until);
  }
}
