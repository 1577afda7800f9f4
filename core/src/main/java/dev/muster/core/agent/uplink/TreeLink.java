package dev.muster.core.agent.uplink;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.Address;
import dev.muster.core.shared.journal.AgentCommitter;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.DirectOrder;
import dev.muster.core.shared.protocol.FrameType;
import dev.muster.core.shared.protocol.Names;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.SharedParts;
import dev.muster.core.shared.tree.Position;
import dev.muster.core.shared.tree.Relay;
import dev.muster.core.shared.tree.StepResult;
import dev.muster.core.shared.tree.TreeFrames;
import dev.muster.core.shared.tree.TreeSettings;
import dev.muster.core.shared.wire.Frame;
import dev.muster.core.shared.wire.WireReader;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.Set;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Takes the agent's orders and sends its results, by a tree or directly. Results are kept across a
 * new registration until they are confirmed.
 */
public final class TreeLink {
  /** Frames beyond this many are lost while the link is held, and the tree repeats them. */
  private static final int MAX_HELD = 1024;

  private final Machine machine;
  private final AgentCommitter committer;

  private final BiPredicate<Order, Position> recipient;
  private final Map<Long, Report> unconfirmed = new LinkedHashMap<>();
  private final Queue<Held> held = new ArrayDeque<>(0);

  /**
   * Receipts that wait for a short step's end: by attempt those that it would make needless, and by
   * step those that can share a packet with its report.
   */
  private final Map<Long, Runnable> lingering = new LinkedHashMap<>();

  /** The step whose launch is being taken from a tree, if its receipt may linger. */
  private OptionalLong launching = OptionalLong.empty();

  private Timer linger = Timer.NONE;
  private long lingersUntil;
  private SharedParts parts = new SharedParts();
  private Directory directory;
  private @Nullable Relay relay;
  private int index;
  private long epoch;

  private record Held(Address from, Frame frame) {}

  private static final class Report {
    final long key;
    final StepResult result;
    Position position;
    Runnable confirmed;

    /** Null once the report has been sent. */
    @Nullable Timer withheld;

    Report(long key, Position position, StepResult result, Runnable confirmed) {
      this.key = key;
      this.position = position;
      this.result = result;
      this.confirmed = confirmed;
    }
  }

  /** The recipient returns false for an order that it cannot carry out yet. */
  public TreeLink(
      Machine machine, AgentCommitter committer, BiPredicate<Order, Position> recipient) {

    this.machine = machine;
    this.committer = committer;

    this.recipient = recipient;
    this.directory = new Directory(machine);
  }

  public void registered(int newIndex, long newEpoch) {
    close();
    index = newIndex;
    epoch = newEpoch;
    parts = new SharedParts();
    directory = new Directory(machine);
    relay = new Relay(index, epoch, this::send, machine.loop(), settings(), this::deliver);
    for (Report report : List.copyOf(unconfirmed.values())) {
      report.position = Position.direct(report.position.rank());
      send(report);
    }
  }

  public void reconfigured() {
    requireNonNull(relay).settings(settings());
  }

  public void onFrame(Address from, Frame frame) {
    if (relay != null && frame.type() == FrameType.DIRECT_ORDER) {
      onDirectOrder(frame.read(DirectOrder.CODEC));
    } else if (relay != null) {
      relay.onFrame(directory.heard(from, frame.bytes()), frame.bytes());
      launching = OptionalLong.empty();
    }
  }

  /** Keeps a frame until {@link #resume}. */
  public void hold(Address from, Frame frame) {
    if (relay != null && held.size() < MAX_HELD) {
      held.add(new Held(from, frame));
    }
  }

  /** Drops the frames that these have sent, and the parts of orders that they may have. */
  public void dropHeld(Set<Address> senders) {
    parts = new SharedParts();
    held.removeIf(frame -> senders.contains(frame.from()));
  }

  public void resume() {
    for (Held next; (next = held.poll()) != null; ) {
      onFrame(next.from, next.frame);
    }
  }

  /** Sends nothing more. */
  public void close() {
    lingering.clear();
    if (relay != null) {
      relay.close();
      relay = null;
    }
  }

  public void onNames(Names names) {
    directory.onNames(names);
  }

  public void reachable(Address peer) {
    if (relay != null) {
      directory.indexOf(peer).ifPresent(relay::reachable);
    }
  }

  public void report(long key, Position position, StepResult result, Runnable confirmed) {
    Report report = new Report(key, position, result, confirmed);
    unconfirmed.put(key, report);
    send(report);
  }

  /** As {@link #report}, but gives the job's cleanup a moment to {@link #finish} instead. */
  public void reportUnlessFinished(
      long key, Position position, StepResult result, Runnable confirmed) {
    Report report = new Report(key, position, result, confirmed);
    unconfirmed.put(key, report);
    report.withheld = machine.loop().after(patience(), () -> send(report));
  }

  /** A result that was reported, and that the controller has not confirmed yet. */
  public Optional<StepResult> unconfirmedResult(long key) {
    return Optional.ofNullable(unconfirmed.get(key)).map(report -> report.result);
  }

  /**
   * For how many nanoseconds a result waits for its job's release, and a receipt for its step's
   * result.
   */
  public long patience() {
    return machine.config().relayTimeout().toNanos() / 2;
  }

  /**
   * A job's result has left in a notice, with its release. Its report's callback no longer runs.
   */
  public void finish(Notice.Finished finished) {

    lingering.remove(finished.attempt());
    sendReceipts();
    Report report = unconfirmed.get(finished.stepKey());
    if (report != null) {
      report.confirmed = () -> {};
      // A failing store holds the notice back, and must not hide the result.
      committer.whenStored(
          () -> {
            if (report.withheld != null) {
              report.withheld.cancel();
              unconfirmed.remove(report.key);
            }
          });
    }
  }

  /** Sends a report now and directly, and passes on what is held of others' for that step. */
  public void hurry(long key) {
    Report report = unconfirmed.get(key);
    if (report != null && report.withheld != null) {
      send(report);
    }
    if (relay != null) {
      relay.hurry(key);
    }
  }

  public void hurryAll() {
    List.copyOf(unconfirmed.keySet()).forEach(this::hurry);
  }

  private void send(Report report) {
    if (report.withheld != null) {
      report.withheld.cancel();
      report.withheld = null;
    }
    if (relay != null) {
      sendReceipts();
      relay.report(
          report.key,
          report.position,
          report.result,
          () -> {
            unconfirmed.remove(report.key);
            report.confirmed.run();
          });
    }
  }

  private boolean deliver(Position position, WireReader body) {
    Order order = parts.read(body).orElse(null);
    if (order == null || !recipient.test(order, position)) {
      return false;
    }
    // A relay lingers itself, and its leaves must not add to that.
    launching = position.isDirect() ? numberedStep(order) : OptionalLong.empty();
    return true;
  }

  private static OptionalLong numberedStep(Order order) {
    return order instanceof Order.Launch launch && launch.step().number() >= 0
        ? OptionalLong.of(launch.step().key())
        : OptionalLong.empty();
  }

  private void onDirectOrder(DirectOrder direct) {
    if (direct.epoch() != epoch || direct.node() != index) {
      return;
    }
    Order unencoded = direct.body().unencoded();
    Order order = unencoded != null ? unencoded : parts.read(direct.body().get()).orElse(null);
    if (order == null || !recipient.test(order, Position.direct(0)) || Order.isUnconfirmed(order)) {
      return;
    }
    DirectOrder.Receipt receipt = new DirectOrder.Receipt(epoch, direct.id());
    boolean last = Order.endsAttempt(order);
    sendReceipt(
        last ? OptionalLong.of(order.attempt()) : numberedStep(order),
        last ? TreeSettings.linger(machine.config()).toNanos() : patience(),
        () -> machine.send(Address.CONTROLLER, receipt.frame()));
  }

  private void sendReceipt(OptionalLong lingersFor, long nanos, Runnable receipt) {
    if (lingersFor.isEmpty()) {
      whenOrderIsStored(receipt);
      return;
    }
    long due = machine.now() + nanos;
    if (lingering.isEmpty() || due < lingersUntil) {
      linger.cancel();
      linger = machine.loop().at(due, this::sendReceipts);
      lingersUntil = due;
    }
    lingering.put(lingersFor.getAsLong(), receipt);
  }

  private void sendReceipts() {
    linger.cancel();
    if (!lingering.isEmpty()) {
      lingering.values().forEach(this::whenOrderIsStored);
      lingering.clear();
    }
  }

  private void send(int node, byte[] frame) {
    Directory names = directory;
    if (TreeFrames.isReceipt(frame)) {
      sendReceipt(launching, patience(), () -> names.send(node, frame));
    } else {
      names.send(node, frame);
    }
  }

  /** An order that is confirmed never comes again, so it is stored first. */
  private void whenOrderIsStored(Runnable confirm) {
    if (!committer.isFailing()) {
      committer.whenStored(confirm);
    }
  }

  /** Each order carries its own width, so an agent need not know whether trees are on. */
  private TreeSettings settings() {
    return TreeSettings.of(machine.config(), true);
  }
}
