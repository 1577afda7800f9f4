package dev.muster.netty;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Packet.Lane;
import dev.muster.api.spi.Transport;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An open transport: finds the {@link Link} for each packet and connection. Thread-safe. */
final class Switchboard {
  private final Settings settings;
  private final Address self;
  private final Transport.Receiver receiver;
  private final Warnings warnings;
  private final Quotas quotas;
  private final Revoked revoked;
  private final Sockets sockets;
  private final IoThreads threads;
  private final EventLoop loop;
  private final long instance;
  private final DirectWriter.Buffers directBuffers = new DirectWriter.Buffers();
  private final NodeLocator locator = new NodeLocator(this);

  /** A key has several only at the controller, while several agents use one name. */
  private final Map<Key, List<Link>> links = new ConcurrentHashMap<>();

  private volatile @Nullable Future<?> expiryWatch;
  private volatile @Nullable String announcement;
  private volatile boolean closed;
  private volatile boolean standsStill;

  private record Key(Address peer, Lane lane) {
    // A record's own methods go through method handles, which are slow under the quick compiler.
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Key key && lane == key.lane && peer.equals(key.peer);
    }

    @Override
    public int hashCode() {
      return peer.hashCode();
    }
  }

  Switchboard(Settings settings, Address self, Transport.Receiver receiver, Revoked revoked) {
    this.revoked = revoked;
    this.settings = settings;
    this.self = self;
    this.receiver = receiver;
    instance = self.isClient() ? self.instance() : new SecureRandom().nextLong();
    warnings = new Warnings(Identity.of(self), settings.warnings());
    quotas = new Quotas(settings.maxConnections(), Quotas.MAX_PARTIAL_BYTES);
    settings.key().context(); // It may throw, and nothing is to be left running then.
    threads = IoThreads.acquire();
    loop = threads.loops().next();
    sockets = new Sockets(this, threads);
  }

  /** Returns where it listens, if it does. */
  @Nullable InetSocketAddress start() throws IOException {
    InetSocketAddress bound = settings.listen() == null ? null : sockets.listen(settings.listen());
    if (bound != null && !isController()) {
      announcement = NodeLocator.announcement(bound, self.name());
    }
    warnOfOwnExpiry();
    long period = timing().tick().multipliedBy(Timing.TICKS_PER_EXPIRY_WARNING).toNanos();
    expiryWatch =
        loop.scheduleWithFixedDelay(this::warnOfOwnExpiry, period, period, TimeUnit.NANOSECONDS);
    if (!isController()) {
      for (Lane lane : Lane.values()) {
        link(Address.CONTROLLER, lane, 0).dialController();
      }
    }
    return bound;
  }

  private void warnOfOwnExpiry() {
    Credentials own = key().credentials();
    if (own.expiresSoon()) {
      warnings.warn(
          "needs a new key",
          new Trouble(Trouble.Kind.OWN_EXPIRY, "its own expires at " + own.expiry()));
    }
  }

  OwnKey key() {
    return settings.key();
  }

  void followControllers() {
    sockets.tellAll(Sockets.Event.CONTROLLERS_CHANGED);
    for (Lane lane : Lane.values()) {
      linksTo(Address.CONTROLLER, lane).forEach(Link::hurry);
    }
  }

  /** Whether it was a dial to a controller, at an address that is no longer one of theirs. */
  boolean isOutdated(Handshake.@Nullable Dial dial) {
    return dial != null
        && dial.link().peer().equals(Address.CONTROLLER)
        && !settings.controllers().get().contains(dial.target());
  }

  Revoked revoked() {
    return revoked;
  }

  void recheckPeers() {
    sockets.tellAll(revoked);
  }

  boolean isController() {
    return self.equals(Address.CONTROLLER);
  }

  boolean send(Packet packet) {
    if (isController()) {
      boolean taken = false;
      for (Link link : linksTo(packet.peer(), packet.lane())) {
        taken |= !closed && link.offer(packet.bytes()) == Link.Offer.TAKEN;
      }
      return taken;
    }
    Link.Offer offer = Link.Offer.RETIRED;
    while (offer == Link.Offer.RETIRED && !closed) {
      offer = link(packet.peer(), packet.lane(), 0).offer(packet.bytes());
    }
    return offer == Link.Offer.TAKEN;
  }

  /** How many of a peer's transports are connected to this controller. */
  int connected(Address peer) {
    return (int) linksTo(peer, Lane.CONTROL).stream().filter(Link::isConnected).count();
  }

  /** The connection that carries the control lane to a peer. */
  Optional<Connection> connectionTo(Address peer) {
    return linksTo(peer, Lane.CONTROL).stream()
        .flatMap(link -> link.connection().stream())
        .findFirst();
  }

  private List<Link> linksTo(Address peer, Lane lane) {
    return links.getOrDefault(new Key(peer, lane), List.of());
  }

  private Link link(Address peer, Lane lane, long theirs) {
    while (true) {
      for (Link link : linksTo(peer, lane)) {
        if (link.instance() == theirs) {
          return link;
        }
      }
      links.merge(
          new Key(peer, lane),
          List.of(new Link(this, peer, lane, theirs, kindOf(peer))),
          (old, added) ->
              old.stream().anyMatch(link -> link.instance() == theirs)
                  ? old
                  : Stream.concat(old.stream(), added.stream()).toList());
    }
  }

  private Link.Kind kindOf(Address peer) {
    if (isController() || peer.isClient()) {
      return Link.Kind.ACCEPTED;
    }
    return peer.equals(Address.CONTROLLER) ? Link.Kind.KEPT : Link.Kind.ON_DEMAND;
  }

  Link attach(Connection connection) {
    Address peer = connection.peer().address();
    String note = announcement;
    if (note != null
        && peer.equals(Address.CONTROLLER)
        && connection.peer().lane() == Lane.CONTROL) {
      connection.tell(note);
    }
    long theirs = isController() ? connection.peer().instance() : 0;
    if (isController()) {
      // The peer dials every lane, and an answer on one may be due before that one has arrived.
      for (Lane lane : Lane.values()) {
        onLiveLink(peer, lane, theirs, Link::expect);
      }
    }
    return onLiveLink(peer, connection.peer().lane(), theirs, link -> link.attach(connection));
  }

  /** Repeats an action that met a link in the moment of its retirement. */
  private Link onLiveLink(Address peer, Lane lane, long theirs, Predicate<Link> action) {
    while (true) {
      Link link = link(peer, lane, theirs);
      if (action.test(link)) {
        return link;
      }
    }
  }

  void forget(Link link) {
    links.computeIfPresent(
        new Key(link.peer(), link.lane()),
        (key, all) -> {
          List<Link> rest = all.stream().filter(other -> other != link).toList();
          return rest.isEmpty() ? null : rest;
        });
  }

  /** Returns false if the packet should be offered again later. */
  boolean deliver(Packet packet) {
    try {
      return closed || receiver.receive(packet);
    } catch (RuntimeException e) {
      warnings.warn("lost a packet, because its receiver threw", Trouble.of(e));
      return true;
    }
  }

  void reachable(Address peer) {
    try {
      if (!closed) {
        receiver.reachable(peer);
      }
    } catch (RuntimeException e) {
      warnings.warn("could not announce a peer, because its receiver threw", Trouble.of(e));
    }
  }

  Optional<InetSocketAddress> controller(int choice) {
    List<InetSocketAddress> all = settings.controllers().get();
    return all.isEmpty()
        ? Optional.empty()
        : Optional.of(all.get(Math.floorMod(choice, all.size())));
  }

  NodeLocator locator() {
    return locator;
  }

  Optional<InetSocketAddress> locate(String node) {
    return configured(node).or(() -> locator.ask(node));
  }

  Optional<InetSocketAddress> configured(String node) {
    try {
      return settings.nodeAddresses() == null
          ? Optional.empty()
          : requireNonNull(settings.nodeAddresses().apply(node));
    } catch (RuntimeException e) {
      warnings.warn("could not look up node " + node, Trouble.of(e));
      return Optional.empty();
    }
  }

  void dialFailed(Handshake.Dial dial, Trouble trouble) {
    dial.link().dialFailed();
    if (dial.link().peer().equals(Address.CONTROLLER) && !closed) {
      if (trouble.kind() == Trouble.Kind.OWN_REVOCATION) {
        settings.revoked().run();
      }
      settings.controllerFailures().accept(dial.target(), String.valueOf(trouble.getMessage()));
    }
  }

  void dial(Handshake.Dial dial) {
    loop.execute(
        () -> {
          if (!closed) {
            sockets.dial(dial);
          }
        });
  }

  Future<?> schedule(Duration delay, Runnable action) {
    return loop.schedule(action, delay.toNanos(), TimeUnit.NANOSECONDS);
  }

  void standStill(boolean still) {
    standsStill = still;
  }

  boolean standsStill() {
    return standsStill;
  }

  boolean knowsSeveralControllers() {
    return settings.controllers().get().size() > 1;
  }

  /** The random number that tells this transport from others with the same credentials. */
  long instance() {
    return instance;
  }

  Timing timing() {
    return settings.timing();
  }

  Warnings warnings() {
    return warnings;
  }

  DirectWriter.Buffers directBuffers() {
    return directBuffers;
  }

  Quotas quotas() {
    return quotas;
  }

  boolean isClosed() {
    return closed;
  }

  void close() {
    closed = true;
    Optional.ofNullable(expiryWatch).ifPresent(watch -> watch.cancel(false));
    links.values().forEach(all -> all.forEach(Link::cancelTimer));
    try {
      threads.await(
          loop.submit(() -> {})); // A dial under way must not meet threads that have ended.
      sockets.close();
    } finally {
      threads.release();
    }
  }
}
