package dev.muster.core.shared.tree;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.loop.Timers;
import dev.muster.core.shared.wire.WireWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** A root and its relays on a virtual clock, with a network whose faults the test chooses. */
final class TestTree {
  static final long EPOCH = 7;
  static final long KEY = 42;
  static final byte[] BODY = new WireWriter().putString("launch").toBytes();
  static final long HOP_MILLIS = 1;

  @SuppressWarnings("ArrayRecordComponent") // Messages are never compared.
  record Message(int from, int to, byte[] frame) {
    int type() {
      return frame[1];
    }

    boolean touches(int node) {
      return from == node || to == node;
    }
  }

  private record Event(long at, long sequence, Runnable action) {}

  final NodeSet nodes;
  final Root root;
  final Position[] positions;
  final int[] deliveries;
  final int[] confirmations;
  final List<Message> sent = new ArrayList<>();
  final List<Long> broadcastDoneAt = new ArrayList<>();
  final List<Long> gatherDoneAt = new ArrayList<>();
  int timersFired;
  boolean checksOrders = true;
  byte[] body = BODY;

  /** For each message, the delay in milliseconds of each copy that arrives. */
  Function<Message, long[]> network = message -> new long[] {HOP_MILLIS};

  /** Called with the rank on each delivery; decides whether the order is taken. */
  IntPredicate onOrder = rank -> true;

  private final TreeSettings settings;
  private final Relay[] relays;
  private final TreeSet<Event> events =
      new TreeSet<>(Comparator.comparingLong(Event::at).thenComparingLong(Event::sequence));
  private long now;
  private long sequence;

  private final Timers timers =
      new Timers() {
        @Override
        public long now() {
          return now;
        }

        @Override
        public Timer after(long delayNanos, Runnable action) {
          return schedule(
              delayNanos,
              () -> {
                timersFired++;
                action.run();
              });
        }
      };

  TestTree(int size, int width) {
    this(NodeSet.of(IntStream.range(0, size).toArray()), width);
  }

  TestTree(NodeSet nodes, int width) {
    this.nodes = nodes;
    settings = settings(width);
    root = new Root(linksOf(Links.CONTROLLER), timers, settings, EPOCH);
    relays = new Relay[nodes.size()];
    positions = new Position[nodes.size()];
    deliveries = new int[nodes.size()];
    confirmations = new int[nodes.size()];
    ranks().forEach(rank -> restart(rank, EPOCH));
  }

  IntStream ranks() {
    return IntStream.range(0, nodes.size());
  }

  Relay relay(int rank) {
    return relays[rank];
  }

  void restart(int rank, long epoch) {
    if (relays[rank] != null) {
      relays[rank].close();
    }
    Relay.Recipient recipient =
        (position, body) -> {
          if (checksOrders) {
            assertThat(position.rank()).isEqualTo(rank);
            assertThat(body.getString()).isEqualTo("launch");
            assertThat(body.hasMore()).isFalse();
          }
          positions[rank] = position;
          deliveries[rank]++;
          return onOrder.test(rank);
        };
    int node = nodes.node(rank);
    relays[rank] = new Relay(node, epoch, linksOf(node), timers, settings, recipient);
  }

  Broadcast broadcast() {
    return root.broadcast(nodes, repeat -> body, () -> broadcastDoneAt.add(millis()));
  }

  Gather gather() {
    return root.gather(KEY, nodes, () -> gatherDoneAt.add(millis()));
  }

  /** Gives every node its position, sets the clock back to zero and starts to gather. */
  Gather launch() {
    broadcast();
    settle();
    sent.clear();
    now = 0;
    return gather();
  }

  void report(int rank) {
    relays[rank].report(KEY, positions[rank], tallyOf(rank), () -> confirmations[rank]++);
  }

  static StepResult tallyOf(int rank) {
    long peak = rank * 19L % 307;
    Consumption used =
        new Consumption(
            1000L + rank,
            7L * rank * rank,
            rank * 17 % 501,
            peak,
            peak,
            rank * 23 % 401,
            rank == 5 ? Consumption.CPU_GAP : 0);
    return new StepResult(rank * 31 % 200, used, 1L << (rank % 40), 0);
  }

  static StepResult totalOf(IntStream ranks) {
    List<StepResult> all = ranks.mapToObj(TestTree::tallyOf).toList();
    return new StepResult(
        all.stream().mapToInt(StepResult::status).max().orElse(0),
        all.stream().map(StepResult::used).reduce(Consumption.ZERO, Consumption::plusNodes),
        all.stream().mapToLong(StepResult::streamedBytes).sum(),
        0);
  }

  void lose(Predicate<Message> lost) {
    network = message -> lost.test(message) ? new long[0] : new long[] {HOP_MILLIS};
  }

  long count(Predicate<Message> which) {
    return sent.stream().filter(which).count();
  }

  long millis() {
    return TimeUnit.NANOSECONDS.toMillis(now);
  }

  void later(long millis, Runnable action) {
    schedule(TimeUnit.MILLISECONDS.toNanos(millis), action);
  }

  void advance(long millis) {
    long until = now + TimeUnit.MILLISECONDS.toNanos(millis);
    while (!idle() && events.first().at() <= until) {
      runNext();
    }
    now = until;
  }

  /** Runs until no message or timer is left, which must take under two minutes. */
  void settle() {
    long limit = now + TimeUnit.MINUTES.toNanos(2);
    while (!idle()) {
      if (now > limit) {
        throw new AssertionError("A timer is still running");
      }
      runNext();
    }
  }

  boolean idle() {
    return events.isEmpty();
  }

  void deliver(Message message) {
    if (message.to() == Links.CONTROLLER) {
      root.onFrame(message.from(), message.frame());
    } else if (nodes.rankOf(message.to()) >= 0) {
      relays[nodes.rankOf(message.to())].onFrame(message.from(), message.frame());
    }
  }

  Links linksOf(int from) {
    return (to, frame) -> {
      Message message = new Message(from, to, frame);
      sent.add(message);
      for (long delay : network.apply(message)) {
        later(delay, () -> deliver(message));
      }
    };
  }

  private Timer schedule(long delayNanos, Runnable action) {
    Event event = new Event(now + delayNanos, sequence++, action);
    events.add(event);
    return () -> events.remove(event);
  }

  private void runNext() {
    Event event = events.pollFirst();
    now = event.at();
    event.action().run();
  }

  static TreeSettings settings(int width) {
    return new TreeSettings(
        width, Duration.ofMillis(200), Duration.ofMillis(20), Duration.ofMillis(500));
  }
}
