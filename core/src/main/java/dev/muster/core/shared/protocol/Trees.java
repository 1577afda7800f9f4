package dev.muster.core.shared.protocol;

import dev.muster.api.ClusterConfig;
import dev.muster.core.shared.tree.TreeSettings;
import java.time.Duration;

/** Turns a cluster's configuration into its trees' settings. */
public final class Trees {
  /** A relay must pass on what it has well before its parent gives up on it. */
  private static final int LINGERS_PER_TIMEOUT = 10;

  private Trees() {}

  /** How long a node may hold back a receipt or a report for the sake of fewer frames. */
  public static Duration linger(ClusterConfig config) {
    return Duration.ofNanos(config.relayTimeout().toNanos() / LINGERS_PER_TIMEOUT + 1);
  }

  public static TreeSettings settings(ClusterConfig config, boolean agentsConnected) {
    return new TreeSettings(
        agentsConnected ? config.treeWidth() : 0,
        config.relayTimeout(),
        linger(config),
        config.retryInterval());
  }
}
