package dev.muster.core.controller.node;

import dev.muster.core.shared.loop.Repeater;
import dev.muster.core.shared.loop.Silence;
import dev.muster.core.shared.loop.Timers;
import dev.muster.core.shared.protocol.Condition;
import dev.muster.core.shared.protocol.NodeWait;
import dev.muster.core.shared.protocol.Notice;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The controller's side of its conversation with a node's present agent. */
final class Session {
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
  long lastPulseSeen;
  long lastPulseWithChange;

  /** Whether a new agent has been heard in this phase, and has yet to prove that it is alive. */
  boolean knocking;

  /** Whether the agent has said that it is going. */
  boolean leaving;

  /** The other agents that want the node's name, by instance. */
  final Map<Long, Claims.Claim> claims = new LinkedHashMap<>(0);

  /** The instance that was last refused the name. */
  long refused;

  /** A token that the agent has yet to echo; 0 if none. */
  long probe;

  /** Whether the node takes no work until that echo, because its health is in doubt. */
  boolean awaitsProof;

  @Nullable Repeater prober;
  long noticesHandled;
  final NavigableMap<Long, Optional<Notice>> earlyNotices = new TreeMap<>();

  /** Attempts that the agent brought along and this controller knows nothing of. */
  final Set<Long> strays = new HashSet<>();

  List<NodeWait> waits = List.of();
  long waitsHeardAt;

  boolean isSettled() {
    return !awaitsProof && strays.isEmpty();
  }

  /** No echo is asked for any more, so none may be waited for. */
  void stopProbing() {
    awaitsProof = false;
    stopRepeatingProbe();
  }

  void stopRepeatingProbe() {
    probe = 0;
    if (prober != null) {
      prober.stop();
      prober = null;
    }
  }

  /** Waits for an agent to register. One that has knocked in that time earns another wait. */
  Silence awaitAgent(Timers timers, Duration timeout, Runnable waitAgain, Runnable giveUp) {
    return Silence.after(
        timers,
        timeout,
        () -> {
          if (knocking) {
            knocking = false;
            waitAgain.run();
          } else {
            giveUp.run();
          }
        });
  }
}
