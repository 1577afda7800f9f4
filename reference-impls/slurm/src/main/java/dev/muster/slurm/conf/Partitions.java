package dev.muster.slurm.conf;

import dev.muster.api.HostList;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.slurm.conf.ConfLines.Pair;
import dev.muster.slurm.task.Attributes;
import dev.muster.slurm.text.Spelling;
import dev.muster.slurm.text.Units;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads {@code PartitionName} and {@code NodeSet} lines: named sets of nodes, with no limits. */
public final class Partitions {
  private static final Keys<Line> PARTITION_KEYS =
      new Keys<Line>()
          .add("Nodes", (p, v) -> p.nodes = HostList.parse(v))
          .add("Default", (p, v) -> p.isDefault = Units.yesOrNo(v))
          .add("State", (p, v) -> p.up = isUp(v))
          .ignore(OtherSlurmKeys.PARTITION);
  private static final Keys<Line> NODE_SET_KEYS =
      new Keys<Line>()
          .add("Nodes", (p, v) -> p.nodes = HostList.parse(v))
          .add("Feature", (p, v) -> p.feature = v);

  private static final class Line {
    final Pair name;
    HostList nodes = HostList.empty();
    String feature = "";
    boolean isDefault;
    boolean up = true;

    Line(Pair name) {
      this.name = name;
    }
  }

  private final Map<String, NodeSpec> nodes;
  private final Set<String> withoutEffect;
  private final Defaults defaults = new Defaults();
  private final Map<String, Line> partitions = new LinkedHashMap<>();
  private final Map<String, Line> nodeSets = new HashMap<>();
  private @Nullable String defaultName;

  Partitions(Map<String, NodeSpec> nodes, Set<String> withoutEffect) {
    this.nodes = nodes;
    this.withoutEffect = withoutEffect;
  }

  void readPartition(List<Pair> pairs) {
    Line line = new Line(pairs.get(0));
    defaults.under(pairs).forEach(pair -> PARTITION_KEYS.apply(pair, line, withoutEffect));
    if (!Defaults.areSetBy(pairs)) {
      define(partitions, line);
      defaultName = line.isDefault ? line.name.value() : defaultName;
    }
  }

  void readNodeSet(List<Pair> pairs) {
    Line line = new Line(pairs.get(0));
    pairs.stream().skip(1).forEach(pair -> NODE_SET_KEYS.apply(pair, line, withoutEffect));
    define(nodeSets, line);
  }

  /** Refuses a partition that names a node which no line defines. */
  void check() {
    partitions.values().forEach(partition -> members(partition, nodeSets));
  }

  /** The job, kept to the nodes of the partitions that it names, or of the default one. */
  public JobSpec confine(JobSpec job) {
    String wanted = job.attributes().getOrDefault(Attributes.PARTITION, defaultName);
    if (partitions.isEmpty() || wanted == null || wanted.isBlank()) {
      return job;
    }
    Set<String> outside = new LinkedHashSet<>(nodes.keySet());
    for (String name : Keys.list(wanted)) {
      outside.removeAll(members(open(name), nodeSets));
    }
    for (String required : job.requiredNodes()) {
      if (outside.contains(required)) {
        throw new IllegalArgumentException(required + " is not in partition " + wanted);
      }
    }
    outside.addAll(job.excludedNodes());
    return job.toBuilder()
        .attribute(Attributes.PARTITION, wanted)
        .excludeNodes(HostList.of(outside).toString())
        .build();
  }

  private Line open(String name) {
    Line partition = partitions.get(name);
    if (partition == null) {
      throw new IllegalArgumentException(
          "there is no partition "
              + Spelling.quote(name)
              + ", only "
              + String.join(", ", partitions.keySet()));
    }
    if (!partition.up) {
      throw partition.name.error("partition " + name + " is not UP");
    }
    return partition;
  }

  private Set<String> members(Line line, Map<String, Line> sets) {
    Set<String> members = new HashSet<>();
    for (String name : line.nodes) {
      Line set = sets.get(name);
      if (nodes.containsKey(name)) {
        members.add(name);
      } else if (name.equalsIgnoreCase("ALL")) {
        members.addAll(nodes.keySet());
      } else if (set != null) {
        members.addAll(members(set, Map.of()));
      } else {
        throw line.name.error("no NodeName line defines " + name);
      }
    }
    for (NodeSpec node : nodes.values()) {
      if (node.features().contains(line.feature)) {
        members.add(node.name());
      }
    }
    return members;
  }

  private static void define(Map<String, Line> lines, Line line) {
    if (lines.put(line.name.value(), line) != null) {
      throw line.name.error(line.name.value() + " is defined twice");
    }
  }

  private static boolean isUp(String state) {
    return switch (Units.plain(state)) {
      case "up" -> true;
      case "down", "drain", "inactive" -> false;
      default -> throw Units.expected(state, "UP, DOWN, DRAIN or INACTIVE");
    };
  }
}
