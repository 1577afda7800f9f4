package dev.muster.benchmarks.compare;

import com.google.common.collect.ImmutableMap;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Runs the rows that are named, or all, and prints a table. */
public final class Compare {
  private interface Row {
    void run(Race race) throws Exception;
  }

  private static final Map<String, Row> ROWS =
      ImmutableMap.of(
          "daemons",
          DaemonRows::run,
          "processes",
          ProcessRows::run,
          "functions",
          FunctionRows::run,
          "placement",
          PlacementRows::run,
          "trees",
          TreeRows::run,
          "durable",
          DurableRows::run,
          "scale",
          ScaleRows::run,
          "steps",
          StepRows::run);

  private Compare() {}

  public static void main(String[] args) throws Exception {
    List<String> names = new ArrayList<>(List.of(args));
    boolean brief = names.remove("--brief");
    if (!ROWS.keySet().containsAll(names)) {
      System.err.println("Usage: compare [--brief] [" + String.join("|", ROWS.keySet()) + "]...");
      System.err.println("--brief only shows that the benchmarks work: its figures mean nothing.");
      System.exit(names.equals(List.of("--help")) ? 0 : 2);
    }
    run(names, brief, System.out::println);
  }

  static void run(List<String> names, boolean brief, Consumer<String> out) throws Exception {
    Race race = new Race(brief, out);
    for (Map.Entry<String, Row> row : ROWS.entrySet()) {
      if (names.isEmpty() || names.contains(row.getKey())) {
        row.getValue().run(race);
      }
    }
  }
}
