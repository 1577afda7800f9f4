package dev.muster.core.controller.node;

import dev.muster.api.NodePhase;
import dev.muster.core.shared.loop.Repeater;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.protocol.Condition;
import dev.muster.core.shared.protocol.Heartbeat;
import dev.muster.core.shared.protocol.NodeWait;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Probe;
import dev.muster.core.shared.wire.Frame;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The controller's side of its conversation with a node's present agent. */
final class Session {
  private final Node node;

  /** The token that was current at registration; 0 before the first. */
  long id;

  long instance;
  long lineage;

  /** Null until an agent has registered, and empty if its host gave none. */
  @Nullable String bootId;

  long lastHeartbeat;
  long configVersion;
  Condition condition = Condition.UNKNOWN;
  String storeFailure = "";
  long lastPulseWithChange;

  /** Whether a new agent has been heard in this phase, and has yet to prove that it is alive. */
  boolean knocking;

  /** Whether the agent has said that it is going. */
  boolean leaving;

  /** How many nanoseconds it has asked to be waited for, since it leaves processes running. */
  private long absence;

  /** Until when the next agent may be catching up on the orders of that time. */
  private long catchesUpBy = Long.MIN_VALUE;

  /** The token that the prober asks the agent to echo. */
  private long probe;

  /** Whether the node takes no work until that echo, because its health is in doubt. */
  boolean awaitsProof;

  /** Whether an echo is awaited, and no agent knew the id when it was asked for. */
  private boolean idIsProof;

  private @Nullable Repeater prober;
  long noticesHandled;

  /** Few nodes ever have any, so the others share an empty map. */
  NavigableMap<Long, Optional<Notice>> earlyNotices = Collections.emptyNavigableMap();

  /** Attempts that the agent brought along and this controller knows nothing of. */
  Set<Long> strays = Set.of();

  List<NodeWait> waits = List.of();
  long waitsHeardAt;

  record Stored(
      @Nullable String bootId,
      long instance,
      long lineage,
      long noticesHandled,
      boolean canReboot,
      Set<Long> strays,
      boolean leaving,
      long absence) {}

  Session(Node node) {
    this.node = node;
  }

  boolean isSettled() {
    return !awaitsProof && strays.isEmpty();
  }

  /** Asks the agent, once, for a heartbeat that cannot be an old one. */
  void probeOnce() {
    node.send(new Probe(node.lifecycle.nextToken()).frame());
  }

  /** Asks until the answer comes or the node goes down. */
  void insist() {
    stopRepeating();
    probe = node.lifecycle.nextToken();
    idIsProof = false;
    keepAsking();
  }

  private void keepAsking() {
    Frame frame = new Probe(probe).frame();
    prober = new Repeater(node.machine(), () -> node.send(frame));
    prober.start();
    node.send(frame);
  }

  private void stopRepeating() {
    if (prober != null) {
      prober.stop();
      prober = null;
    }
  }

  /**
   * As {@link #demandProof}, for an agent that has yet to connect and learn the session's new id.
   * It beats when it has done each, and the second is as good as an echo, so it is asked only if it
   * is slow.
   */
  void awaitConnection() {
    awaitsProof = true;
    probe = node.lifecycle.nextToken();
    idIsProof = true;
  }

  /** Not every transport tells an agent of a new controller. */
  void probeIfUnheard() {
    if (idIsProof && lastHeartbeat == 0) {
      node.send(new Probe(probe).frame());
    }
  }

  /** Only the agents that are slow to connect cost a timer each. */
  void insistIfUnproven() {
    if (idIsProof && prober == null) {
      keepAsking();
    }
  }

  /** As {@link #insist}, and the node takes no work until it has answered. */
  void demandProof() {
    awaitsProof = true;
    insist();
  }

  /** No echo is asked for any more, so none may be waited for. */
  void stopProbing() {
    awaitsProof = false;
    idIsProof = false;
    stopRepeating();
  }

  /** The registered agent, or null if there has never been one. */
  Sender.@Nullable Agent agent() {
    return bootId == null ? null : new Sender.Agent(instance, lineage, bootId);
  }

  /** Makes the sender of this heartbeat the registered agent. */
  void register(Heartbeat beat, boolean keepsJobs) {
    id = node.lifecycle.nextToken();
    instance = beat.instance();
    lineage = beat.lineage();
    bootId = beat.bootId();
    lastHeartbeat = 0;
    lastPulseWithChange = 0;
    knocking = false;
    leaving = false;
    if (absence != 0) {
      absence = 0;
      catchesUpBy = node.machine().now() + node.machine().config().nodeTimeout().toNanos();
    }
    stopProbing(); // It comes up only after it has answered a pulse, which is proof enough.
    if (!keepsJobs) {
      noticesHandled = 0;
      earlyNotices = Collections.emptyNavigableMap();
      setStrays(beat.attempts());
    }
    node.store();
  }

  /** Takes in a heartbeat of the registered agent. A healthy one changes nothing that is stored. */
  void heard(Heartbeat beat, long now) {
    boolean straysLeft = !strays.isEmpty() && strays.retainAll(new HashSet<>(beat.attempts()));
    if (straysLeft || condition.canReboot() != beat.condition().canReboot()) {
      node.store();
    }
    lastHeartbeat = beat.serial();
    configVersion = beat.session() == id ? beat.configVersion() : 0;
    condition = beat.condition();
    storeFailure = beat.storeFailure();
    waits = beat.waits();
    waitsHeardAt = now;
    if ((prober != null || idIsProof)
        && (beat.echo() >= probe || (idIsProof && beat.session() == id))) {
      stopProbing();
    }
  }

  void keepEarly(long serial, Optional<Notice> notice) {
    if (earlyNotices.isEmpty()) {
      earlyNotices = new TreeMap<>();
    }
    earlyNotices.put(serial, notice);
  }

  /** Unless the count is stored, a controller that restarts may handle these notices again. */
  void handledUpTo(long serial, boolean store) {
    if (serial > noticesHandled && store) {
      node.store();
    }
    noticesHandled = Math.max(noticesHandled, serial);
  }

  /** Few nodes ever have any, so the others share an empty set. */
  private void setStrays(Collection<Long> attempts) {
    strays = attempts.isEmpty() ? Set.of() : new HashSet<>(attempts);
  }

  boolean dropStray(long attempt) {
    boolean dropped = !strays.isEmpty() && strays.remove(attempt);
    if (dropped) {
      node.store();
    }
    return dropped;
  }

  void agentLeaving(long announced) {
    leaving = true;
    absence = Math.max(absence, announced);
    node.store();
  }

  /** How many nanoseconds of silence the node is allowed beyond the node timeout. */
  long absence() {
    return node.phase() == NodePhase.STARTING ? absence : 0;
  }

  /** Whether it is no fault of the node's that an order is unconfirmed. */
  boolean isExcused() {
    return absence() != 0 || node.machine().now() < catchesUpBy;
  }

  Stored stored() {
    return new Stored(
        bootId, instance, lineage, noticesHandled, condition.canReboot(), strays, leaving, absence);
  }

  void restore(Stored stored) {
    bootId = stored.bootId;
    instance = stored.instance;
    lineage = stored.lineage;
    noticesHandled = stored.noticesHandled;
    condition = new Condition(false, stored.canReboot, List.of(), 0, Change.Stage.ENDED, List.of());
    setStrays(stored.strays);
    leaving = stored.leaving;
    absence = stored.absence;
  }
}
