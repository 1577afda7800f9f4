package dev.muster.slurm.option;

import dev.muster.slurm.text.Units;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The argument of {@code --export}: which of the caller's variables go along, and which are set.
 */
public final class Export {
  /** Every variable. */
  public static final Export ALL = parse("ALL");

  /** What a login shell starts from, when not everything is exported. */
  private static final Set<String> LOGIN = Set.of("HOME", "LOGNAME", "SHELL", "USER");

  private final Set<String> keywords = new HashSet<>();
  private final Set<String> names = new HashSet<>();
  private final Map<String, String> assignments = new LinkedHashMap<>();

  private Export() {}

  static Export parse(String text) {
    Export export = new Export();
    for (String entry : entries(text)) {
      int equals = entry.indexOf('=');
      if (equals == 0) {
        throw Units.expected(entry, "NAME or NAME=value");
      } else if (equals > 0) {
        export.assignments.put(entry.substring(0, equals).strip(), entry.substring(equals + 1));
      } else if (Set.of("all", "none", "nil").contains(Units.plain(entry))) {
        export.keywords.add(Units.plain(entry));
      } else {
        export.names.add(entry.strip());
      }
    }
    if (text.isBlank() || export.keywords.size() > 1) {
      throw Units.expected(text, "one of ALL, NONE and NIL, or a list of variables");
    }
    return export;
  }

  /** Splits at commas. Quotes around a whole value or entry protect its commas, and are removed. */
  private static List<String> entries(String text) {
    List<String> entries = new ArrayList<>();
    Matcher entry =
        Pattern.compile("([^,=]*=)?(?:'([^']*)'|\"([^\"]*)\")(?=,|\\z)|[^,]+").matcher(text);
    while (entry.find()) {
      String quoted = entry.group(2) != null ? entry.group(2) : entry.group(3);
      entries.add(quoted == null ? entry.group() : Objects.toString(entry.group(1), "") + quoted);
    }
    return entries;
  }

  /** Whether a job starts from its user's login environment, since it lacks the caller's. */
  public boolean wantsLogin() {
    return !keywords.contains("all") && !keywords.contains("nil");
  }

  /** What is exported from these variables. Slurm's own always are. */
  public Map<String, String> from(Map<String, String> caller) {
    Map<String, String> exported = new LinkedHashMap<>(caller);
    if (!keywords.contains("all")) {
      boolean login = wantsLogin();
      exported
          .keySet()
          .removeIf(
              name ->
                  !names.contains(name)
                      && !name.startsWith("SLURM_")
                      && !(login && LOGIN.contains(name)));
    }
    exported.putAll(assignments);
    return exported;
  }
}
