package dev.muster.cli.site;

import dev.muster.api.MemoryRules;
import dev.muster.api.Partition;
import dev.muster.api.SchedulingConfig;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What {@code check} and {@code partitions} show of a partition. */
public final class PartitionFields {
  private PartitionFields() {}

  public static boolean isDefault(Partition partition, SchedulingConfig config) {
    List<Partition> all = config.partitions();
    return partition.isDefault()
        || (all.get(0).name().equals(partition.name())
            && all.stream().noneMatch(Partition::isDefault));
  }

  public static Map<String, Object> of(Partition partition, boolean isDefault, String nodes) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("name", partition.name());
    fields.put("nodes", nodes);
    fields.put("default", isDefault);
    fields.put("state", partition.state());
    fields.put("max_time_seconds", partition.maxTime().map(Duration::toSeconds));
    fields.put("default_time_seconds", partition.defaultTime().map(Duration::toSeconds));
    fields.put("min_nodes", partition.minNodes());
    fields.put("max_nodes", partition.maxNodes().stream().boxed().findAny());
    fields.put("tier", partition.tier());
    fields.put("priority_factor", partition.priorityFactor());
    fields.put("preempt_mode", partition.preemption());
    fields.put("grace_time_seconds", partition.graceTime().toSeconds());
    fields.put("accounts", partition.accounts());
    fields.put("denied_accounts", partition.deniedAccounts());
    fields.put("node_features", partition.features());
    fields.put("memory", partition.memory().map(MemoryRules::toString));
    fields.put("over_time_limit_seconds", partition.overTimeLimit().map(Duration::toSeconds));
    // Zero is "never" in Java, but would be read as a file's "at once".
    fields.put(
        "suspend_time_seconds",
        partition.suspendTime().filter(time -> !time.isZero()).map(Duration::toSeconds));
    return fields;
  }
}
