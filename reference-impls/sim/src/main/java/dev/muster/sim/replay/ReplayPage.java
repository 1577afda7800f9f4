package dev.muster.sim.replay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.muster.sim.replay.Replay.Outcome;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.DoubleFunction;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Compares replays of one trace on a web page, which has no scripts and fetches nothing. */
public final class ReplayPage {
  /** As many as there are line styles. */
  private static final int MAX_POLICIES = 6;

  private static final int MAX_TEXT = 200;

  private final List<Replay> replays;
  private final List<String> policies;
  private final Trace trace;
  private final Periods periods;

  private ReplayPage(List<Replay> replays) {
    if (replays.isEmpty() || replays.size() > MAX_POLICIES) {
      throw new IllegalArgumentException(
          "a page compares 1 to " + MAX_POLICIES + " policies, not " + replays.size());
    }
    this.replays = replays;
    this.policies = replays.stream().map(replay -> text(replay.policy())).toList();
    this.trace = replays.get(0).trace();
    if (!replays.stream().allMatch(replay -> replay.trace().equals(trace))) {
      throw new IllegalArgumentException("a page compares replays of the same Trace");
    }
    this.periods =
        new Periods(
            replays.stream().mapToLong(each -> each.makespan().toSeconds()).max().orElseThrow());
  }

  /** The page for one to six replays of the same {@link Trace}. Save it as UTF-8. */
  public static String html(String title, List<Replay> replays) {
    return new ReplayPage(replays).page(text(title));
  }

  private String page(String title) {
    return """
        <!DOCTYPE html>
        <html lang="en">
        <head>
        <meta charset="utf-8">
        <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
        <meta name="viewport" content="width=device-width, initial-scale=1">
        <title>Replay of %1$s</title>
        <style>
        %2$s</style>
        </head>
        <body>
        <header>
        <h1>Replay of %1$s</h1>
        <p>%3$s.</p>
        %4$s</header>
        <main>
        %5$s</main>
        </body>
        </html>
        """
        .formatted(
            title,
            style(),
            text(trace.toString()),
            credit(),
            headline() + waitsBySize() + utilization() + queueLength());
  }

  private String credit() {
    StringJoiner line = new StringJoiner(" &middot; ", "<p>", "</p>\n").setEmptyValue("");
    for (String label : List.of("Computer", "Installation", "Acknowledge", "Conversion")) {
      String value = trace.header().get(label.toLowerCase(Locale.ROOT));
      if (value != null) {
        line.add(label + ": " + text(value));
      }
    }
    return line.toString();
  }

  private String headline() {
    HtmlTable table =
        new HtmlTable(
            "Headline figures",
            "Figure",
            IntStream.range(0, policies.size())
                .mapToObj(i -> Chart.key(i) + policies.get(i))
                .toList());
    table.row("Mean slowdown", figures(Replay::meanBoundedSlowdown, Format::decimal));
    table.row("Mean wait", figures(replay -> replay.meanWait().toMillis() / 1e3, Format::time));
    table.row("Longest wait", figures(replay -> replay.maxWait().toSeconds(), Format::time));
    table.row("Makespan", figures(replay -> replay.makespan().toSeconds(), Format::time));
    table.row("Utilization", figures(replay -> -replay.utilization(), n -> Format.percent(-n)));
    return """
        <section>
        <h2>Headline figures</h2>
        <p>The best are bold. A job's slowdown is its wait and run time over its run time,
        which counts as at least 10 s.</p>
        %s
        </section>
        """
        .formatted(table.html());
  }

  private List<String> figures(ToDoubleFunction<Replay> cost, DoubleFunction<String> format) {
    String best = format.apply(replays.stream().mapToDouble(cost).min().orElseThrow());
    List<String> all = replays.stream().mapToDouble(cost).mapToObj(format).toList();
    boolean tie = all.stream().allMatch(best::equals);
    return all.stream()
        .map(cell -> !tie && cell.equals(best) ? "<strong>" + cell + "</strong>" : cell)
        .toList();
  }

  private String utilization() {
    double percentEach = 100.0 / trace.processors();
    return new Chart(
            "Utilization",
            "The share of processors in use, as a mean over each " + periods.length() + ".",
            periods.axis(),
            periods.labels(),
            Scale.percent())
        .html(
            policies,
            lines(
                replay ->
                    periods.means(
                        replay,
                        Outcome::started,
                        Outcome::ended,
                        job -> job.size() * percentEach)));
  }

  private String queueLength() {
    List<double[]> lines =
        lines(replay -> periods.means(replay, Outcome::submitted, Outcome::started, job -> 1));
    return new Chart(
            "Queue length",
            "Waiting jobs, as a mean over each " + periods.length() + ". Logarithmic scale.",
            periods.axis(),
            periods.labels(),
            Scale.counts().upTo(largest(lines)))
        .html(policies, lines);
  }

  private String waitsBySize() {
    List<double[]> lines =
        lines(replay -> meanWaits(replay).values().stream().mapToDouble(wait -> wait).toArray());
    return new Chart(
            "Waits by job size",
            "The mean wait in each class of size. Logarithmic scale.",
            "processors, up to",
            meanWaits(replays.get(0)).keySet().stream().map(Format::whole).toList(),
            Scale.times().upTo(largest(lines)))
        .html(policies, lines);
  }

  /** By the largest size of each class that has jobs: a power of two, or the whole machine. */
  private Map<Integer, Double> meanWaits(Replay replay) {
    return replay.outcomes.stream()
        .collect(
            Collectors.groupingBy(
                job -> Math.min(trace.processors(), Integer.highestOneBit(2 * job.size() - 1)),
                TreeMap::new,
                Collectors.averagingLong(Outcome::waited)));
  }

  private List<double[]> lines(Function<Replay, double[]> line) {
    return replays.stream().map(line).toList();
  }

  private static double largest(List<double[]> lines) {
    return lines.stream().flatMapToDouble(Arrays::stream).max().orElseThrow();
  }

  private static String text(String untrusted) {
    return Format.html(Format.shortened(untrusted, MAX_TEXT));
  }

  private static String style() {
    try (InputStream in = requireNonNull(ReplayPage.class.getResourceAsStream("page.css"))) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
