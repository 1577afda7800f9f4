package dev.muster.core.controller.node;

import org.jspecify.annotations.Nullable;

/** Who has sent a heartbeat: the registered agent, its successor, or an impostor. */
enum Sender {
  REGISTERED,
  /** The first agent that the node has had. */
  FIRST,
  /** A successor on the same boot, which has the old agent's journal and so its jobs. */
  RESUMED,
  /** A successor on the same boot, which knows nothing of the old agent's jobs. */
  RESTARTED,
  /** A successor on a new boot. */
  BOOTED,
  /** A successor with the old agent's journal but no boot id, after a boot was asked for. */
  PRESUMED_BOOTED,
  /** Another agent, which {@link Claims} has yet to admit or refuse. */
  CLAIMANT,
  /** Another agent, which was refused because the registered one still answers. */
  IMPOSTOR;

  /** An agent as its heartbeats name it. The boot id is empty if its host gives none. */
  record Agent(long instance, long lineage, String bootId) {}

  /** What has come of an agent's claim to the node's name. */
  enum Standing {
    UNDECIDED,
    ADMITTED,
    REFUSED
  }

  /** {@code bootAwaited}: the node was told to reboot, or was switched off. */
  static Sender of(
      @Nullable Agent registered, Agent heard, Standing standing, boolean bootAwaited) {
    if (registered == null) {
      return FIRST;
    } else if (heard.instance() == registered.instance()) {
      return REGISTERED;
    } else if (standing != Standing.ADMITTED) {
      return standing == Standing.REFUSED ? IMPOSTOR : CLAIMANT;
    }
    boolean booted = showsBoot(registered.bootId(), heard.bootId(), bootAwaited);
    if (heard.lineage() == registered.lineage() && heard.bootId().equals(registered.bootId())) {
      return booted ? PRESUMED_BOOTED : RESUMED;
    }
    return booted ? BOOTED : RESTARTED;
  }

  /**
   * Whether a new agent shows that the machine has booted. Where an id is lacking, a new agent is
   * all that there is to see of a boot, and counts only if one is awaited.
   */
  static boolean showsBoot(String lastBootId, String bootId, boolean bootAwaited) {
    return (lastBootId.isEmpty() || bootId.isEmpty()) ? bootAwaited : !bootId.equals(lastBootId);
  }

  boolean isNewAgent() {
    return this != REGISTERED;
  }

  boolean isNewBoot() {
    return this == FIRST || this == BOOTED || this == PRESUMED_BOOTED;
  }

  boolean keepsJobs() {
    return this == RESUMED || this == PRESUMED_BOOTED;
  }
}
