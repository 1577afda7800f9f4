package dev.muster.slurm.conf;

import dev.muster.api.ClusterConfig;
import dev.muster.api.HostList;
import dev.muster.api.NodeSpec;
import dev.muster.slurm.conf.NodeSets.Members;
import dev.muster.slurm.text.Units;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The keys that say which nodes stay on, and how long switching one may take. */
final class PowerKeys {
  private Members keptOn = new Members();
  private List<String> keptPartitions = List.of();
  private boolean keepsCloudNodes;
  private Duration longestResume = Duration.ZERO;
  private Duration longestSuspend = Duration.ZERO;

  static void declare() {
    ClusterKeys.key(
        "SuspendTime",
        (s, v) -> s.config.suspendTime(suspendTime(v)),
        s -> s.config().suspendTime().isZero() ? "INFINITE" : s.config().suspendTime());
    // Where Slurm keeps any four of n[1-9]:4 on, all nine stay on.
    ClusterKeys.key(
        "SuspendExcNodes",
        (s, v) -> s.power.keptOn = Members.of(v.replaceAll(":\\d+", "")),
        s -> s.config().suspendExcludedNodes().toString());
    ClusterKeys.key(
        "SuspendExcParts",
        (s, v) -> s.power.keptPartitions = Units.list(v),
        s -> s.power.keptPartitions);
    ClusterKeys.KEYS
        .flags("SuspendExcStates", s -> s.power.keepsCloudNodes = false)
        .add("CLOUD", (s, v) -> s.power.keepsCloudNodes = true)
        .accept("DOWN DRAIN FAIL INVALID_REG NOT_RESPONDING")
        .refuseIf(
            "DYNAMIC_FUTURE DYNAMIC_NORM MAINTENANCE PLANNED RESERVED",
            Keys.OFF,
            Settings::switchesNodes,
            "such nodes would be switched off",
            "name them in SuspendExcNodes or SuspendExcParts, and remove it");
  }

  /** Slurm's zero is "at once", and the setting's is "never". */
  static Duration suspendTime(String value) {
    if (Units.isUnlimited(value) || Units.plain(value).equals("none")) {
      return Duration.ZERO;
    }
    Duration idle = Units.seconds(value);
    return idle.isZero() ? Duration.ofMillis(1) : idle;
  }

  /** There is one deadline for all nodes, so it is the longest that any is given. */
  void allowResume(Duration time) {
    longestResume = Collections.max(List.of(longestResume, time));
  }

  void allowSuspend(Duration time) {
    longestSuspend = Collections.max(List.of(longestSuspend, time));
  }

  /** Called once every node and partition is known, and before the partitions are built. */
  void keepOn(Settings settings) {
    Partitions partitions = settings.scheduling().partitions;
    Members members = settings.scheduling().nodeSets.expand(keptOn);
    if (settings.daemons().maxNodeCount() > 0 && (members.all || !members.features.isEmpty())) {
      settings.findings.faultIf(
          settings::switchesNodes,
          Keys.refusal(
              settings.placeOf("SuspendExcNodes"),
              "SuspendExcNodes",
              "nodes that register themselves would be switched off",
              "make a partition of that set, and name it in SuspendExcParts"));
    }
    Set<String> names = new LinkedHashSet<>(members.names);
    for (String partition : keptPartitions) {
      if (!partitions.has(partition)) {
        settings.findings.fault(
            settings.placeOf("SuspendExcParts")
                + "SuspendExcParts: there is no partition "
                + partition);
        continue;
      }
      // A node's own SuspendTime beats a partition's, and only being excluded by name beats that.
      partitions.keepOn(partition).stream()
          .filter(node -> node.suspendTime().isPresent())
          .forEach(node -> names.add(node.name()));
    }
    settings.nodesInService().stream()
        .filter(node -> keepsCloudNodes && node.startsPoweredDown())
        .map(NodeSpec::name)
        .forEach(names::add);
    settings.config.suspendExcludedNodes(HostList.of(names).toString());
  }

  /** Called once, after the last file. */
  void complete(ClusterConfig.Builder config) {
    allowResume(config.build().resumeTimeout());
    allowSuspend(config.build().suspendTimeout());
    config.resumeTimeout(longestResume).suspendTimeout(longestSuspend);
  }
}
