package dev.muster.cli;

import dev.muster.api.HostList;
import dev.muster.api.NodeSpec;
import dev.muster.slurm.SlurmConf;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;

/** What {@code check} shows of a configuration. */
final class ConfigFields {
  private record Shape(int cpus, OptionalLong memoryMb, Set<String> features) {}

  private ConfigFields() {}

  static Map<String, Object> of(SlurmConf conf) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("nodes", nodes(conf.nodes()));
    fields.put("settings", conf.settings());
    return fields;
  }

  /** One entry for all the nodes that are alike. */
  private static List<Map<String, Object>> nodes(List<NodeSpec> nodes) {
    Map<Shape, List<String>> groups = new LinkedHashMap<>();
    for (NodeSpec node : nodes) {
      Shape shape = new Shape(node.cpus(), node.memoryMb(), node.features());
      groups.computeIfAbsent(shape, unused -> new ArrayList<>()).add(node.name());
    }
    List<Map<String, Object>> entries = new ArrayList<>();
    groups.forEach(
        (shape, names) -> {
          Map<String, Object> entry = new LinkedHashMap<>();
          entry.put("names", HostList.of(names).toString());
          entry.put("cpus", shape.cpus());
          entry.put("memory_mb", shape.memoryMb().stream().boxed().findAny());
          entry.put("features", shape.features());
          entries.add(entry);
        });
    return entries;
  }
}
