package dev.muster.slurm.text;

import dev.muster.api.OsText;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Lists in which a NUL ends each entry, as in {@code /proc/PID/cmdline} and {@code environ}. */
public final class NulSeparated {
  private NulSeparated() {}

  /** The entries, as {@link OsText}. */
  public static List<String> split(byte[] bytes) {
    List<String> entries = List.of(OsText.decode(bytes).split("\0", -1));
    return entries.subList(0, entries.size() - 1);
  }

  /** The variables among {@code NAME=value} entries. The first of a name counts, as for getenv. */
  public static Map<String, String> variables(List<String> entries) {
    Map<String, String> variables = new LinkedHashMap<>();
    for (String entry : entries) {
      int equals = entry.indexOf('=');
      if (equals > 0) {
        variables.putIfAbsent(entry.substring(0, equals), entry.substring(equals + 1));
      }
    }
    return variables;
  }
}
