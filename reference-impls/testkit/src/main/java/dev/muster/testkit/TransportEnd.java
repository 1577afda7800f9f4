package dev.muster.testkit;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Plays one machine on a transport: keeps what arrives, and repeats what it sends, as Muster does.
 */
final class TransportEnd implements Transport.Receiver {
  private static final Duration FIRST_RETRY = Duration.ofMillis(50);
  private static final AtomicLong SEEDS = new AtomicLong();

  final Address address;
  final Transport transport;
  private final Contract contract;
  private final List<Packet> received = new CopyOnWriteArrayList<>();
  volatile boolean refusesBulk;

  TransportEnd(Contract contract, Address address, Transport transport) {
    this.contract = contract;
    this.address = address;
    this.transport = transport;
  }

  /** Bytes that no other call gives, unless they are very few. */
  static byte[] noise(int size) {
    byte[] bytes = new byte[size];
    new SplittableRandom(SEEDS.incrementAndGet()).nextBytes(bytes);
    return bytes;
  }

  @Override
  public boolean receive(Packet packet) {
    return !(refusesBulk && packet.lane() == Packet.Lane.BULK) && received.add(packet);
  }

  @Override
  public void reachable(Address peer) {} // Only a hint, which retries make up for.

  /** Whether the transport took it. Throwing counts as a loss. */
  boolean send(Packet packet) {
    Answer<Boolean> answer =
        contract
            .rule("It is called on a loop, and must not wait: drop the packet and return false.")
            .attempt("send()", () -> transport.send(packet));
    return Boolean.TRUE.equals(answer.value());
  }

  Optional<Packet> find(byte[] bytes) {
    return received.stream().filter(packet -> Arrays.equals(packet.bytes(), bytes)).findFirst();
  }

  /** Sends the bytes until the other end has them, and returns them as they arrived. */
  Packet deliver(TransportEnd to, Address as, Packet.Lane lane, byte[] bytes, Rule rule) {
    Packet packet = Packet.of(as, lane, bytes);
    int before = to.received.size();
    Pace pace = rule.pace();
    // The time for a retry grows with the size, so that a slow link is not flooded with copies.
    Duration retry = FIRST_RETRY.multipliedBy(1 + (bytes.length >> 19));
    for (Duration left = pace.patience(); left.compareTo(Duration.ZERO) > 0; ) {
      Duration wait = Collections.min(List.of(send(packet) ? retry : FIRST_RETRY, left));
      if (pace.waitFor(() -> to.find(bytes).isPresent(), wait)) {
        return to.find(bytes).orElseThrow();
      }
      left = left.minus(wait);
      retry = Collections.min(List.of(retry.multipliedBy(2), pace.patience().dividedBy(4)));
    }
    throw rule.broken(
        "A %s packet of %d bytes from %s to %s did not arrive within %s, though it was repeated%s"
            .formatted(lane, bytes.length, address, as, pace, to.othersSince(before)),
        null);
  }

  private String othersSince(int count) {
    return received.stream()
        .skip(count)
        .findFirst()
        .map(other -> "; " + other.bytes().length + " other bytes did, so it may have been altered")
        .orElse("");
  }
}
