package dev.muster.benchmarks.compare;

import com.google.common.base.Splitter;
import com.google.common.primitives.Doubles;
import com.google.common.xml.XmlEscapers;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Draws the rows of a comparison that have targets, as ratios on a logarithmic scale. */
final class Chart {
  private static final int LEFT = 400;
  private static final int DECADE = 110;
  private static final int ROW = 26;
  private static final int TOP = 44;
  private static final int LOWEST_POWER = -1;
  private static final int HIGHEST_POWER = 3;
  private static final Splitter CELLS = Splitter.on('|').trimResults();

  private record Bar(String label, double ratio, double target) {}

  private Chart() {}

  /** Takes the lines that {@link Race} printed, and passes over any others. */
  static String of(List<String> table) {
    List<Bar> bars = bars(table);
    int width = (int) x(Math.pow(10, HIGHEST_POWER)) + 40;
    int bottom = TOP + ROW * bars.size();
    StringBuilder svg = new StringBuilder();
    svg.append(
        format(
            """
            <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13" fill="#1f2328">
            <title>Muster's speed as a multiple of each peer's</title>
            <rect width="100%%" height="100%%" fill="#fff"/>
            <text x="%d" y="18">Muster's speed / the peer's. A black mark is the target; orange falls short.</text>
            """,
            width, bottom + 10, LEFT / 2));
    for (int power = LOWEST_POWER; power <= HIGHEST_POWER; power++) {
      double ratio = Math.pow(10, power);
      svg.append(
          format(
              """
              <path d="M%.1f %dV%d" stroke="%s"/><text x="%1$.1f" y="%d" text-anchor="middle">%s</text>
              """,
              x(ratio),
              TOP - 2,
              bottom,
              power == 0 ? "#57606a" : "#d8dee4",
              TOP - 7,
              power < 0 ? ratio : format("%,.0f", ratio)));
    }
    for (int i = 0; i < bars.size(); i++) {
      svg.append(draw(bars.get(i), TOP + ROW * i));
    }
    return svg.append("</svg>\n").toString();
  }

  private static String draw(Bar bar, int top) {
    return format(
        """
        <text x="%d" y="%d" text-anchor="end">%s</text>
        <path d="M%.1f %dH%.1f" stroke="%s" stroke-width="14"/><path d="M%.1f %dv20" stroke="#000" stroke-width="2"/>
        <text x="%.1f" y="%2$d">%s</text>
        """,
        LEFT - 10,
        top + 17,
        XmlEscapers.xmlContentEscaper().escape(bar.label),
        x(1),
        top + 13,
        x(bar.ratio),
        bar.ratio >= bar.target ? "#2f7ed8" : "#e8871e",
        x(bar.target),
        top + 3,
        x(Doubles.max(1, bar.ratio, bar.target)) + 6,
        Race.figure(bar.ratio));
  }

  private static List<Bar> bars(List<String> table) {
    List<Bar> bars = new ArrayList<>();
    String work = "";
    for (String line : table) {
      List<String> cells = CELLS.splitToList(line.replace("`", ""));
      if (cells.size() == 8) {
        work = cells.get(1).isEmpty() ? work : cells.get(1);
        Double ratio = Doubles.tryParse(cells.get(5).replace(",", ""));
        Double target = Doubles.tryParse(cells.get(6).replace(",", ""));
        if (ratio != null && target != null) {
          bars.add(new Bar(work + " / " + cells.get(2), ratio, target));
        }
      }
    }
    return bars;
  }

  private static double x(double ratio) {
    double power = Doubles.constrainToRange(Math.log10(ratio), LOWEST_POWER, HIGHEST_POWER);
    return LEFT + DECADE * (power - LOWEST_POWER);
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation is not on the module path.
  private static String format(String format, Object... values) {
    return String.format(Locale.ROOT, format, values);
  }
}
