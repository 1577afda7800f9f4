package dev.muster.sim.replay;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A perfect link between the controller and one agent, whose answers can be held back. */
final class Cable {
  final End controller = new End(Address.CONTROLLER);
  final End agent;

  private final List<Packet> held = new ArrayList<>();
  private boolean holding;

  Cable(String node) {
    agent = new End(Address.node(node));
  }

  void hold() {
    holding = true;
  }

  void release() {
    holding = false;
    held.forEach(controller::deliver);
    held.clear();
  }

  final class End implements Transport {
    private final Address address;
    private @Nullable Receiver receiver;

    private End(Address address) {
      this.address = address;
    }

    @Override
    public void open(Receiver receiver) {
      this.receiver = receiver;
    }

    @Override
    public boolean send(Packet packet) {
      Packet arriving = Packet.of(address, packet.lane(), packet.bytes());
      if (this == controller) {
        return agent.deliver(arriving);
      }
      return holding ? held.add(arriving) : controller.deliver(arriving);
    }

    @Override
    public void close() {
      receiver = null;
    }

    private boolean deliver(Packet packet) {
      return receiver != null && receiver.receive(packet);
    }
  }
}
