package dev.muster.slurm.conf;

import dev.muster.api.HostList;
import dev.muster.api.NodeSpec;
import dev.muster.api.Partition;
import dev.muster.api.Partition.Preemption;
import dev.muster.api.SchedulingConfig;
import dev.muster.slurm.conf.ConfLines.Pair;
import dev.muster.slurm.text.Units;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads {@code PartitionName} and {@code NodeSet} lines. */
final class Partitions {
  private static final Keys<Line> PARTITION_KEYS =
      new Keys<Line>()
          .add("Nodes", (p, v) -> p.nodes = HostList.parse(v))
          .add("Default", (p, v) -> p.isDefault = Units.yesOrNo(v))
          .add("State", (p, v) -> p.partition.state(state(v)))
          .add("MaxTime", (p, v) -> p.maxTime = Units.timeLimit(v))
          .add("DefaultTime", (p, v) -> p.defaultTime = defaultTime(v))
          .add("MinNodes", (p, v) -> p.partition.minNodes(Math.max(1, Units.count(v))))
          .add("MaxNodes", (p, v) -> p.partition.maxNodes(maxNodes(v)))
          .add("PriorityTier", (p, v) -> p.partition.tier(Units.count(v)))
          .add("PriorityJobFactor", (p, v) -> p.partition.priorityFactor(Units.count(v)))
          .add(
              "Priority", (p, v) -> p.partition.tier(Units.count(v)).priorityFactor(Units.count(v)))
          .add("PreemptMode", (p, v) -> p.preemption = Scheduling.preemption(v, p.withoutEffect))
          .add("GraceTime", (p, v) -> p.partition.graceTime(Units.seconds(v)))
          .add("AllowAccounts", (p, v) -> p.partition.accounts(Keys.namesOrAll(v)))
          .add("DefMemPerCPU", (p, v) -> p.defaults.memory(0, ClusterKeys.memory(v)))
          .add("DefMemPerNode", (p, v) -> p.defaults.memory(ClusterKeys.memory(v), 0))
          .add("DefMemPerGPU", (p, v) -> p.defaults.memoryPerGpuMb = ClusterKeys.memory(v))
          .add("DefCpuPerGPU", (p, v) -> p.defaults.cpusPerGpu = Units.count(v))
          .add("OverSubscribe", Line::overSubscribe)
          .add("Shared", Line::overSubscribe)
          .add("Exclusive", Line::exclusive)
          .ignore(OtherSlurmKeys.PARTITION);
  private static final Keys<Line> NODE_SET_KEYS =
      new Keys<Line>()
          .add("Nodes", (p, v) -> p.nodes = HostList.parse(v))
          .add("Feature", (p, v) -> p.feature = v);

  private static final class Line {
    final Pair name;
    final Ignored withoutEffect;
    final Partition.Builder partition;
    HostList nodes = HostList.empty();
    String feature = "";
    boolean isDefault;
    Duration maxTime = Duration.ZERO;
    Duration defaultTime = Duration.ZERO;
    final JobDefaults defaults = new JobDefaults();
    @Nullable Preemption preemption;

    Line(Pair name, Ignored withoutEffect) {
      this.name = name;
      this.withoutEffect = withoutEffect;
      partition = name.read(Partition::named);
    }

    void overSubscribe(String value) {
      String mode = Units.plain(value);
      if (!mode.matches("no|exclusive|(yes|force)(:\\d+)?")) {
        throw Units.expected(value, "NO, EXCLUSIVE, YES or FORCE");
      }
      defaults.wholeNodes = mode.equals("exclusive");
      if (mode.matches("(yes|force).*") && !mode.endsWith(":1")) {
        withoutEffect.unsupported("OverSubscribe=" + value, "jobs never share a CPU");
      }
    }

    void exclusive(String value) {
      switch (Units.plain(value)) {
        case "no" -> defaults.wholeNodes = false;
        case "node" -> defaults.wholeNodes = true;
        default -> withoutEffect.unsupported("Exclusive=" + value, "any jobs may share a node");
      }
    }
  }

  private final Map<String, NodeSpec> nodes;
  private final Ignored withoutEffect;
  private final Defaults defaults = new Defaults();
  private final Map<String, Line> partitions = new LinkedHashMap<>();
  private final Map<String, Line> nodeSets = new HashMap<>();
  private @Nullable String defaultName;

  Partitions(Map<String, NodeSpec> nodes, Ignored withoutEffect) {
    this.nodes = nodes;
    this.withoutEffect = withoutEffect;
  }

  void readPartition(List<Pair> pairs) {
    Line line = new Line(pairs.get(0), withoutEffect);
    defaults.under(pairs).forEach(pair -> PARTITION_KEYS.apply(pair, line, withoutEffect));
    if (!Defaults.areSetBy(pairs)) {
      define(partitions, line);
      defaultName = line.isDefault ? line.name.value() : defaultName;
    }
  }

  void readNodeSet(List<Pair> pairs) {
    Line line = new Line(pairs.get(0), withoutEffect);
    pairs.stream().skip(1).forEach(pair -> NODE_SET_KEYS.apply(pair, line, withoutEffect));
    define(nodeSets, line);
  }

  /**
   * Adds the partitions, once every node is known.
   *
   * @param preemption gives the mode in force, from a partition's own
   */
  void addTo(
      SchedulingConfig.Builder config, Function<Optional<Preemption>, Preemption> preemption) {
    for (Line line : partitions.values()) {
      line.name.apply(
          name -> {
            line.partition
                .isDefault(name.equals(defaultName))
                .preemption(preemption.apply(Optional.ofNullable(line.preemption)));
            config.partition(complete(line));
          });
    }
  }

  /** That of the partition with this name, or of the default one. */
  JobDefaults jobDefaults(Optional<String> name) {
    return name.or(() -> Optional.ofNullable(defaultName))
        .or(() -> partitions.keySet().stream().findFirst())
        .map(partitions::get)
        .map(line -> line.defaults)
        .orElseGet(JobDefaults::new);
  }

  private Partition complete(Line line) {
    Set<String> members = members(line, nodeSets);
    // ALL also takes in the nodes that join later.
    if (line.nodes.stream().noneMatch("ALL"::equalsIgnoreCase)) {
      line.partition.nodes(HostList.of(members).toString());
    }
    if (!line.maxTime.isZero()) {
      line.partition.maxTime(line.maxTime);
    }
    // A default over the limit, as a DEFAULT line can leave behind, would refuse every job.
    boolean overLimit = !line.maxTime.isZero() && line.defaultTime.compareTo(line.maxTime) > 0;
    if (!line.defaultTime.isZero() && !overLimit) {
      line.partition.defaultTime(line.defaultTime);
    }
    return line.partition.build();
  }

  private Set<String> members(Line line, Map<String, Line> sets) {
    Set<String> members = new LinkedHashSet<>();
    for (String name : line.nodes) {
      Line set = sets.get(name);
      if (nodes.containsKey(name)) {
        members.add(name);
      } else if (name.equalsIgnoreCase("ALL")) {
        members.addAll(nodes.keySet());
      } else if (set != null) {
        members.addAll(members(set, Map.of()));
      } else {
        throw new IllegalArgumentException("no NodeName line defines " + name);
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

  private static Duration defaultTime(String value) {
    return Units.plain(value).equals("none") ? Duration.ZERO : Units.timeLimit(value);
  }

  private static int maxNodes(String value) {
    return Units.isUnlimited(value)
        ? HostList.MAX_SIZE
        : Math.min(HostList.MAX_SIZE, Units.positive(value));
  }

  private static Partition.State state(String state) {
    return switch (Units.plain(state)) {
      case "up" -> Partition.State.UP;
      case "down" -> Partition.State.DOWN;
      case "drain" -> Partition.State.DRAIN;
      case "inactive" -> Partition.State.INACTIVE;
      default -> throw Units.expected(state, "UP, DOWN, DRAIN or INACTIVE");
    };
  }
}
