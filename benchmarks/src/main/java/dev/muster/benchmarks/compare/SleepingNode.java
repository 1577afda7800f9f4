package dev.muster.benchmarks.compare;

import static java.util.Objects.requireNonNull;

import dev.muster.api.ClusterConfig;
import dev.muster.api.ExitStatus;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.loop.Timers;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.protocol.Condition;
import dev.muster.core.shared.protocol.DirectOrder;
import dev.muster.core.shared.protocol.FrameType;
import dev.muster.core.shared.protocol.Heartbeat;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.NoticeFrame;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.Probe;
import dev.muster.core.shared.protocol.Pulse;
import dev.muster.core.shared.protocol.Severity;
import dev.muster.core.shared.protocol.SharedParts;
import dev.muster.core.shared.protocol.StepRef;
import dev.muster.core.shared.tree.Links;
import dev.muster.core.shared.tree.Position;
import dev.muster.core.shared.tree.Relay;
import dev.muster.core.shared.tree.StepResult;
import dev.muster.core.shared.tree.TreeFrames;
import dev.muster.core.shared.tree.TreeSettings;
import dev.muster.core.shared.wire.Frame;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.sim.VirtualClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * A simulated agent, small enough for 100,000 to share the controller's heap. It speaks the real
 * protocol through a real relay, on a network that loses nothing, and its tasks only sleep.
 */
final class SleepingNode implements Transport.Receiver {
  private static final Condition READY =
      new Condition(true, false, List.of(), 0, Change.Stage.ENDED, List.of());
  private static final StepResult SUCCESS =
      new StepResult(Severity.of(ExitStatus.SUCCESS, false), 0, 0, 0, 0);

  private final Fleet fleet;
  private final Transport transport;
  private final List<StepRef> running = new ArrayList<>(0);
  private @Nullable Relay relay;
  private long session;
  private long configVersion;
  private long beats;
  private long lastPulse;
  private long echo;
  private long notices;

  /** What all the nodes share. */
  static final class Fleet implements Timers {
    private final VirtualClock clock;
    private final Executor executor;
    private final TreeSettings trees;
    private final Duration beatInterval;
    private final Runnable onLaunch;
    private final Runnable onBeat;

    /** A table for each node would hold a copy of every environment that it was sent. */
    private final SharedParts reader = new SharedParts();

    Fleet(VirtualClock clock, ClusterConfig config, Runnable onLaunch, Runnable onBeat) {
      this.onBeat = onBeat;
      this.clock = clock;
      this.executor = clock.executor();
      this.trees = TreeSettings.of(config, true);
      this.beatInterval = config.nodeTimeout().dividedBy(3);
      this.onLaunch = onLaunch;
    }

    @Override
    public long now() {
      return clock.monotonic().toNanos();
    }

    @Override
    public Timer after(long delayNanos, Runnable action) {
      return clock.schedule(Duration.ofNanos(delayNanos), action)::cancel;
    }
  }

  SleepingNode(Fleet fleet, Transport transport) {
    this.fleet = fleet;
    this.transport = transport;
  }

  /** Nodes are listed in the order of their indexes. */
  static Address address(int index) {
    return index == Links.CONTROLLER ? Address.CONTROLLER : Address.node("n" + index);
  }

  void start() {
    transport.open(this);
    fleet.after(fleet.beatInterval, this::beatForEver);
  }

  @Override
  public boolean receive(Packet packet) {
    fleet.executor.execute(() -> onPacket(packet));
    return true;
  }

  @Override
  public void reachable(Address peer) {
    fleet.executor.execute(this::beat);
  }

  /** It is encoded as for a real network. Decoding a pulse is work for the node's own machine. */
  private void onPacket(Packet packet) {
    byte[] bytes = packet.bytes();
    Frame sent = Frame.in(packet);
    Frame frame = sent.value() instanceof Pulse ? sent : Frame.of(bytes);
    frame.parts().forEach(part -> onFrame(packet.peer(), part));
  }

  private void onFrame(Address from, Frame frame) {
    int type = frame.type();
    if (type == FrameType.PULSE) {
      onPulse(frame.read(Pulse.CODEC));
    } else if (type == FrameType.PROBE) {
      echo = frame.read(Probe.CODEC).token();
      beat();
    } else if (type == FrameType.DIRECT_ORDER) {
      DirectOrder order = frame.read(DirectOrder.CODEC);
      if (carryOut(Position.direct(0), new WireReader(order.body().get()))) {
        send(Links.CONTROLLER, new DirectOrder.Receipt(order.epoch(), order.id()).frame().bytes());
      }
    } else if (TreeFrames.isTreeFrame(type) && relay != null) {
      boolean direct = from.equals(Address.CONTROLLER);
      relay.onFrame(direct ? Links.CONTROLLER : TreeFrames.senderOf(frame.bytes()), frame.bytes());
    }
  }

  private void onPulse(Pulse pulse) {
    lastPulse = Math.max(lastPulse, pulse.serial());
    Pulse.Setup setup = pulse.setup().orElse(null);
    if (setup == null) {
      return;
    }
    if (pulse.session() != session) {
      relay =
          new Relay(setup.index(), pulse.epoch(), this::send, fleet, fleet.trees, this::carryOut);
    }
    session = pulse.session();
    configVersion = setup.configVersion();
    beat();
  }

  private boolean carryOut(Position position, WireReader body) {
    Order order = fleet.reader.read(body).orElse(null);
    if (order instanceof Order.Launch launch && !running.contains(launch.step())) {
      StepRef step = launch.step();
      running.add(step);
      fleet.onLaunch.run();
      long millis = Long.parseLong(launch.spec().program().arguments().get(0));
      boolean endsAttempt = launch.endsAttempt();
      fleet.after(Duration.ofMillis(millis), () -> end(step, endsAttempt, position));
    } else if (order instanceof Order.Terminate) {
      tell(new Notice.Released(order.attempt()));
    }
    return order != null;
  }

  private void end(StepRef step, boolean endsAttempt, Position position) {
    if (endsAttempt) {
      running.remove(step);
      tell(new Notice.Finished(step.attempt(), step.key(), SUCCESS, Optional.empty()));
    } else {
      requireNonNull(relay).report(step.key(), position, SUCCESS, () -> running.remove(step));
    }
  }

  private void tell(Notice notice) {
    NoticeFrame frame = new NoticeFrame(1, 1, ++notices, Optional.of(notice), 1, false);
    send(Links.CONTROLLER, frame.frame().bytes());
  }

  private void beatForEver() {
    beat();
    fleet.after(fleet.beatInterval, this::beatForEver);
  }

  private void beat() {
    fleet.onBeat.run();
    List<Long> attempts = running.stream().map(StepRef::attempt).distinct().toList();
    Heartbeat beat =
        new Heartbeat(
            1,
            1,
            "boot",
            ++beats,
            session,
            echo,
            configVersion,
            lastPulse,
            READY,
            attempts,
            List.of(),
            "",
            Optional.empty());
    send(Links.CONTROLLER, beat.frame().bytes());
  }

  private void send(int node, byte[] frame) {
    transport.send(Packet.of(address(node), Packet.Lane.CONTROL, frame));
  }
}
