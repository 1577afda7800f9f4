package dev.muster.local;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** An in-process network on which one node's incoming packets can be held up. */
final class SlowNetwork {
  private final InProcessNetwork network = new InProcessNetwork();
  private final Address slow;
  private final List<Runnable> held = new ArrayList<>();
  private boolean holding;

  SlowNetwork(String slowNode) {
    slow = Address.node(slowNode);
  }

  synchronized void hold() {
    holding = true;
  }

  synchronized void release() {
    holding = false;
    held.forEach(Runnable::run);
    held.clear();
  }

  synchronized void releaseLastFirst() {
    Collections.reverse(held);
    release();
  }

  private synchronized boolean sendToSlow(Transport via, Packet packet) {
    return holding ? held.add(() -> via.send(packet)) : via.send(packet);
  }

  Transport transport(Address self) {
    Transport direct = network.transport(self);
    return new Transport() {
      @Override
      public void open(Receiver receiver) {
        direct.open(receiver);
      }

      @Override
      public boolean send(Packet packet) {
        return packet.peer().equals(slow) ? sendToSlow(direct, packet) : direct.send(packet);
      }

      @Override
      public void close() {
        direct.close();
      }
    };
  }
}
