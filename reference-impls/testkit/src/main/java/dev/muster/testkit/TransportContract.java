package dev.muster.testkit;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Packet.Lane;
import dev.muster.api.spi.Transport;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * What Muster relies on in a {@link Transport}.
 *
 * <p><b>What it calls.</b> It opens up to three ends at a time, as the controller, as nodes and as
 * clients, and sends random bytes between them. Give it a network of its own, not a cluster's. A
 * packet that is lost is sent again.
 */
public abstract class TransportContract extends Contract {
  private static final Address ONE = Address.node(SampleJob.node(1).name());
  private static final Address TWO = Address.node(SampleJob.node(2).name());

  /** For subclasses. */
  protected TransportContract() {}

  /**
   * A new end, not yet open, of the one network that this check uses. The controller's is asked for
   * first, and each is opened before the next is asked for. An address comes again only after its
   * end was closed. A transport may give a client an {@link Address#instance()} of its own choice.
   */
  protected abstract Transport newTransport(Address self) throws Exception;

  @Test
  void aNodeAndTheControllerTalkOnEveryLane() {
    TransportEnd controller = open(Address.CONTROLLER);
    talk(open(ONE), controller, "A node and the controller must reach each other on every lane.");
  }

  @Test
  void agentsTalkToEachOtherIfItSaysSo() {
    TransportEnd controller = open(Address.CONTROLLER);
    assumeTrue(
        rule("It is asked on the loop.")
            .call("connectsAgents()", controller.transport::connectsAgents),
        "it does not connect agents");
    talk(
        open(ONE), open(TWO), "If agents cannot reach each other, connectsAgents() must be false.");
  }

  @Test
  void clientsAreKnownByRoleAndNameAndToldApart() {
    TransportEnd controller = open(Address.CONTROLLER);
    String advice = "Keep a client's role, name and instance: one person may have several clients.";
    TransportEnd first = open(Address.user("ann", 1));
    Address firstAs = talk(first, controller, advice);
    TransportEnd second = open(Address.user("ann", Long.MIN_VALUE));
    Address secondAs = talk(second, controller, advice);
    rule(advice).require(!firstAs.equals(secondAs), "Two clients arrive under one address");
    controller.deliver(first, firstAs, Lane.CONTROL, TransportEnd.noise(16), rule(advice));
    closeNow(second.transport);
    talk(open(Address.administrator("ann", 3)), controller, advice);
  }

  @Test
  void packetsOfEverySizeArriveUnchangedAndStaySo() {
    TransportEnd controller = open(Address.CONTROLLER);
    TransportEnd node = open(ONE);
    Rule rule = rule("Carry any bytes, up to Packet.MAX_BYTES, whole and unchanged.");
    List<byte[]> sent = new ArrayList<>();
    for (int size : List.of(1, 255, 65_535, 65_536, 65_537, Packet.MAX_BYTES, 16)) {
      byte[] bytes = TransportEnd.noise(size);
      sent.add(bytes);
      node.deliver(controller, Address.CONTROLLER, Lane.CONTROL, bytes, rule);
    }
    byte[] next = TransportEnd.noise(16);
    node.deliver(controller, Address.CONTROLLER, Lane.CONTROL, next, rule);
    rule("Muster reads a packet after receive() has returned, so each needs an array of its own.")
        .require(
            sent.stream().allMatch(bytes -> controller.find(bytes).isPresent()),
            "A packet changed after it was received");
  }

  @Test
  void bothLanesSendAtOnce() {
    TransportEnd controller = open(Address.CONTROLLER);
    TransportEnd node = open(ONE);
    Rule rule = rule("Two threads send at once, one on each lane, and their bytes must not mix.");
    rule.atOnce(
        2,
        thread -> {
          Lane lane = thread == 0 ? Lane.CONTROL : Lane.BULK;
          for (int i = 0; i < 25; i++) {
            node.deliver(controller, Address.CONTROLLER, lane, TransportEnd.noise(20_000), rule);
          }
        });
  }

  @Test
  void bulkThatIsRefusedHoldsUpNeitherTheSenderNorControl() {
    TransportEnd controller = open(Address.CONTROLLER);
    TransportEnd node = open(ONE);
    talk(node, controller, "A node and the controller must reach each other on every lane.");
    controller.refusesBulk = true;
    Packet bulk = Packet.of(Address.CONTROLLER, Lane.BULK, TransportEnd.noise(1 << 20));
    for (int i = 0; i < 64; i++) {
      node.send(bulk);
    }
    Rule rule = rule("Heartbeats must get past bulk data: give each lane a queue of its own.");
    node.deliver(controller, Address.CONTROLLER, Lane.CONTROL, TransportEnd.noise(16), rule);
    controller.refusesBulk = false;
    rule = rule("A receiver that has refused packets takes them again later: keep offering.");
    node.deliver(controller, Address.CONTROLLER, Lane.BULK, TransportEnd.noise(16), rule);
  }

  @Test
  void aPeerThatIsAwayHoldsUpNobodyAndIsReachedOnceItComes() {
    TransportEnd controller = open(Address.CONTROLLER);
    TransportEnd node = open(ONE);
    for (Lane lane : Lane.values()) {
      controller.send(Packet.of(TWO, lane, TransportEnd.noise(16)));
      node.send(Packet.of(TWO, lane, TransportEnd.noise(16)));
    }
    talk(node, controller, "A packet for a peer that is away must not hold up the others.");
    talk(open(TWO), controller, "A peer that was away must be reached once it is there.");
  }

  @Test
  void aNodeThatRestartsIsReachedAgain() {
    TransportEnd controller = open(Address.CONTROLLER);
    TransportEnd old = open(ONE);
    String advice = "After a node's restart, packets must go to its new end.";
    talk(old, controller, advice);
    closeNow(old.transport);
    byte[] late = TransportEnd.noise(16);
    controller.send(Packet.of(ONE, Lane.CONTROL, late));
    rule("Stop delivering in close().")
        .never(() -> old.find(late).isPresent(), "A packet was delivered to a closed end");
    talk(open(ONE), controller, advice);
  }

  @Test
  void aControllerThatRestartsIsReachedAgain() {
    TransportEnd old = open(Address.CONTROLLER);
    TransportEnd node = open(ONE);
    String advice = "Muster never opens a transport again, so it must reconnect by itself.";
    talk(node, old, advice);
    closeNow(old.transport);
    talk(node, open(Address.CONTROLLER), advice);
  }

  private TransportEnd open(Address self) {
    TransportEnd end =
        new TransportEnd(this, self, make("newTransport(" + self + ")", () -> newTransport(self)));
    rule("It must not wait for peers, which may come later.")
        .run("open()", () -> end.transport.open(end));
    return end;
  }

  /** A question and its answer on each lane. Returns the address under which the caller arrives. */
  private Address talk(TransportEnd caller, TransportEnd callee, String advice) {
    Address as = caller.address;
    for (Lane lane : Lane.values()) {
      as = say(caller, callee, callee.address, lane, advice);
      say(callee, caller, as, lane, advice);
    }
    return as;
  }

  private Address say(TransportEnd from, TransportEnd to, Address as, Lane lane, String advice) {
    Packet packet = from.deliver(to, as, lane, TransportEnd.noise(16), rule(advice));
    Address sender = packet.peer();
    rule("The peer() of a received packet is its sender, whose role and name Muster trusts.")
        .require(
            sender.role() == from.address.role() && sender.name().equals(from.address.name()),
            "A packet from " + from.address + " arrived as from " + sender);
    rule("Carry the lane with the packet: it decides which loop handles it.")
        .require(packet.lane() == lane, "A " + lane + " packet arrived as " + packet.lane());
    return sender;
  }
}
