package dev.muster.slurm.conf;

import dev.muster.api.HostList;
import dev.muster.api.NodeSpec;
import dev.muster.api.Resource;
import dev.muster.slurm.conf.ConfLines.Pair;
import dev.muster.slurm.task.Attributes;
import dev.muster.slurm.text.Resources;
import dev.muster.slurm.text.Units;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads {@code gres.conf}. What a node offers is in {@code slurm.conf}; this file says which
 * variables name a task's GPUs, and shows where their numbers would name the wrong devices.
 */
final class GresLines {
  private static final int MAX_DEVICES = 1024;
  private static final Pattern DEVICES =
      Pattern.compile(
          "\\G(?:/dev/nvidia(\\d{1,4}|\\[[-,\\d]+\\])|(?:[^,\\[]|\\[[^\\]]*+\\])++)(?:,|$)");
  private static final Map<String, String> VARIABLES =
      Map.of(
          "nvidia_gpu_env", "CUDA_VISIBLE_DEVICES",
          "amd_gpu_env", "ROCR_VISIBLE_DEVICES",
          "intel_gpu_env", "ZE_AFFINITY_MASK",
          "opencl_env", "GPU_DEVICE_ORDINAL",
          "no_gpu_env", "");
  private static final Map<String, String> DETECTORS =
      Map.of(
          "nvml",
          "nvidia_gpu_env",
          "nvidia",
          "nvidia_gpu_env",
          "rsmi",
          "amd_gpu_env",
          "oneapi",
          "intel_gpu_env");
  private static final Keys<Line> KEYS =
      new Keys<Line>()
          .add("NodeName", (g, v) -> g.nodes = HostList.parse(v))
          .add("Name", (g, v) -> g.name = Units.plain(v))
          .add("Type", (g, v) -> g.type = Units.plain(v))
          .add("Count", (g, v) -> Resources.count(v))
          .add("File", Line::files)
          .add("Files", Line::files)
          .add("Flags", Line::flags)
          .add("AutoDetect", Line::detector)
          .ignore("Cores CPUs Links MultipleFiles");

  private static final class Line {
    HostList nodes = HostList.empty();
    String name = "";
    String type = "";
    final List<Integer> devices = new ArrayList<>();
    final Set<String> variables = new LinkedHashSet<>();
    @Nullable String detector;

    /** Only NVIDIA's files are numbered as the variables number GPUs. */
    void files(String value) {
      for (Matcher file = DEVICES.matcher(value); file.find(); ) {
        if (file.group(1) != null) {
          HostList numbers = HostList.parse(file.group(1));
          if (numbers.size() + devices.size() > MAX_DEVICES) {
            throw new IllegalArgumentException("the limit is " + MAX_DEVICES + " devices");
          }
          numbers.forEach(number -> devices.add(Units.count(number)));
        }
      }
    }

    void flags(String value) {
      for (String flag : Units.list(Units.plain(value))) {
        if (VARIABLES.containsKey(flag)) {
          variables.add(VARIABLES.get(flag));
        } else if (!Set.of("countonly", "explicit", "one_sharing", "all_sharing").contains(flag)) {
          throw Units.expected(flag, "a flag such as CountOnly, nvidia_gpu_env or amd_gpu_env");
        }
      }
    }

    void detector(String value) {
      detector = Units.plain(value);
      if (!DETECTORS.containsKey(detector) && !Set.of("off", "nrt").contains(detector)) {
        throw Units.expected(value, "nvml, nvidia, rsmi, oneapi, nrt or off");
      }
    }
  }

  private final Ignored withoutEffect;
  private final List<Line> ofAllNodes = new ArrayList<>();
  private final Map<String, List<Line>> byNode = new HashMap<>();
  private final Map<String, NodeSpec> nodes;

  GresLines(Map<String, NodeSpec> nodes, Ignored withoutEffect) {
    this.nodes = nodes;
    this.withoutEffect = withoutEffect;
  }

  void read(List<Pair> pairs) {
    Line line = new Line();
    pairs.forEach(pair -> KEYS.apply(pair, line, withoutEffect));
    if (line.name.isEmpty() && line.detector == null) {
      throw pairs.get(0).error("the line needs a Name or AutoDetect");
    }
    if (line.name.equals("mps") || line.name.equals("shard")) {
      withoutEffect.unsupported("Name=" + line.name, "it is only counted, and gives a job no GPU");
    }
    if (pairs.stream().anyMatch(pair -> pair.key().equalsIgnoreCase("MultipleFiles"))) {
      withoutEffect.unsupported(
          "MultipleFiles", "MIG instances are numbered as if they were whole GPUs");
    }
    if (line.name.isEmpty() || line.name.equals(Resource.GPU)) {
      if (line.nodes.isEmpty()) {
        ofAllNodes.add(line);
      }
      line.nodes.stream()
          .filter(nodes::containsKey)
          .forEach(node -> byNode.computeIfAbsent(node, unused -> new ArrayList<>()).add(line));
    }
  }

  /** Called once, after the last line. */
  void complete() {
    List<String> misnumbered = new ArrayList<>();
    nodes.replaceAll(
        (name, node) -> {
          List<String> types = gpuTypes(node);
          if (types.isEmpty()) {
            return node;
          }
          List<Line> lines = new ArrayList<>(ofAllNodes);
          lines.addAll(byNode.getOrDefault(name, List.of()));
          if (!areInOrder(types, lines)) {
            misnumbered.add(name);
          }
          Set<String> variables = variables(lines);
          return variables.isEmpty()
              ? node
              : node.toBuilder()
                  .attribute(Attributes.GPU_VARIABLES, String.join(",", variables))
                  .build();
        });
    if (!misnumbered.isEmpty()) {
      withoutEffect.warn(
          "jobs may get the wrong GPUs on "
              + HostList.of(misnumbered)
              + ": they are numbered from 0 in the order of the node's Gres, and gres.conf lists other devices");
    }
  }

  private static Set<String> variables(List<Line> lines) {
    Set<String> variables = new LinkedHashSet<>();
    String detector = "off";
    for (Line line : lines) {
      variables.addAll(line.variables);
      detector = line.detector == null ? detector : line.detector;
    }
    if (variables.isEmpty() && DETECTORS.containsKey(detector)) {
      variables.add(VARIABLES.get(DETECTORS.get(detector)));
    }
    return variables;
  }

  private static boolean areInOrder(List<String> types, List<Line> lines) {
    NavigableMap<Integer, String> devices = new TreeMap<>();
    lines.forEach(line -> line.devices.forEach(device -> devices.put(device, line.type)));
    for (int gpu = 0; gpu < types.size() && !devices.isEmpty(); gpu++) {
      String type = devices.get(gpu);
      if (type == null
          || !(type.isEmpty() || types.get(gpu).isEmpty() || type.equals(types.get(gpu)))) {
        return false;
      }
    }
    return true;
  }

  /** Of each GPU, by its number; empty where it has none. */
  private static List<String> gpuTypes(NodeSpec node) {
    List<String> types = new ArrayList<>();
    for (Resource resource : node.resources()) {
      for (int i = 0; Resource.gpus(0).includes(resource) && i < resource.count(); i++) {
        types.add(resource.type().orElse(""));
      }
    }
    return types;
  }
}
