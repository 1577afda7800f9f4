package dev.muster.slurm.conf;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** What is wrong with a configuration, and what it asks for in vain. */
final class Findings {
  private static final int MAX_FAULTS = 200;

  /** A DEFAULT line is applied to each line after it, and its faults are told once. */
  private final Map<String, BooleanSupplier> faults = new LinkedHashMap<>();

  private final Set<String> harmless = new LinkedHashSet<>();
  private final Set<String> notable = new LinkedHashSet<>();

  /** Notes what keeps the configuration from being used. The message starts with its place. */
  void fault(String message) {
    faultIf(() -> true, message);
  }

  /** As {@link #fault}, if the condition holds once every line has been read. */
  void faultIf(BooleanSupplier condition, String message) {
    faults.putIfAbsent(message, condition);
  }

  void ignore(String name) {
    harmless.add(name);
  }

  /** For what changes no job's result, but the order or the speed of jobs in a way that shows. */
  void unsupported(String what, String consequence) {
    warn(what + " is not supported: " + consequence);
  }

  void warn(String warning) {
    notable.add(warning);
  }

  List<String> faults() {
    List<String> all =
        faults.entrySet().stream()
            .filter(fault -> fault.getValue().getAsBoolean())
            .map(Map.Entry::getKey)
            .toList();
    List<String> shown = new ArrayList<>(all.subList(0, Math.min(all.size(), MAX_FAULTS)));
    if (all.size() > MAX_FAULTS) {
      shown.add("and " + (all.size() - MAX_FAULTS) + " more");
    }
    return shown;
  }

  List<String> warnings() {
    List<String> warnings = new ArrayList<>(notable);
    if (!harmless.isEmpty()) {
      warnings.add("these keys have no effect here: " + String.join(", ", harmless));
    }
    return warnings;
  }
}
