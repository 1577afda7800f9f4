package dev.muster.sim;

import static dev.muster.sim.Checks.notNegative;
import static dev.muster.sim.Checks.probability;
import static java.util.Objects.requireNonNull;

import dev.muster.api.HostList;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import dev.muster.sim.Observation.Kind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What lies between the machines. It starts out perfect: packets arrive at once, once, and in
 * order. A fault applies to packets sent from then on, and a sender is never told of it.
 *
 * <p>The seed decides whether packets travel as bytes, as they are, or some each way, and whether
 * an agent's transport says that it is {@linkplain Transport#isReliable reliable} while it is.
 */
public final class SimulatedNetwork {
  private final VirtualClock clock;
  private final Recorder recorder;
  private final SplittableRandom random;
  private final Map<Address, Port> ports = new HashMap<>();
  private int partitions;
  private boolean knowsEnds = true;
  private long minDelay;
  private long maxDelay;
  private double loss;
  private double duplication;
  private double straggling;
  private long maxStraggle;
  private @Nullable UnaryOperator<byte[]> alteration;
  private final double encoding;
  private final boolean admitsReliability;

  SimulatedNetwork(VirtualClock clock, Recorder recorder) {
    this.clock = clock;
    this.recorder = recorder;
    random = clock.splitRandom();
    encoding = random.nextInt(3) / 2.0;
    admitsReliability = random.nextBoolean();
  }

  /** Each packet takes a time within these bounds. If they differ, packets overtake each other. */
  public SimulatedNetwork delay(Duration min, Duration max) {
    if (notNegative(min).compareTo(max) > 0) {
      throw new IllegalArgumentException("the least delay, " + min + ", is more than " + max);
    }
    minDelay = min.toNanos();
    maxDelay = max.toNanos();
    return this;
  }

  /** Loses this share of packets. */
  public SimulatedNetwork lose(double share) {
    loss = probability(share);
    return this;
  }

  /** Delivers this share of packets twice, each copy with a delay of its own. */
  public SimulatedNetwork repeat(double share) {
    duplication = probability(share);
    return this;
  }

  /** Delays this share of packets by up to this much more, so that they come from the past. */
  public SimulatedNetwork straggle(double share, Duration upTo) {
    maxStraggle = notNegative(upTo).toNanos();
    straggling = probability(share);
    return this;
  }

  /** Cuts the nodes of a host list off from all other machines, but not from each other. */
  public SimulatedNetwork partition(String hostList) {
    HostList nodes = HostList.parse(hostList);
    partitions++;
    nodes.forEach(node -> port(Address.node(node)).side = partitions);
    return this;
  }

  /** Loses what the nodes of a host list send. They still receive. */
  public SimulatedNetwork mute(String hostList) {
    HostList.parse(hostList).forEach(node -> port(Address.node(node)).muted = true);
    return this;
  }

  /** Holds back everything to and from the nodes of a host list until this time has passed. */
  public SimulatedNetwork hold(String hostList, Duration time) {
    long until = clock.nanos() + notNegative(time).toNanos();
    HostList.parse(hostList).forEach(node -> port(Address.node(node)).heldUntil = until);
    return this;
  }

  /** Ends all partitions, and lets muted nodes be heard. */
  public SimulatedNetwork heal() {
    for (Port port : ports.values()) {
      port.side = 0;
      port.muted = false;
    }
    return this;
  }

  /**
   * Whether the controller's transport {@linkplain Transport#ends knows} that a node has only one
   * agent, as it does at first. One over TCP does not, and a new agent then has to wait a little.
   */
  public SimulatedNetwork knowsEnds(boolean knows) {
    knowsEnds = knows;
    return this;
  }

  /** Changes packets on their way, which no real transport may do: for testing decoders. */
  void alter(UnaryOperator<byte[]> how) {
    alteration = how;
  }

  /** A transport for a process. */
  Transport connect(Address address, Daemon daemon) {
    return new Endpoint(port(address), daemon);
  }

  /** Whether a program on this node could call the controller and be answered. */
  boolean reachesController(String node) {
    Port port = port(Address.node(node));
    return port.side == 0 && !port.muted && port.heldUntil <= clock.nanos();
  }

  private Port port(Address address) {
    return ports.computeIfAbsent(address, Port::new);
  }

  private void carry(Port from, Port to, Packet packet) {
    if (from.muted || from.side != to.side || happens(loss)) {
      observe(Kind.PACKET_LOST, from, packet);
      return;
    }
    launch(from, to, packet);
    if (happens(duplication)) {
      observe(Kind.PACKET_REPEATED, from, packet);
      launch(from, to, packet);
    }
  }

  private void launch(Port from, Port to, Packet packet) {
    long extra = Math.max(0, Math.max(from.heldUntil, to.heldUntil) - clock.nanos());
    if (happens(straggling)) {
      extra += random.nextLong(maxStraggle + 1);
    }
    if (extra > 0) {
      observe(Kind.PACKET_DELAYED, from, packet);
    }
    long delay = minDelay == maxDelay ? minDelay : random.nextLong(minDelay, maxDelay + 1);
    Packet arriving =
        alteration != null
            ? Packet.of(from.address, packet.lane(), alteration.apply(packet.bytes()))
            : happens(encoding)
                ? Packet.of(from.address, packet.lane(), packet.bytes())
                : packet.withPeer(from.address);
    clock.schedule(delay + extra, () -> arrive(to, arriving));
  }

  /** Of two agents with one name, the controller reaches both, and a node either. */
  private void arrive(Port to, Packet packet) {
    if (to.listeners.size() > 1
        && to.address.role() == Address.Role.NODE
        && packet.peer().role() == Address.Role.NODE) {
      to.listeners
          .get(random.nextInt(to.listeners.size()))
          .deliver(receiver -> receiver.receive(packet));
    } else {
      to.deliver(receiver -> receiver.receive(packet));
    }
  }

  private boolean happens(double probability) {
    return probability > 0 && random.nextDouble() < probability;
  }

  private void observe(Kind kind, Port from, Packet packet) {
    recorder.machine(kind, from.address.name(), new Label(packet.peer(), packet.bytes()[1]));
  }

  private record Label(Address to, byte frameType) {
    @Override
    public String toString() {
      return "to " + to + ", frame type " + frameType;
    }
  }

  /** An address. It outlives the processes that listen on it, as packets in flight do. */
  private static final class Port {
    final Address address;

    final List<Endpoint> listeners = new ArrayList<>(1);

    int side;
    boolean muted;
    long heldUntil;

    Port(Address address) {
      this.address = address;
    }

    void deliver(Consumer<Transport.Receiver> delivery) {
      List.copyOf(listeners).forEach(endpoint -> endpoint.deliver(delivery));
    }
  }

  private final class Endpoint implements Transport {
    private final Port port;
    private final Daemon daemon;
    private @Nullable Receiver receiver;

    Endpoint(Port port, Daemon daemon) {
      this.port = port;
      this.daemon = daemon;
    }

    @Override
    public void open(Receiver receiver) {
      this.receiver = receiver;
      port.listeners.removeIf(old -> old.daemon.isDead());
      port.listeners.add(this);
      if (port.address.role() == Address.Role.NODE && reachesController(port.address.name())) {
        clock.execute(() -> port(Address.CONTROLLER).deliver(peer -> peer.reachable(port.address)));
      }
    }

    void deliver(Consumer<Receiver> delivery) {
      daemon.run(() -> delivery.accept(requireNonNull(receiver)));
    }

    @Override
    public OptionalInt ends(Address node) {
      int open = (int) port(node).listeners.stream().filter(end -> !end.daemon.isDead()).count();
      return knowsEnds || open > 1 ? OptionalInt.of(open) : OptionalInt.empty();
    }

    @Override
    public boolean isReliable() {
      return admitsReliability && loss == 0 && alteration == null && port.side == 0 && !port.muted;
    }

    // A peer that closed its transport refuses packets; one that died just does not answer.
    @Override
    public boolean send(Packet packet) {
      Port to = port(packet.peer());
      if (!port.listeners.contains(this) || to.listeners.isEmpty()) {
        return false;
      }
      carry(port, to, packet);
      return true;
    }

    @Override
    public void close() {
      port.listeners.remove(this);
    }
  }
}
