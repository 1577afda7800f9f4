package dev.muster.slurm.conf;

import dev.muster.api.ClusterConfig;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The flags of {@code HealthCheckNodeState}, which say when a node is checked at intervals. */
final class HealthCheckStates {
  private final Set<String> states = new HashSet<>();

  static void declare() {
    Keys<Settings> flags =
        ClusterKeys.KEYS.flags("HealthCheckNodeState", s -> s.healthChecks.states.clear());
    for (String state :
        List.of("ALLOC", "ANY", "IDLE", "MIXED", "NONDRAINED_IDLE", "REBOOT_ONLY", "START_ONLY")) {
      flags.add(state, (s, v) -> s.healthChecks.states.add(state));
    }
    flags.ignore("CYCLE");
    ClusterKeys.shows(
        "HealthCheckNodeState", s -> s.config().healthChecksOnlyWhenIdle() ? "IDLE" : "ANY");
  }

  /** A check that is kept off some busy nodes is kept off all, since it may disturb their jobs. */
  void applyTo(ClusterConfig.Builder config) {
    if (states.contains("START_ONLY") || states.contains("REBOOT_ONLY")) {
      config.healthCheckInterval(Duration.ZERO);
    }
    boolean whenBusy = states.contains("ANY") || states.containsAll(List.of("ALLOC", "MIXED"));
    config.healthChecksOnlyWhenIdle(
        !whenBusy && (states.contains("IDLE") || states.contains("NONDRAINED_IDLE")));
  }
}
