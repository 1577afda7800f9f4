package dev.muster.netty;

import dev.muster.api.spi.Packet;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/** Bounds what one identity can make this end hold, however many clients it runs. Thread-safe. */
final class Quotas {
  static final int MAX_CONNECTIONS = 1024;
  static final long MAX_PARTIAL_BYTES = 4L * Packet.MAX_BYTES;

  private final Map<Identity, Quota> quotas = new HashMap<>();
  private final int maxConnections;
  private final long maxPartialBytes;

  Quotas(int maxConnections, long maxPartialBytes) {
    this.maxConnections = maxConnections;
    this.maxPartialBytes = maxPartialBytes;
  }

  /** Counts a connection, until {@link Quota#leave}. */
  synchronized Quota enter(Identity identity) throws Trouble {
    Quota quota = quotas.computeIfAbsent(identity, Quota::new);
    if (quota.connections >= maxConnections) {
      throw new Trouble(
          Trouble.Kind.LIMIT, identity + " already has " + maxConnections + " connections");
    }
    quota.connections++;
    return quota;
  }

  final class Quota {
    private final Identity identity;
    private final AtomicLong partialBytes = new AtomicLong();
    private int connections;

    private Quota(Identity identity) {
      this.identity = identity;
    }

    /** Counts memory for a frame that is still arriving. */
    void reserve(int bytes) throws Trouble {
      if (partialBytes.addAndGet(bytes) > maxPartialBytes) {
        free(bytes);
        throw new Trouble(
            Trouble.Kind.LIMIT,
            "the unfinished frames of " + identity + " exceed " + maxPartialBytes + " bytes");
      }
    }

    void free(int bytes) {
      partialBytes.addAndGet(-bytes);
    }

    void leave() {
      synchronized (Quotas.this) {
        if (--connections == 0) {
          quotas.remove(identity);
        }
      }
    }
  }
}
