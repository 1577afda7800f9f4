package dev.muster.cli.client;

import dev.muster.api.HostList;
import dev.muster.cli.console.Terminal;
import dev.muster.cli.site.NodeChanges;
import dev.muster.cli.site.SitePlugins;
import dev.muster.slurm.SlurmConf;

/** Brings a running cluster in line with a configuration file. */
public final class Reconfiguration {
  private final Connection controller;
  private final SlurmConf conf;
  private final NodeChanges changes;

  public Reconfiguration(Connection controller, SlurmConf conf) throws InterruptedException {
    this.controller = controller;
    this.conf = conf;
    this.changes = NodeChanges.between(controller.read(NodeChanges::listNodes), conf);
  }

  public boolean changesNodes() {
    return !changes.defined().isEmpty() || !changes.removed().isEmpty();
  }

  /** Returns the new version. Whatever can be refused is in the first request. */
  public long apply() throws InterruptedException {
    if (conf.nodes().isEmpty() && conf.daemons().maxNodeCount() == 0) {
      throw new IllegalArgumentException(
          "the configuration has no NodeName line for a usable node");
    }
    long version =
        controller.change(
            scheduler -> scheduler.reconfigure(SitePlugins.config(conf), changes.defined()));
    if (!changes.removed().isEmpty()) {
      // The controller may be starting afresh for the new file.
      controller.change(Connection::ping);
      Retirement.begin(controller, HostList.of(changes.removed()), Retirement.UNTIL_JOBS_END);
    }
    if (!changes.stillRetiring().isEmpty()) {
      Terminal.warning(
          HostList.of(changes.stillRetiring())
              + " must finish leaving the cluster; reconfigure again after that");
    }
    return version;
  }
}
