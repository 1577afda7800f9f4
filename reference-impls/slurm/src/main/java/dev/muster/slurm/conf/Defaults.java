package dev.muster.slurm.conf;

import dev.muster.slurm.conf.ConfLines.Pair;
import dev.muster.slurm.text.Units;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What {@code NodeName=DEFAULT} or {@code PartitionName=DEFAULT} has set for later lines. */
final class Defaults {
  /** Where two keys of one line set the same thing, Slurm takes these, wherever they stand. */
  private static final Set<String> WINNERS =
      Set.of(
          "cpus",
          "feature",
          "socketsperboard",
          "priority",
          "oversubscribe",
          "defmempernode",
          "maxmempernode");

  private final Map<String, Pair> pairs = new LinkedHashMap<>();

  static boolean areSetBy(List<Pair> line) {
    return line.get(0).value().equalsIgnoreCase("DEFAULT");
  }

  /**
   * The defaults, then the line's pairs but its first, so ordered that a later pair beats an
   * earlier one. A DEFAULT line is also remembered.
   */
  List<Pair> under(List<Pair> line) {
    List<Pair> own =
        line.stream()
            .skip(1)
            .sorted(Comparator.comparing(pair -> WINNERS.contains(Units.plain(pair.key()))))
            .toList();
    List<Pair> all = new ArrayList<>(pairs.values());
    all.addAll(own);
    if (areSetBy(line)) {
      for (Pair pair : own) {
        pairs.remove(Units.plain(pair.key()));
        pairs.put(Units.plain(pair.key()), pair);
      }
    }
    return all;
  }
}
