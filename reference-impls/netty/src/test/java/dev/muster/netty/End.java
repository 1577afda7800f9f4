package dev.muster.netty;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Packet.Lane;
import dev.muster.api.spi.Transport;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** An open transport, and everything that it has told its receiver and its log. */
final class End implements Transport.Receiver, AutoCloseable {
  static final int PATIENCE_SECONDS = 60;

  final NettyTransport transport;
  final BlockingQueue<Packet> packets = new LinkedBlockingQueue<>();
  final BlockingQueue<Packet> refusals = new LinkedBlockingQueue<>();
  final BlockingQueue<Address> reachable = new LinkedBlockingQueue<>();
  final BlockingQueue<String> warnings = new LinkedBlockingQueue<>();
  volatile Lane blocked;

  End(NettyTransport.Builder builder) {
    transport = builder.warnings(warnings::add).build();
    transport.open(this);
  }

  static <T> T next(BlockingQueue<T> queue) throws InterruptedException {
    return requireNonNull(queue.poll(PATIENCE_SECONDS, TimeUnit.SECONDS), "nothing came");
  }

  @Override
  public boolean receive(Packet packet) {
    boolean taken = packet.lane() != blocked;
    (taken ? packets : refusals).add(packet);
    return taken;
  }

  @Override
  public void reachable(Address peer) {
    reachable.add(peer);
  }

  Address address() {
    return transport.address();
  }

  boolean send(Address to, Lane lane, byte[] bytes) {
    return transport.send(Packet.of(to, lane, bytes));
  }

  void say(Address to, Lane lane, String text) {
    assertThat(send(to, lane, text.getBytes(UTF_8))).isTrue();
  }

  void hear(Address from, Lane lane, String text) throws InterruptedException {
    Packet packet = next(packets);
    assertThat(packet.peer()).isEqualTo(from);
    assertThat(packet.lane()).isEqualTo(lane);
    assertThat(packet.bytes()).asString(UTF_8).isEqualTo(text);
  }

  void awaitBothLanes(Address peer) throws InterruptedException {
    assertThat(List.of(next(reachable), next(reachable))).containsOnly(peer);
  }

  /** Sends one packet each way, on each lane. */
  void talkTo(End other) throws InterruptedException {
    for (Lane lane : Lane.values()) {
      say(other.address(), lane, "question");
      other.hear(address(), lane, "question");
      other.say(address(), lane, "answer");
      hear(other.address(), lane, "answer");
    }
  }

  @Override
  public void close() {
    transport.close();
  }
}
