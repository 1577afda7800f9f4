package dev.muster.core.agent;

import dev.muster.api.NodeSpec;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Transport;
import dev.muster.core.loop.LoopFuture;
import dev.muster.core.loop.Machine;
import dev.muster.core.protocol.Condition;
import dev.muster.core.protocol.FrameType;
import dev.muster.core.protocol.Inlet;
import dev.muster.core.protocol.Names;
import dev.muster.core.protocol.Notice;
import dev.muster.core.protocol.NoticeFrame;
import dev.muster.core.protocol.Order;
import dev.muster.core.protocol.Probe;
import dev.muster.core.protocol.Pulse;
import dev.muster.core.protocol.StepRef;
import dev.muster.core.stream.NodeStreams;
import dev.muster.core.tree.Position;
import dev.muster.core.tree.TreeFrames;
import dev.muster.core.uplink.Heart;
import dev.muster.core.uplink.Outbox;
import dev.muster.core.uplink.TreeLink;
import dev.muster.core.uplink.Waits;
import dev.muster.core.wire.WireReader;
import dev.muster.core.work.Site;
import dev.muster.core.work.Upkeep;
import dev.muster.core.work.Works;
import dev.muster.core.work.Workshop;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Wires an agent's parts together, and leads packets to them. */
public final class AgentMachine {
  private final Machine machine;
  private final Runnable release;
  private final Outbox outbox;
  private final Heart heart;
  private final TreeLink tree;
  private final NodeStreams streams;
  private final Workshop shop;
  private final Works works;
  private final Upkeep upkeep;
  private final CompletableFuture<Void> closed = new LoopFuture<>();
  private Runnable configured = () -> {};
  private boolean stopping;

  public AgentMachine(Machine machine, long instance, String bootId, Site site, Runnable release) {
    Waits waits = new Waits(machine);
    this.machine = machine;
    this.release = release;
    this.outbox = new Outbox(machine, instance);
    this.heart = new Heart(machine, instance, bootId, waits, this::attempts, this::condition);
    this.tree = new TreeLink(machine, this::deliver);
    this.streams = new NodeStreams(machine, this::hasBegunOrNeverWill);
    this.shop = new Workshop(machine, site, outbox, waits, tree, streams);
    this.works = new Works(shop, heart::beatSoon);
    this.upkeep = new Upkeep(shop, heart);
  }

  public void start(Transport transport, @Nullable NodeSpec offer, Runnable configured) {
    this.configured = configured;
    heart.offer(offer);
    transport.open(
        new Inlet(machine.loop(), this::onControl, machine.loop(), this::onBulk, this::reachable));
    machine.loop().post(heart::beatSoon);
  }

  /** Any thread. */
  public CompletableFuture<Void> stop() {
    machine
        .loop()
        .postAlways(
            () -> {
              if (machine.loop().isClosed()) {
                closeNow();
              } else if (!stopping) {
                stopping = true;
                upkeep.stop();
                works.stop(outbox.send(new Notice.Leaving()), () -> upkeep.whenAtRest(this::close));
              }
            });
    return closed.copy();
  }

  /** Any thread. */
  public void close() {
    machine.loop().postAlways(this::closeNow);
  }

  private void closeNow() {
    machine.close(release, closed);
  }

  private void onControl(Address from, int type, byte[] frame) {
    if (TreeFrames.isTreeFrame(type)) {
      tree.onFrame(from, frame);
    } else if (from.equals(Address.CONTROLLER)) {
      WireReader in = WireReader.frame(frame);
      switch (type) {
        case FrameType.PULSE -> onPulse(Pulse.read(in));
        case FrameType.PROBE -> heart.onProbe(Probe.read(in));
        case FrameType.NOTICE_ACK -> outbox.onAck(NoticeFrame.Ack.read(in));
        case FrameType.DIRECTORY -> tree.onNames(Names.read(in));
        default -> {} // From a later version.
      }
    }
  }

  private void onBulk(Address from, int type, byte[] frame) {
    streams.onFrame(from, type, WireReader.frame(frame));
  }

  private void onPulse(Pulse pulse) {
    if (!heart.accept(pulse)) {
      return;
    }
    Pulse.Setup setup = pulse.setup().orElse(null);
    boolean registers = heart.isNewSession(pulse);
    if (setup != null && (registers || setup.configVersion() != machine.configVersion())) {
      machine.configure(setup.config(), setup.configVersion());
      shop.node(setup.node());
      if (registers) {
        tree.registered(setup.index(), pulse.epoch());
        outbox.repeat();
      } else {
        tree.reconfigured();
      }
      heart.setUp(pulse);
      upkeep.reconfigured();
      machine.callback(configured);
    }
    works.reconcile(pulse);
    upkeep.reconcile(pulse.change());
  }

  private void reachable(Address peer) {
    if (peer.equals(Address.CONTROLLER)) {
      heart.beatSoon();
      outbox.repeat();
    }
    tree.reachable(peer);
  }

  private boolean deliver(Position position, WireReader body) {
    return Order.read(body).map(order -> works.carryOut(order, position)).orElse(false);
  }

  private Condition condition() {
    return upkeep.condition();
  }

  private List<Long> attempts() {
    return works.attempts();
  }

  private boolean hasBegunOrNeverWill(StepRef step) {
    return works.hasBegunOrNeverWill(step);
  }
}
