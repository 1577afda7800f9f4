package dev.muster.netty;

import static dev.muster.api.spi.Packet.Lane.BULK;
import static dev.muster.api.spi.Packet.Lane.CONTROL;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class DeliveryTest extends NetworkTestBase {
  @BeforeEach
  void start() {
    startController();
  }

  @Test
  void aNodeAndTheControllerTalkFromTheFirstMomentAndLogNothing() throws Exception {
    End node = node("n1");
    node.talkTo(controller);
    assertThat(node.address()).isEqualTo(Address.node("n1"));
    assertThat(controller.address()).isEqualTo(Address.CONTROLLER);
    assertThat(controller.transport.listenAddress().getAddress().isLoopbackAddress()).isTrue();
    node.awaitBothLanes(Address.CONTROLLER);
    controller.awaitBothLanes(node.address());
    node.close();
    controller.close();
    assertThat(node.warnings).isEmpty();
    assertThat(controller.warnings).isEmpty();
  }

  @Test
  void clientsAreKnownByTheirCertificateAndToldApartByInstance() throws Exception {
    Credentials ann = authority.issueUser("ann");
    End first = open(dialling(ann));
    End second = open(dialling(ann));
    End boss = open(dialling(authority.issueAdministrator("ann")));
    assertThat(first.address())
        .isEqualTo(Address.user("ann", first.address().instance()))
        .isNotEqualTo(second.address());
    assertThat(boss.address()).isEqualTo(Address.administrator("ann", boss.address().instance()));
    for (End client : List.of(first, second, boss)) {
      client.talkTo(controller);
    }
  }

  @Test
  void aNodeCannotGiveItselfAnInstance() throws Exception {
    closeLater(RawPeer.greeted(authority.issueNode("n1"), controller, 42)).write(RawPeer.frame(""));
    controller.hear(Address.node("n1"), CONTROL, "");
  }

  @Test
  void nodesAreDialledOnDemandAndAnswerOverTheSameConnection() throws Exception {
    End target = node("target");
    End caller = node("caller");
    directory.remove("caller");
    caller.talkTo(target);
    open(dialling(authority.issueUser("ann"))).talkTo(target);
  }

  @Test
  void aHostNameIsLookedUp() throws Exception {
    InetSocketAddress bound = controller.transport.listenAddress();
    String host = bound.getAddress().getHostAddress();
    open(dialling(authority.issueUser("ann"))
            .controller(InetSocketAddress.createUnresolved(host, bound.getPort())))
        .talkTo(controller);
  }

  @Test
  void nodesThatAllDialEachOtherAtOnceLoseNothingAndShareTheirThreads() throws Exception {
    List<End> nodes = IntStream.range(0, 5).mapToObj(i -> node("n" + i)).toList();
    for (int round = 0; round < 2; round++) {
      nodes.forEach(from -> nodes.forEach(to -> from.say(to.address(), CONTROL, "hello")));
      for (End node : nodes) {
        List<Address> senders = new ArrayList<>();
        while (senders.size() < nodes.size()) {
          senders.add(End.next(node.packets).peer());
        }
        assertThat(senders).hasSameElementsAs(nodes.stream().map(End::address).toList());
      }
    }
    assertThat(networkThreads()).hasSizeBetween(1, 8);
  }

  @Test
  void packetsAtTheEdgesOfAFrameArriveAndTheLimitIsKept() throws Exception {
    End node = node("n1");
    SplittableRandom random = new SplittableRandom(1);
    for (int size : new int[] {0, 16_380, 65_536, 0}) {
      byte[] bytes = new byte[size];
      random.nextBytes(bytes);
      assertThat(node.send(Address.CONTROLLER, BULK, bytes)).isTrue();
      assertThat(Arrays.mismatch(End.next(controller.packets).bytes(), bytes)).isEqualTo(-1);
    }
    assertThatThrownBy(() -> node.send(Address.CONTROLLER, BULK, new byte[Packet.MAX_BYTES + 1]))
        .hasMessageContaining("at most 67108864 bytes");
  }

  @Test
  void severalThreadsMaySendAtOnce() throws Exception {
    End node = node("n1");
    IntStream.range(0, 10_000).parallel().forEach(i -> node.say(Address.CONTROLLER, BULK, "" + i));
    BitSet seen = new BitSet();
    for (int i = 0; i < 10_000; i++) {
      seen.set(Integer.parseInt(new String(End.next(controller.packets).bytes(), UTF_8)));
    }
    assertThat(seen.cardinality()).isEqualTo(10_000);
  }

  @Test
  void aBlockedBulkLanePushesBackLeavesControlAloneAndLosesNothing() throws Exception {
    End node = node("n1");
    node.awaitBothLanes(Address.CONTROLLER);
    controller.blocked = BULK;
    int sent = 0;
    while (node.send(Address.CONTROLLER, BULK, ByteBuffer.allocate(1 << 20).putInt(sent).array())) {
      assertThat(++sent).as("mebibytes taken").isLessThan(200);
    }
    End.next(controller.refusals);

    node.say(Address.CONTROLLER, CONTROL, "urgent");
    controller.hear(node.address(), CONTROL, "urgent");

    controller.blocked = null;
    assertThat(End.next(node.reachable)).isEqualTo(Address.CONTROLLER);
    node.say(Address.CONTROLLER, BULK, "last");
    for (int i = 0; i < sent; i++) {
      assertThat(ByteBuffer.wrap(End.next(controller.packets).bytes()).getInt()).isEqualTo(i);
    }
    controller.hear(node.address(), BULK, "last");
  }

  /** So far apart, their sender writes them itself, until the socket takes only a part of one. */
  @Test
  void smallPacketsThatFillTheSocketOneByOneStayWholeAndInOrder() throws Exception {
    End node = node("n1");
    node.talkTo(controller);
    controller.blocked = BULK;
    int sent = 0;
    while (node.send(
        Address.CONTROLLER,
        BULK,
        ByteBuffer.allocate(DirectWriter.MAX_BYTES).putInt(sent).array())) {
      sent++;
      LockSupport.parkNanos(DirectWriter.Buffers.PAUSE_NANOS);
    }
    controller.blocked = null;
    for (int i = 0; i < sent; i++) {
      assertThat(ByteBuffer.wrap(End.next(controller.packets).bytes()).getInt()).isEqualTo(i);
    }
    assertThat(controller.warnings).isEmpty();
  }

  @Test
  void aPeerThatIsAwayIsRefusedAtOnce() {
    End node = node("n1");
    byte[] bytes = new byte[1];
    assertThat(controller.send(Address.node("absent"), CONTROL, bytes)).isFalse();
    assertThat(node.send(Address.node("absent"), CONTROL, bytes)).isFalse();
    assertThat(node.send(Address.user("ann", 1), BULK, bytes)).isFalse();
    node.close();
    assertThat(node.send(Address.CONTROLLER, CONTROL, bytes)).isFalse();
  }

  @Test
  void whatWasSentJustBeforeClosingArrives() throws Exception {
    End node = node("n1");
    node.talkTo(controller);
    node.say(Address.CONTROLLER, CONTROL, "stopping");
    node.close();
    controller.hear(node.address(), CONTROL, "stopping");
  }

  @Test
  void endsThatKnowOnlyTheControllerFindANodeWhereverItListens() throws Exception {
    End client = knowingOnlyTheController(authority.issueUser("ann"));
    End worker = knowingOnlyTheController(authority.issueNode("worker"));
    for (int start = 0; start < 2; start++) {
      try (End node = node("n1")) {
        node.talkTo(controller);
        reach(client, node);
        reach(worker, node);
      }
    }
    assertThat(client.send(Address.node("absent"), CONTROL, new byte[0])).isFalse();
  }

  private End knowingOnlyTheController(Credentials key) {
    NettyTransport.Builder builder =
        NettyTransport.builder(key).controller(controller.transport.listenAddress());
    return open(key.role() == Address.Role.NODE ? builder.listen(0) : builder);
  }

  private static void reach(End from, End node) throws InterruptedException {
    Packet heard = null;
    for (int tries = 0;
        tries < 1000 && (heard == null || !heard.peer().equals(from.address()));
        tries++) {
      from.send(node.address(), CONTROL, new byte[0]);
      heard = node.packets.poll(20, TimeUnit.MILLISECONDS);
    }
    assertThat(heard).extracting(Packet::peer).isEqualTo(from.address());
  }

  @Test
  void treesNeedNodeAddresses() {
    assertThat(controller.transport.connectsAgents()).isFalse();
    assertThat(controllerBuilder().nodeAddresses(name -> Optional.empty()).build().connectsAgents())
        .isTrue();
  }

  @Test
  void mistakesInTheSetUpAreNamed() {
    InetSocketAddress taken = controller.transport.listenAddress();
    assertThatThrownBy(() -> open(controllerBuilder().listen(taken)))
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContainingAll("the controller cannot listen on", ":" + taken.getPort());
    Credentials ann = authority.issueUser("ann");
    assertThatThrownBy(() -> NettyTransport.builder(ann).build())
        .hasMessage("user ann needs the controller's address");
    assertThatThrownBy(() -> NettyTransport.builder(ann).listen(0))
        .hasMessageContaining("clients do not listen");
    Credentials expired = authority.issue(ann.identity(), Instant.now().minusSeconds(60));
    assertThatThrownBy(() -> open(dialling(expired)))
        .hasMessage("the credentials of user ann expired at " + expired.expiry());
  }
}
