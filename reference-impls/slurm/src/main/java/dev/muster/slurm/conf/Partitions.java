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
          .add("DefMemPerCPU", (p, v) -> p.memory = new DefaultMemory(ClusterKeys.memory(v), true))
          .add(
              "DefMemPerNode", (p, v) -> p.memory = new DefaultMemory(ClusterKeys.memory(v), false))
          .ignore(OtherSlurmKeys.PARTITION);
  private static final Keys<Line> NODE_SET_KEYS =
      new Keys<Line>()
          .add("Nodes", (p, v) -> p.nodes = HostList.parse(v))
          .add("Feature", (p, v) -> p.feature = v);

  /** What a job gets that asks for no memory; zero is not given. */
  record DefaultMemory(long mebibytes, boolean perCpu) {
    static final DefaultMemory NONE = new DefaultMemory(0, false);
  }

  private static final class Line {
    final Pair name;
    final Set<String> withoutEffect;
    final Partition.Builder partition;
    HostList nodes = HostList.empty();
    String feature = "";
    boolean isDefault;
    Duration maxTime = Duration.ZERO;
    Duration defaultTime = Duration.ZERO;
    DefaultMemory memory = DefaultMemory.NONE;
    @Nullable Preemption preemption;

    Line(Pair name, Set<String> withoutEffect) {
      this.name = name;
      this.withoutEffect = withoutEffect;
      partition = name.read(Partition::named);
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
  DefaultMemory defaultMemory(Optional<String> name) {
    return name.or(() -> Optional.ofNullable(defaultName))
        .or(() -> partitions.keySet().stream().findFirst())
        .map(partitions::get)
        .map(line -> line.memory)
        .orElse(DefaultMemory.NONE);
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
