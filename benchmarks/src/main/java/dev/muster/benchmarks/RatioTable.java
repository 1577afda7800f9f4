package dev.muster.benchmarks;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.results.RunResult;

/** Sets each tree beside the flat baseline of the same run, per node, as a Markdown table. */
final class RatioTable {
  private static final String HEADER =
      """

      | Benchmark | Layout | Nodes | Width | Tree ns | Flat ns | Tree / flat | Wire B, tree / flat | Allocated B, tree / flat |
      |---|---|--:|--:|--:|--:|--:|--:|--:|
      """;

  private record Scenario(String benchmark, String layout, int nodes, int width) {
    static Scenario of(BenchmarkParams params) {
      return new Scenario(
          params.getBenchmark().substring(RatioTable.class.getPackageName().length() + 1),
          params.getParam("layout"),
          Integer.parseInt(params.getParam("nodes")),
          Integer.parseInt(params.getParam("width")));
    }

    Scenario flat() {
      return new Scenario(benchmark, layout, nodes, 0);
    }

    /** The same in every run, so one more run tells it. */
    double wireBytesPerNode() {
      HotPaths paths = benchmark.startsWith("Controller") ? new Controller() : new WholeTree();
      paths.nodes = nodes;
      paths.layout = layout;
      paths.width = width;
      paths.setUp();
      return (double) (benchmark.endsWith("fanout") ? paths.fanout() : paths.completion()) / nodes;
    }
  }

  private RatioTable() {}

  /** Empty if no tree was measured together with its baseline. */
  static String of(Collection<RunResult> results) {
    Map<Scenario, RunResult> byScenario = new LinkedHashMap<>();
    for (RunResult result : results) {
      BenchmarkParams params = result.getParams();
      if (params.getParamsKeys().contains("width") && params.getMode() == Mode.AverageTime) {
        byScenario.put(Scenario.of(params), result);
      }
    }
    StringBuilder rows = new StringBuilder();
    byScenario.forEach(
        (scenario, tree) -> {
          RunResult flat = byScenario.get(scenario.flat());
          if (scenario.width() != 0 && flat != null) {
            rows.append(row(scenario, tree, flat));
          }
        });
    return rows.isEmpty()
        ? ""
        : "\nPer node; times are means, with the standard deviation in brackets.\n" + HEADER + rows;
  }

  private static String row(Scenario scenario, RunResult tree, RunResult flat) {
    double ratio = tree.getPrimaryResult().getScore() / flat.getPrimaryResult().getScore();
    return String.format(
        Locale.ROOT,
        "| %s | %s | %,d | %d | %s | %s | %s | %s / %s | %s / %s |%n",
        scenario.benchmark(),
        scenario.layout(),
        scenario.nodes(),
        scenario.width(),
        nanos(tree, scenario.nodes()),
        nanos(flat, scenario.nodes()),
        ratio < 0.5 ? "1/" + figure(1 / ratio) : figure(ratio),
        figure(scenario.wireBytesPerNode()),
        figure(scenario.flat().wireBytesPerNode()),
        allocated(tree, scenario.nodes()),
        allocated(flat, scenario.nodes()));
  }

  private static String nanos(RunResult run, int nodes) {
    Result<?> time = run.getPrimaryResult();
    String mean = figure(time.getScore() * run.getParams().getTimeUnit().toNanos(1) / nodes);
    double spread = time.getStatistics().getStandardDeviation() / time.getScore();
    return Double.isNaN(spread) ? mean : mean + " (" + Math.round(100 * spread) + "%)";
  }

  private static String allocated(RunResult run, int nodes) {
    Result<?> bytes = run.getSecondaryResults().get("gc.alloc.rate.norm");
    return bytes == null ? "?" : figure(bytes.getScore() / nodes);
  }

  private static String figure(double value) {
    return String.format(
        Locale.ROOT,
        value >= 100 ? "%.0f" : value >= 10 ? "%.1f" : value >= 0.1 ? "%.2f" : "%.3f",
        value);
  }
}
