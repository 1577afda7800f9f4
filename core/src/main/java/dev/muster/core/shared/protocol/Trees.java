package dev.muster.core.shared.protocol;

import dev.muster.api.ClusterConfig;
import dev.muster.core.shared.tree.TreeSettings;

/** Turns a cluster's configuration into its trees' settings. */
public final class Trees {
  /** A relay must pass on what it has well before its parent gives up on it. */
  private static final int LINGERS_PER_TIMEOUT = 10;

  private Trees() {}

  public static TreeSettings settings(ClusterConfig config, boolean agentsConnected) {
    return new TreeSettings(
        agentsConnected ? config.treeWidth() : 0,
        config.relayTimeout(),
        config.relayTimeout().dividedBy(LINGERS_PER_TIMEOUT).plusNanos(1),
        config.retryInterval());
  }
}
