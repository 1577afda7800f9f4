package dev.muster.slurm.conf;

import dev.muster.api.HostList;
import dev.muster.api.NodeSpec;
import dev.muster.slurm.conf.ConfLines.Pair;
import dev.muster.slurm.text.Units;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads {@code NodeSet} lines, and the host lists that may name them. */
final class NodeSets {
  private static final Pattern BY_FEATURE = Pattern.compile("(?i)feature\\{([^{}]+)},?");

  static final Keys<Members> KEYS =
      new Keys<Members>()
          .add("Nodes", Members::list)
          .add("Feature", (set, feature) -> set.features.addAll(Units.list(feature)));

  /** Nodes by name and by feature, or all of them. The last two take in nodes that join later. */
  static final class Members {
    final Set<String> names = new LinkedHashSet<>();
    final Set<String> features = new LinkedHashSet<>();
    boolean all;

    /** A host list, which may hold {@code ALL}, {@code feature{NAME}} and the names of sets. */
    static Members of(String text) {
      Members members = new Members();
      members.list(text);
      return members;
    }

    private void list(String text) {
      Matcher byFeature = BY_FEATURE.matcher(text);
      byFeature.results().forEach(found -> features.add(found.group(1)));
      names.addAll(HostList.parse(byFeature.replaceAll("")));
      all |= names.removeIf("ALL"::equalsIgnoreCase);
    }
  }

  private final Map<String, NodeSpec> nodes;
  private final Findings findings;
  private final Map<String, Members> sets = new HashMap<>();

  NodeSets(Map<String, NodeSpec> nodes, Findings findings) {
    this.nodes = nodes;
    this.findings = findings;
  }

  void read(List<Pair> pairs) {
    Members set = new Members();
    pairs.stream().skip(1).forEach(pair -> KEYS.apply(pair, set, findings));
    if (sets.put(pairs.get(0).value(), set) != null) {
      throw pairs.get(0).error(pairs.get(0).value() + " is defined twice");
    }
  }

  /**
   * The same with each set replaced by its members, and with the names of the file's nodes that
   * have the features. A name that is neither a node's nor a set's stays.
   */
  Members expand(Members listed) {
    Members expanded = new Members();
    expanded.all = listed.all;
    expanded.features.addAll(listed.features);
    for (String name : listed.names) {
      Members set = nodes.containsKey(name) ? null : sets.get(name);
      if (set == null) {
        expanded.names.add(name);
      } else {
        expanded.names.addAll(set.names);
        expanded.features.addAll(set.features);
        expanded.all |= set.all;
      }
    }
    for (NodeSpec node : nodes.values()) {
      if (expanded.all || !Collections.disjoint(node.features(), expanded.features)) {
        expanded.names.add(node.name());
      }
    }
    return expanded;
  }
}
