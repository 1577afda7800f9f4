package dev.muster.core.shared.protocol;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes packets from a transport's threads to the loop of their lane, and drops unreadable ones.
 */
public final class Inlet implements Transport.Receiver {
  private static final Logger LOG = LoggerFactory.getLogger(Inlet.class);

  private final Loop controlLoop;
  private final Handler control;
  private final Loop bulkLoop;
  private final Handler bulk;
  private final Consumer<Address> reachable;

  /** Handles a frame, on its loop. */
  public interface Handler {
    void onFrame(Address from, int type, byte[] frame);
  }

  public Inlet(
      Loop controlLoop, Handler control, Loop bulkLoop, Handler bulk, Consumer<Address> reachable) {
    this.controlLoop = controlLoop;
    this.control = control;
    this.bulkLoop = bulkLoop;
    this.bulk = bulk;
    this.reachable = reachable;
  }

  @Override
  public boolean receive(Packet packet) {
    // Whatever a client sends stays off the control loop, and away from its handlers.
    boolean isBulk =
        packet.lane() == Packet.Lane.BULK
            || packet.peer().isClient()
            || FrameType.isOfSession(packet.bytes());
    Loop loop = isBulk ? bulkLoop : controlLoop;
    if (loop.isClosed() || loop.isFull()) {
      return false;
    }
    loop.post(() -> handle(isBulk ? bulk : control, packet));
    return true;
  }

  @Override
  public void reachable(Address peer) {
    controlLoop.post(() -> reachable.accept(peer));
  }

  private static void handle(Handler handler, Packet packet) {
    try {
      handler.onFrame(packet.peer(), WireReader.typeOf(packet.bytes()), packet.bytes());
    } catch (WireException e) {
      LOG.warn("Dropped a frame from {}: {}", packet.peer(), e.getMessage());
    }
  }
}
