package dev.muster.slurm.option;

import dev.muster.slurm.text.Units;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The value of an option that stands for others: those, with their arguments. */
record Shorthand(Map<Option<?>, String> options) {
  private static final Pattern PER_TASK =
      Pattern.compile("(?:cpu|gres[/:](gpu(?::[^=]+?)?))[=:](\\w+)");

  /** Reads {@code --extra-node-info}. */
  static Shorthand nodeShape(String text) {
    List<Option<?>> levels = List.of(Options.SOCKETS, Options.CORES, Options.THREADS);
    String[] counts = text.split(":", levels.size());
    Map<Option<?>, String> options = new LinkedHashMap<>();
    for (int level = 0; level < counts.length; level++) {
      options.put(levels.get(level), counts[level]);
    }
    return new Shorthand(options);
  }

  /** Reads {@code --tres-bind}. */
  static Shorthand binding(String text) {
    String gpus = "gres/gpu:";
    if (!Units.plain(text).startsWith(gpus) || text.contains("+")) {
      throw Units.expected(text, "supported: only gres/gpu can be bound");
    }
    return new Shorthand(Map.of(Options.GPU_BINDING, text.strip().substring(gpus.length())));
  }

  /** Reads {@code --tres-per-task}. */
  static Shorthand perTask(String text) {
    Map<Option<?>, String> options = new LinkedHashMap<>();
    for (String entry : Units.list(Units.plain(text))) {
      Matcher parts = PER_TASK.matcher(entry);
      if (!parts.matches()) {
        throw Units.expected(entry, "supported: give cpu=N or gres/gpu[:TYPE]=N");
      } else if (parts.group(1) == null) {
        options.put(Options.CPUS_PER_TASK, parts.group(2));
      } else {
        String gpus = (parts.group(1) + ":" + parts.group(2)).substring("gpu:".length());
        options.merge(Options.GPUS_PER_TASK, gpus, (first, next) -> first + "," + next);
      }
    }
    return new Shorthand(options);
  }
}
