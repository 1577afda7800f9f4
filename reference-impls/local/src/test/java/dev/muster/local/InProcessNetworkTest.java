package dev.muster.local;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class InProcessNetworkTest {
  private static final Address ONE = Address.node("one");
  private static final Address TWO = Address.node("two");

  private final InProcessNetwork network = new InProcessNetwork();

  private final class Peer implements Transport.Receiver {
    final List<Packet> packets = new ArrayList<>();
    final List<Address> reachable = new ArrayList<>();
    final Transport transport;
    boolean accepting = true;

    Peer(Address self) {
      transport = network.transport(self);
      transport.open(this);
    }

    boolean send(Address to) {
      return transport.send(Packet.of(to, Packet.Lane.BULK, new byte[] {7}));
    }

    @Override
    public boolean receive(Packet packet) {
      return accepting && packets.add(packet);
    }

    @Override
    public void reachable(Address peer) {
      reachable.add(peer);
    }
  }

  @Test
  void saysSoWhenEitherEndIsAwayOrThePeerRefuses() {
    Peer one = new Peer(ONE);
    assertThat(one.send(TWO)).isFalse();
    Peer two = new Peer(TWO);
    two.accepting = false;
    assertThat(one.send(TWO)).isFalse();
    one.transport.close();
    assertThat(two.send(ONE)).isFalse();
    two.accepting = true;
    assertThat(one.send(TWO)).isFalse();
  }

  @Test
  void introducesAgentsToTheControllerWhoeverComesFirstButNotToEachOther() {
    Peer one = new Peer(ONE);
    Peer controller = new Peer(Address.CONTROLLER);
    Peer two = new Peer(TWO);
    assertThat(controller.reachable).containsExactly(ONE, TWO);
    assertThat(one.reachable).containsExactly(Address.CONTROLLER);
    assertThat(two.reachable).containsExactly(Address.CONTROLLER);
  }

  @Test
  void anAddressIsFreeAgainOnlyOnceItsHolderHasClosed() {
    Peer first = new Peer(ONE);
    assertThatThrownBy(() -> new Peer(ONE)).hasMessage("one is already on this network");
    first.transport.close();
    Peer second = new Peer(ONE);
    first.transport.close();
    assertThat(new Peer(TWO).send(ONE)).isTrue();
    assertThat(second.packets).hasSize(1);
  }
}
