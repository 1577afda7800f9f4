package dev.muster.core.shared.protocol;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.ReadAhead;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Frame;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireWriter;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes packets from a transport's threads to the machine of their lane, and there hands on their
 * frames one by one. It drops those that are unreadable or of another version.
 */
public final class PacketReceiver implements Transport.Receiver {
  private static final Logger LOG = LoggerFactory.getLogger(PacketReceiver.class);

  /** Peers of another version are named once each, and again after so many others. */
  private static final int MAX_NAMED = 4096;

  private final ReadAhead<Frame> readAhead = new ReadAhead<>(PacketReceiver::readAhead);
  private final Machine controlMachine;
  private final BiConsumer<Address, Frame> control;
  private final Machine bulkMachine;
  private final BiConsumer<Address, Frame> bulk;
  private final Consumer<Address> reachable;
  private final Set<Address> named = ConcurrentHashMap.newKeySet(0);

  public PacketReceiver(
      Machine controlMachine,
      BiConsumer<Address, Frame> control,
      Machine bulkMachine,
      BiConsumer<Address, Frame> bulk,
      Consumer<Address> reachable) {
    this.controlMachine = controlMachine;
    this.control = control;
    this.bulkMachine = bulkMachine;
    this.bulk = bulk;
    this.reachable = reachable;
  }

  @Override
  public boolean receive(Packet packet) {
    Address from = packet.peer();
    Frame frame = Frame.in(packet);
    // Whatever a client sends stays off the control loop, and away from its handlers.
    boolean isBulk =
        packet.lane() == Packet.Lane.BULK
            || from.isClient()
            || FrameType.isOfSession(frame.route());
    Machine machine = isBulk ? bulkMachine : controlMachine;
    if (machine.loop().isClosed() || machine.loop().isFull()) {
      return false;
    }
    machine.loop().post(() -> unpack(machine, isBulk ? bulk : control, from, frame));
    return true;
  }

  @Override
  public void reachable(Address peer) {
    controlMachine.loop().post(() -> reachable.accept(peer));
  }

  private void unpack(
      Machine machine, BiConsumer<Address, Frame> handler, Address from, Frame frame) {
    if (frame.version() != WireWriter.VERSION) {
      refuse(machine, from, frame.version());
      return;
    }
    WireException unreadable = null;
    List<Frame> parts = List.of();
    try {
      parts = frame.parts();
    } catch (WireException e) {
      unreadable = e;
    }
    if (parts.size() > 1) {
      readAhead.all(parts);
    }
    for (Frame part : parts) {
      try {
        handler.accept(from, part);
      } catch (WireException e) {
        unreadable = e; // It does not take the rest of its batch with it.
      }
    }
    if (unreadable != null) {
      LOG.warn("Dropped a frame from {}: {}", from, unreadable.getMessage());
    }
  }

  /** A frame has a value only if it comes from within this JVM. */
  private static long readAhead(Frame frame) {
    if (frame.value() instanceof NoticeFrame notice) {
      Notice.Finished end = notice.notice().map(Notice::finishOf).orElse(null);
      return end == null ? 0 : end.result().used().userMicros();
    }
    if (frame.value() instanceof DirectOrder direct
        && direct.body().unencoded() instanceof Order.Stage stage) {
      JobOutline job = stage.launch().job();
      return stage.launch().step().key() + job.id().value() + job.spec().program().size();
    }
    return 0;
  }

  /** Only the later version answers, so that the earlier can log the mismatch too. */
  private void refuse(Machine machine, Address peer, int version) {
    boolean isEarlier = version < WireWriter.VERSION;
    if (named.size() >= MAX_NAMED) {
      named.clear();
    }
    if (named.add(peer)) {
      LOG.warn(
          "Refused {}: it speaks version {} of Muster's protocol, and this end version {}. Upgrade {}",
          peer,
          version,
          WireWriter.VERSION,
          isEarlier ? "it to this release" : "this end to its release");
    }
    if (isEarlier) {
      machine.send(peer, Frame.of(Codec.REST.toFrame(FrameType.VERSION, new byte[0])));
    }
  }
}
