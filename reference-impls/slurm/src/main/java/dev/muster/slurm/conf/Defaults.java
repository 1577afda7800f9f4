package dev.muster.slurm.conf;

import dev.muster.slurm.conf.ConfLines.Pair;
import dev.muster.slurm.text.Units;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What {@code NodeName=DEFAULT} or {@code PartitionName=DEFAULT} has set for later lines. */
final class Defaults {
  private final Map<String, Pair> pairs = new LinkedHashMap<>();

  static boolean areSetBy(List<Pair> line) {
    return line.get(0).value().equalsIgnoreCase("DEFAULT");
  }

  /** The defaults, then the line's pairs but its first. A DEFAULT line is also remembered. */
  List<Pair> under(List<Pair> line) {
    List<Pair> own = line.subList(1, line.size());
    List<Pair> all = new ArrayList<>(pairs.values());
    all.addAll(own);
    if (areSetBy(line)) {
      own.forEach(pair -> pairs.put(Units.plain(pair.key()), pair));
    }
    return all;
  }
}
