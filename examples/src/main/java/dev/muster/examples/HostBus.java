package dev.muster.examples;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Stands for a host's own messaging. One that left the JVM would have to authenticate senders. */
final class HostBus {
  private final Map<Address, Transport.Receiver> receivers = new ConcurrentHashMap<>();

  Transport transport(Address self) {
    return new Transport() {
      @Override
      public void open(Receiver receiver) {
        receivers.put(self, receiver);
        // Optional: it spares those who wait for this end a retry interval.
        receivers.forEach(
            (peer, theirs) -> {
              if (!peer.equals(self)) {
                theirs.reachable(self);
                receiver.reachable(peer);
              }
            });
      }

      @Override
      public boolean send(Packet packet) {
        Receiver theirs = receivers.get(packet.peer());
        return theirs != null && theirs.receive(Packet.of(self, packet.lane(), packet.bytes()));
      }

      @Override
      public void close() {
        receivers.remove(self);
      }
    };
  }
}
