package dev.muster.core.controller.node;

import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Repeater;
import dev.muster.core.shared.protocol.Probe;
import dev.muster.core.shared.wire.Frame;

/**
 * Asks agents for a heartbeat that cannot be an old one, and hands out the tokens that prove it.
 */
final class Probes {
  private final Machine machine;
  private long lastToken;

  Probes(Machine machine, long firstToken) {
    this.machine = machine;
    this.lastToken = firstToken;
  }

  long lastToken() {
    return lastToken;
  }

  long nextToken() {
    return ++lastToken;
  }

  /** Asks once. */
  void send(Node node) {
    machine.send(node.address, new Probe(nextToken()).frame());
  }

  /** As {@link #insist}, and the node takes no work until it has answered. */
  void demandProof(Node node) {
    node.session.awaitsProof = true;
    insist(node);
  }

  /** Asks until the answer comes or the node goes down. */
  void insist(Node node) {
    Session session = node.session;
    session.stopRepeatingProbe();
    session.probe = nextToken();
    Frame frame = new Probe(session.probe).frame();
    session.prober = new Repeater(machine, () -> machine.send(node.address, frame));
    session.prober.start();
    machine.send(node.address, frame);
  }
}
