package dev.muster.slurm.conf;

import dev.muster.api.HostList;
import dev.muster.api.NodeSpec;
import dev.muster.slurm.conf.ConfLines.Pair;
import dev.muster.slurm.text.Units;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** What the lines of a {@code helpers.conf} add up to. */
public final class HelperLines {
  private static final String ANY_NODE = "";
  static final Keys<HelperLines> KEYS =
      new Keys<HelperLines>()
          .add("NodeName", (h, v) -> h.line.nodes = Optional.of(nodes(v)))
          .add("Feature", (h, v) -> h.line.features = features(v))
          .add("Helper", (h, v) -> h.line.program = v)
          .add("Flags", (h, v) -> h.line.rebootless = isRebootless(v))
          .add("MutuallyExclusive", (h, v) -> h.exclusive.add(features(v)))
          .add("AllowUserBoot", HelperLines::allowUsers)
          .add("ExecTime", (h, v) -> h.execTime = ClusterKeys.timeout(v))
          .add("BootTime", (h, v) -> h.power.allowResume(ClusterKeys.timeout(v)));

  /** One feature of one line. No nodes stands for all. */
  public record Offer(
      String feature, String program, Optional<HostList> nodes, boolean rebootless) {}

  private static final class Line {
    Optional<HostList> nodes = Optional.empty();
    List<String> features = List.of();
    String program = "";
    boolean rebootless;
  }

  /** What earlier lines have said of a feature. */
  private record Declared(boolean rebootless, Map<String, String> programsByNode) {}

  private final Programs programs;
  private final PowerKeys power;
  private final Findings findings;
  private final List<Offer> offers = new ArrayList<>();
  private final Map<String, Declared> declared = new HashMap<>();
  private final List<List<String>> exclusive = new ArrayList<>();
  private final Set<String> users = new LinkedHashSet<>();
  private Duration execTime = Duration.ofSeconds(10);
  private Line line = new Line();

  HelperLines(Programs programs, PowerKeys power, Findings findings) {
    this.power = power;
    this.programs = programs;
    this.findings = findings;
  }

  void read(List<Pair> pairs) {
    line = new Line();
    Pair first = pairs.get(0);
    Set<String> keys = new HashSet<>();
    for (Pair pair : pairs) {
      KEYS.apply(pair, this, findings);
      if (!keys.add(Units.plain(pair.key())) && !pair.key().equalsIgnoreCase("MutuallyExclusive")) {
        throw first.error(pair.key() + " is given twice on one line");
      }
    }
    if (Collections.disjoint(keys, Set.of("nodename", "feature", "helper", "flags"))) {
      return;
    }
    if (line.features.isEmpty() || line.program.isEmpty()) {
      throw first.error("a helper's line needs both Feature=NAMES and Helper=PROGRAM");
    }
    String program = programs.add(line.program, new Pair("Helper", line.program, first.place()));
    line.features.forEach(
        name -> add(new Offer(name, program, line.nodes, line.rebootless), first));
  }

  public List<Offer> offers() {
    return List.copyOf(offers);
  }

  public List<List<String>> exclusive() {
    return List.copyOf(exclusive);
  }

  public List<String> users() {
    return List.copyOf(users);
  }

  public Duration execTime() {
    return execTime;
  }

  boolean isOffered(String feature, String node) {
    Declared known = declared.get(feature);
    return known != null
        && (known.programsByNode.containsKey(ANY_NODE) || known.programsByNode.containsKey(node));
  }

  /** The names in {@code MutuallyExclusive} lines that no helper serves. */
  List<String> strangers() {
    return exclusive.stream()
        .flatMap(List::stream)
        .filter(feature -> !declared.containsKey(feature))
        .distinct()
        .toList();
  }

  private void add(Offer offer, Pair place) {
    Declared known =
        declared.computeIfAbsent(
            offer.feature, unused -> new Declared(offer.rebootless, new HashMap<>()));
    if (known.rebootless != offer.rebootless) {
      throw place.error(offer.feature + " is rebootless on only some of its lines");
    }
    for (String node : offer.nodes.isPresent() ? offer.nodes.get() : List.of(ANY_NODE)) {
      String earlier = known.programsByNode.putIfAbsent(node, offer.program);
      if (earlier != null && !earlier.equals(offer.program)) {
        String where = node.equals(ANY_NODE) ? "" : " on " + node;
        throw place.error(offer.feature + " already has the helper " + earlier + where);
      }
    }
    offers.add(offer);
  }

  private void allowUsers(String value) {
    users.clear();
    if (!value.equalsIgnoreCase("ALL")) {
      users.addAll(Units.list(value));
    }
  }

  private static HostList nodes(String value) {
    HostList nodes = HostList.parse(value);
    if (nodes.isEmpty()) {
      throw new IllegalArgumentException("it names no node");
    }
    return nodes;
  }

  private static List<String> features(String value) {
    String[] names = Units.list(value).toArray(new String[0]);
    return List.copyOf(NodeSpec.named("any").features(names).build().features());
  }

  private static boolean isRebootless(String value) {
    List<String> flags = Units.list(value);
    for (String flag : flags) {
      if (!flag.equalsIgnoreCase("rebootless")) {
        throw Units.expected(flag, "rebootless");
      }
    }
    return !flags.isEmpty();
  }
}
