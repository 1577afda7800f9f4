package dev.muster.cli.sim;

import dev.muster.sim.faults.SimulationReport;
import dev.muster.sim.faults.SimulationReport.Violation;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;

/** A simulation's report, for people and for scripts. */
record SimOutput(SimulationReport report, long firstSeed, Optional<String> scenario) {
  Map<String, Object> fields() {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("scenario", scenario);
    fields.put("first_seed", firstSeed);
    fields.put("seeds", report.seeds());
    fields.put("faults", faultCount());
    fields.put("fault_kinds", report.faults());
    fields.put("transitions", report.transitions());
    fields.put("unreached", report.unreached());
    fields.put("violations", report.violations().stream().map(this::fields).toList());
    return fields;
  }

  /** The verdict comes last, where a terminal leaves it in view. */
  String text() {
    StringJoiner text = new StringJoiner("\n\n");
    text.add(counts("Faults", report.faults()));
    text.add(counts("Transitions", report.transitions()));
    List<String> unstruck =
        report.faults().keySet().stream()
            .filter(kind -> report.faults().getOrDefault(kind, 0L) == 0)
            .toList();
    if (!unstruck.isEmpty()) {
      text.add(list("Faults that never struck", unstruck));
    }
    // A scenario tells one story, and is not meant to reach everything.
    if (scenario.isEmpty() && !report.unreached().isEmpty()) {
      text.add(list("Transitions not reached", report.unreached()));
    }
    report.violations().stream()
        .limit(1)
        .forEach(
            first ->
                text.add(
                    "Timeline of seed " + first.seed() + "\n" + first.timeline().stripTrailing()));
    for (Violation violation : report.violations()) {
      text.add(
          list(
              "Seed " + violation.seed() + " failed; replay it with: " + replay(violation),
              violation.messages()));
    }
    return text.add(summary()).toString();
  }

  String firstFailure() {
    Violation first = report.violations().get(0);
    return "seed " + first.seed() + " failed; replay it with: " + replay(first);
  }

  private Map<String, Object> fields(Violation violation) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("seed", violation.seed());
    fields.put("messages", violation.messages());
    fields.put("replay", replay(violation));
    fields.put("timeline", violation.timeline());
    return fields;
  }

  private String replay(Violation violation) {
    return "muster sim"
        + scenario.map(name -> " --scenario " + name).orElse("")
        + " --seed "
        + violation.seed();
  }

  private String summary() {
    int declared = report.transitions().size();
    return String.format(
        Locale.ROOT,
        "%s%s: %s, %,d of %,d transitions, %s",
        scenario.map(name -> name + ", ").orElse(""),
        report.seeds() == 1
            ? "seed " + firstSeed
            : count(report.seeds(), "seed") + " from " + firstSeed,
        count(faultCount(), "fault"),
        declared - report.unreached().size(),
        declared,
        count(report.violations().size(), "violation"));
  }

  private long faultCount() {
    return report.faults().values().stream().mapToLong(Long::longValue).sum();
  }

  private static String count(long number, String noun) {
    return String.format(Locale.ROOT, "%,d %s%s", number, noun, number == 1 ? "" : "s");
  }

  private static String counts(String heading, Map<String, Long> counts) {
    return list(
        heading,
        counts.entrySet().stream()
            .filter(row -> row.getValue() > 0)
            .map(row -> String.format(Locale.ROOT, "%,10d  %s", row.getValue(), row.getKey()))
            .toList());
  }

  private static String list(String heading, List<String> lines) {
    return heading + "\n  " + (lines.isEmpty() ? "none" : String.join("\n  ", lines));
  }
}
