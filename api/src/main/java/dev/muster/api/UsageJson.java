package dev.muster.api;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** As {@link JsonFields}, for what jobs had and used. */
final class UsageJson {
  private UsageJson() {}

  static Map<String, Object> usage(Usage usage) {
    Map<String, Object> fields = new LinkedHashMap<>();
    // These three accessors give 0 for what was not measured, which would read as a measurement.
    fields.put("user_cpu_seconds", usage.cpuTime().map(measured -> usage.userCpu()));
    fields.put("system_cpu_seconds", usage.cpuTime().map(measured -> usage.systemCpu()));
    fields.put(
        "max_resident_bytes", Optional.of(usage.maxResidentBytes()).filter(bytes -> bytes > 0));
    fields.put("cpu_seconds", usage.cpuTime());
    fields.put("cpu_is_lower_bound", usage.isCpuTimeLowerBound());
    fields.put("peak_memory_bytes", usage.peakMemoryBytes());
    fields.put("summed_peak_memory_bytes", usage.summedPeakMemoryBytes());
    fields.put("peak_memory_is_lower_bound", usage.isPeakMemoryLowerBound());
    return fields;
  }

  static Map<String, Object> report(UsageReport report) {
    Map<String, Object> steps = new LinkedHashMap<>();
    report.steps().forEach((step, usage) -> steps.put(step.name(), usage));
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("time", report.time());
    fields.put("usage", report.usage());
    fields.put("steps", steps);
    fields.put("unanswered", JsonFields.unlessEmpty(report.unanswered()));
    return fields;
  }

  static Map<String, Object> amounts(Amounts amounts) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("nodes", amounts.nodes());
    fields.put("cpus", amounts.cpus());
    fields.put("memory_mb", amounts.memoryMb());
    fields.put("memory_per_node_mb", amounts.memoryPerNodeMb());
    fields.put("gpus", amounts.gpus());
    fields.put("resources", amounts.resources());
    return fields;
  }

  static Map<String, Object> efficiency(Efficiency efficiency) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("cpu", efficiency.cpu());
    fields.put("memory", efficiency.memory());
    fields.put("time", efficiency.time());
    return fields;
  }
}
