package dev.muster.core.controller.node;

import static java.util.Objects.requireNonNull;

import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.Heartbeat;
import dev.muster.core.shared.protocol.Probe;
import dev.muster.core.shared.protocol.Refusal;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides whether a new agent may take a node's name from the registered one.
 *
 * <p>Neither a boot id nor a journal tells a successor from a clone, so the registered agent is
 * asked. If it echoes a token that was issued after the new agent was heard, both are alive, and
 * the new one is refused. Once it is taken for gone, the new one has to echo a later token still,
 * because a heartbeat may be the late word of an agent that has died since.
 */
final class Claims {
  private static final Logger LOG = LoggerFactory.getLogger(Claims.class);

  /** Beyond this many for one node, the oldest is dropped, and its agent has to ask again. */
  private static final int MAX_CLAIMS = 8;

  /** The retry intervals that a registered agent has to answer in. */
  private static final int RETRIES_TO_ANSWER = 4;

  /** The same for one that has yet to find a controller that has restarted. */
  private static final int RETRIES_TO_RECONNECT = 20;

  /** One new agent's claim to the name. */
  static final class Claim {
    final long since;
    private final String bootId;
    private long token;
    private Timer timer = Timer.NONE;

    /** Counted in retry intervals, so that a pause of the controller is held against nobody. */
    private long waited;

    /** Whether the registered agent is taken for gone. */
    boolean granted;

    private Claim(long since, String bootId) {
      this.since = since;
      this.bootId = bootId;
    }
  }

  private final NodeLifecycle lifecycle;
  private final Machine machine;
  private final long epoch;

  Claims(NodeLifecycle lifecycle, long epoch) {
    this.lifecycle = lifecycle;
    this.machine = lifecycle.machine;
    this.epoch = epoch;
  }

  static Sender.Standing standing(Session session, Heartbeat beat) {
    if (beat.instance() == session.refused) {
      return Sender.Standing.REFUSED;
    }
    Claim claim = session.claims.isEmpty() ? null : session.claims.get(beat.instance());
    return claim != null && claim.granted && beat.echo() >= claim.token
        ? Sender.Standing.ADMITTED
        : Sender.Standing.UNDECIDED;
  }

  static void dropAll(Node node) {
    List.copyOf(node.session.claims.keySet()).forEach(instance -> drop(node, instance));
  }

  /** Answers a heartbeat of another agent than the registered one, which is not admitted. */
  void answer(Node node, Heartbeat beat) {
    Session session = node.session;
    Claim claim = session.claims.get(beat.instance());
    if (beat.instance() == session.refused) {
      sendRefusal(node);
    } else if (claim == null) {
      session.knocking = true;
      open(node, beat);
    } else if (claim.granted) {
      machine.send(node.address, new Probe(claim.token).frame());
    }
  }

  /** Takes a new heartbeat of the registered agent. */
  void heard(Node node, Heartbeat beat) {
    Session session = node.session;
    if (session.claims.isEmpty() || session.leaving) {
      return;
    }
    for (long instance : List.copyOf(session.claims.keySet())) {
      Claim claim = session.claims.get(instance);
      if (claim != null && claim.granted) {
        drop(node, instance);
      } else if (claim != null && beat.echo() >= claim.token) {
        drop(node, instance);
        refuse(node, instance, claim);
      }
    }
  }

  /** When the registered agent will be taken for gone, if it stays silent. */
  long deadline(Node node, Claim claim) {
    return machine.now() + Math.max(0, patience(node) - claim.waited);
  }

  private void open(Node node, Heartbeat beat) {
    Session session = node.session;
    Claim claim = new Claim(machine.now(), beat.bootId());
    boolean gone = isGone(node, claim);
    if (!gone && beat.echo() <= session.id) {
      lifecycle.probes.send(node); // It has yet to show that it is no earlier agent's late word.
      return;
    }
    if (session.claims.size() == MAX_CLAIMS) {
      drop(node, session.claims.keySet().iterator().next());
    }
    session.claims.put(beat.instance(), claim);
    if (gone) {
      grant(node, claim);
    } else {
      claim.token = lifecycle.probes.nextToken();
      lifecycle.watch(node); // The node is not to go DOWN for the time that this takes.
      ask(node, claim);
    }
  }

  private void ask(Node node, Claim claim) {
    machine.send(node.address, new Probe(claim.token, true).frame());
    long pause = Math.min(machine.config().retryInterval().toNanos(), patience(node));
    claim.timer =
        machine
            .loop()
            .after(
                pause,
                () -> {
                  claim.waited += pause;
                  if (claim.waited >= patience(node) || isGone(node, claim)) {
                    grant(node, claim);
                  } else {
                    ask(node, claim);
                  }
                });
  }

  private void grant(Node node, Claim claim) {
    claim.granted = true;
    claim.token = lifecycle.probes.nextToken();
    machine.send(node.address, new Probe(claim.token).frame());
  }

  /** Whether there is no need to ask: the transport knows, or the agent was about to go. */
  private boolean isGone(Node node, Claim claim) {
    boolean booted = Sender.showsBoot(requireNonNull(node.session.bootId), claim.bootId, true);
    boolean expected = node.session.leaving || (booted && node.reboot.state().expectsBoot());
    return machine.ends(node.address).orElse(expected ? 1 : 2) < 2;
  }

  /** An agent that is known to be connected may only be busy, and has the longest. */
  private long patience(Node node) {
    long most = machine.config().nodeTimeout().toNanos() / 2;
    int retries = node.session.lastHeartbeat == 0 ? RETRIES_TO_RECONNECT : RETRIES_TO_ANSWER;
    return machine.ends(node.address).orElse(0) > 1
        ? most
        : Math.min(most, retries * machine.config().retryInterval().toNanos());
  }

  private void refuse(Node node, long instance, Claim claim) {
    String boot = claim.bootId.isEmpty() ? "no boot id" : "the boot id " + Text.line(claim.bootId);
    String conflict =
        "name conflict: a second agent, with "
            + boot
            + ", was refused, because the registered agent still answers";
    LOG.warn("{} has a {}", node.name(), conflict);
    node.note(conflict);
    node.session.refused = instance;
    sendRefusal(node);
  }

  private void sendRefusal(Node node) {
    String reason =
        "another agent is registered as "
            + node.name()
            + " and still answers; stop that one first, or give this node a name of its own";
    machine.send(
        node.address,
        new Refusal(epoch, node.session.refused, node.session.lineage, reason).frame());
  }

  private static void drop(Node node, long instance) {
    Claim claim = node.session.claims.remove(instance);
    if (claim != null) {
      claim.timer.cancel();
    }
  }
}
